"""A comparison as one file that needs no other."""

from collections.abc import Callable, Iterable, Sequence

from runner.model.run import Run
from runner.render.charts.chart import COLOURS
from runner.render.compare.run_data import MOST_TIMELINES, dossier
from runner.render.document.links import Links
from runner.render.pictures import smaller
from runner.render.templates import render

_FRAMES_A_PAGE = 600
_FRAMES_A_TIMELINE = 120
_LONGEST_SIDE = 480


class _Embedded(Links):
    standalone = True

    def frame(self, path: str) -> str | None:
        picture = smaller(self.folder, path, _LONGEST_SIDE)
        return picture.address if picture else None


def comparison(runs: Sequence[Run], progress: Callable[[Sequence[Run]], Iterable[Run]] = iter) -> str:
    timelines = sum(min(len(run.timelines), MOST_TIMELINES) for run in runs)
    frames = min(_FRAMES_A_TIMELINE, max(2, _FRAMES_A_PAGE // max(1, timelines)))
    dossiers = [dossier(run, _Embedded(run.folder), frames) for run in progress(runs)]
    ids = [run.id for run in runs]
    for number, each in enumerate(dossiers, 1):
        if ids.count(each["id"]) > 1:  # They are from different reports folders.
            each["id"] += f" ({number})"
    return render("compare/page.html.j2", dossiers=dossiers, colours=COLOURS)
