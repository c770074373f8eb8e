"""A comparison as one file that needs no other."""

from collections.abc import Callable, Iterable, Sequence

from runner.journal.events.sweep import Goal
from runner.model.run import Run
from runner.render.charts.chart import COLOURS
from runner.render.compare.run_data import MOST_POINTS, MOST_TIMELINES, dossier
from runner.render.document.links import Links
from runner.render.pictures import smaller
from runner.render.templates import render

MOST_RUNS = 300
_POINTS_A_CHART = 30_000
_FRAMES_A_PAGE = 600
_FRAMES_A_TIMELINE = 120
_LONGEST_SIDE = 480


class _Embedded(Links):
    standalone = True

    def frame(self, path: str) -> str | None:
        picture = smaller(self.folder, path, _LONGEST_SIDE)
        return picture.address if picture else None


def comparison(
    runs: Sequence[Run],
    progress: Callable[[Sequence[Run]], Iterable[Run]] = iter,
    *,
    group_by: Sequence[str] | None = None,
    metrics: Sequence[str] = (),
    goal: Goal | None = None,
    remarks: Sequence[str] = (),
) -> str:
    timelines = sum(min(len(run.timelines), MOST_TIMELINES) for run in runs)
    frames = min(_FRAMES_A_TIMELINE, max(2, _FRAMES_A_PAGE // max(1, timelines)))
    points = min(MOST_POINTS, _POINTS_A_CHART // len(runs))
    dossiers = [dossier(run, _Embedded(run.folder), frames, points) for run in progress(runs)]
    options = {"groupBy": group_by, "metrics": metrics, "goal": goal, "remarks": remarks}
    return render("compare/page.html.j2", dossiers=dossiers, colours=COLOURS, options=options)
