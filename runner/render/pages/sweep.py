"""A sweep's own page: its leaderboard, curves, parameters, final snapshots and failures."""

from collections import Counter
from datetime import datetime
from functools import cached_property, lru_cache

from markupsafe import Markup

from runner.journal.folder import RunFolder
from runner.model.run import Run
from runner.model.sweep import Still, Sweep, SweepBuilder, Trial
from runner.render import formats
from runner.render.charts.chart import COLOURS, Chart, Line
from runner.render.pages.links import Links
from runner.render.pages.parameter_effects import effects
from runner.render.pages.size_limits import LARGEST_BODY, LARGEST_MARKDOWN, LEVELS
from runner.render.templates import render

_GREY = len(COLOURS) - 1
_MOST_LINES = 40
_MOST_METRICS = 4
_MOST_STILLS = 48
_ROWS = (2000, 500, 100, 10)


def sweep_page(run: Run, links: Links | None = None) -> "SweepPage":
    sweep = _builder(run.folder, run.started).update(running=run.status == "running")
    return SweepPage(run, sweep, links or Links(run.folder))


@lru_cache(1)
def _builder(folder: RunFolder, started: datetime) -> SweepBuilder:
    """Kept, since a live report asks every few seconds. `started` tells a new sweep in the same folder."""
    return SweepBuilder(folder)


class SweepPage:
    """`colours` has an index into `COLOURS` for the trials whose curves stand out, by their number."""

    styles: tuple[str, ...] = ("styles/report.css", "sweep/sweep.css")
    scripts: tuple[str, ...] = ()

    def __init__(self, run: Run, sweep: Sweep, links: Links) -> None:
        self.run = run
        self.sweep = sweep
        self.links = links
        self.goal = sweep.plan.goal
        self.counts = Counter(trial.status for trial in sweep.leaderboard)
        self.places = {trial.number: place for place, trial in enumerate(sweep.ranked, 1)}
        self.effects = effects(sweep)
        self.notes = [note.message for note in run.notes]
        names = Counter(name for trial in sweep.trials for name in trial.result.curves)
        first = [self.goal.metric] if self.goal else []
        self.metrics = list(dict.fromkeys([*first, *(name for name, _ in names.most_common())]))[
            :_MOST_METRICS
        ]
        running = [trial for trial in sweep.trials if trial.status == "running"][: _GREY // 2]
        leaders = (trial for trial in sweep.leaderboard if trial.result.curves)
        self._drawn = list({trial.number: trial for trial in (*running, *leaders)}.values())
        # In the order of their numbers, so that a trial keeps its colour while the same ones lead.
        self.colours = {
            number: index for index, number in enumerate(sorted(each.number for each in self._drawn[:_GREY]))
        }

    @cached_property
    def curves(self) -> list[Chart]:
        return list(filter(None, map(self._overlay, self.metrics)))

    @cached_property
    def stills(self) -> dict[str, list[tuple[Trial, Still]]]:
        """By timeline, in the order of the leaderboard."""
        found: dict[str, list[tuple[Trial, Still]]] = {}
        for trial in self.sweep.leaderboard:
            for name, still in trial.result.stills.items():
                found.setdefault(name, []).append((trial, still))
        return dict(list(found.items())[:_MOST_METRICS])

    @property
    def has_workers(self) -> bool:
        return any(any(trial.workers) for trial in self.sweep.trials)

    def link(self, trial: Trial, page: str) -> str | None:
        """None for a trial that has no report yet, or whose folder was not moved along with the sweep's."""
        there = trial.workers and (self.run.folder.path.with_name(trial.id) / page).is_file()
        return self.links.sibling(trial.id, page) if there else None

    def pictured(self) -> list[Chart]:
        return [*self.curves, *(effect.chart for effect in self.effects if effect.chart)]

    def body(self) -> Markup:
        return Markup(self._fitted("sweep/body.html.j2", LARGEST_BODY))

    def markdown(self) -> str:
        return self._fitted("sweep/report.md.j2", LARGEST_MARKDOWN)

    def _overlay(self, metric: str) -> Chart | None:
        having = [trial for trial in self._drawn if metric in trial.result.curves]
        shown = having[:_MOST_LINES]
        if all(len(trial.result.curves[metric].steps) < 2 for trial in shown):
            return None
        lines = (
            Line(
                f"#{trial.number} {formats.shorten(trial.label, 60)}",
                trial.points(metric),
                self.colours.get(trial.number, _GREY),
                faint=trial.number not in self.colours,
                trend=trial.trend(metric),
            )
            for trial in shown
        )
        return Chart(
            key=f"curves {metric}",
            title=metric,
            lines=tuple(lines),
            axis=shown[0].result.curves[metric].axis,
            note=f"The leading {len(shown)} of {len(having):,} trials." if having != shown else "",
        )

    def _fitted(self, template: str, largest: int) -> str:
        text = ""
        for rows in _ROWS:
            text = render(
                template,
                page=self,
                run=self.run,
                sweep=self.sweep,
                links=self.links,
                rows=rows,
                most_stills=min(rows, _MOST_STILLS),
                detail=LEVELS[0],
                palette=COLOURS,
            )
            if len(text.encode()) <= largest:
                break
        return text
