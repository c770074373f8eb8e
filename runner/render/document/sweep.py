"""The document of a sweep: its best trial, leaderboard, curves, parameters, final snapshots and failures."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from runner.journal.folder import RunFolder
from runner.model.run import Run
from runner.model.sweep import Still, SweepBuilder, Trial
from runner.render.charts.chart import COLOURS, Chart, Line
from runner.render.document import findings, limits, nodes, outer, overview, stacks
from runner.render.document.leaderboard import leaderboard, trial_link, values
from runner.render.document.limits import LABEL, MENTION, NAME, SENTENCE
from runner.render.document.nodes import Chapter, Node, Paragraph, Phrases, Plots, Styled, Words
from runner.render.document.parameter_effects import effects
from runner.render.document.scope import PageScope
from runner.render.document.words import alert, aside, code, hint, left_out, link, strong
from runner.render.formats import number, plural, shorten

_GREY = len(COLOURS) - 1
_LIST = "runner list --json"


@lru_cache(1)
def _builder(folder: RunFolder, started: datetime) -> SweepBuilder:
    """Kept, since a live report asks every few seconds. `started` tells a new sweep in the same folder."""
    return SweepBuilder(folder)


class SweepReport:
    def __init__(self, run: Run) -> None:
        self.sweep = sweep = _builder(run.folder, run.started).update(running=run.status == "running")
        self._goal = shorten(sweep.plan.goal.metric, NAME) if sweep.plan.goal else ""
        names = Counter(name for trial in sweep.trials for name in trial.result.curves)
        first = [sweep.plan.goal.metric] if sweep.plan.goal else []
        commonest = (name for name, _ in names.most_common())
        self._metrics = list(dict.fromkeys([*first, *commonest]))[: limits.SWEEP_METRICS]
        running = [trial for trial in sweep.trials if trial.status == "running"][: _GREY // 2]
        leaders = (trial for trial in sweep.leaderboard if trial.result.curves)
        self._drawn = list({trial.number: trial for trial in (*running, *leaders)}.values())
        # In the order of their numbers, so that a trial keeps its colour while the same ones lead.
        numbers = sorted(each.number for each in self._drawn[:_GREY])
        self._colours = {each: index for index, each in enumerate(numbers)}
        self._curves = list(filter(None, map(self._overlay, self._metrics)))
        self._effects = effects(sweep)

    def pictured(self) -> list[Chart]:
        return [*self._curves, *(each for each in self._effects if isinstance(each, Chart))]

    def levels(self, largest: int) -> Iterator[limits.Detail]:
        return iter(limits.SWEEP_LEVELS)

    def document(self, scope: PageScope) -> nodes.Document:
        def plots(*charts: Chart) -> Plots:
            return Plots([scope.plot(chart, limits.SWEEP_POINTS) for chart in charts])

        cards = [plots(each) if isinstance(each, Chart) else each for each in self._effects]
        against = f"{self._goal} against each parameter", aside("a dot for each ranked trial")
        chapters = (
            leaderboard(self.sweep, self._metrics, self._colours if self._curves else {}, scope),
            Chapter("Curves", "curves", [plots(*self._curves)] if self._curves else []),
            Chapter(against, "effects", [nodes.Box("charts", cards)] if cards else []),
            Chapter("Final snapshots", "snapshots", list(self._snapshots(scope))),
            Chapter("Failures", "failures", list(self._failures(scope))),
        )
        first_screen = [*self._counts(scope), *self._verdict(scope), *overview.notes(scope)]
        body = [*(each for each in chapters if each.children), *outer.appendix(scope)]
        return outer.whole(scope, first_screen, body)

    def _counts(self, scope: PageScope) -> Iterator[Node]:
        plan, total = self.sweep.plan, len(self.sweep.trials)
        if settings := plan.settings[: scope.detail.rows]:
            yield hint("With", [(" ", code(f"--set {shorten(each, NAME)}")) for each in settings])
        counts = Counter(trial.status for trial in self.sweep.leaderboard).items()
        segments = [nodes.Segment("", "", count / total, status) for status, count in counts]
        yield nodes.Breakdown("", "tally", segments)
        parts: list[Words] = [plural(total, "trial")]
        for status, count in counts:
            lost = f"{count:,} lost" if status == "running" else ""
            parts.append(Styled(f"{count:,} {status.replace('-', ' ')}", lost=lost))
        seed = None if plan.seed is None else f"drawn at random with seed {plan.seed}"
        yield Paragraph(Phrases([*parts, seed]), "facts")

    def _verdict(self, scope: PageScope) -> Iterator[Node]:
        sweep, run = self.sweep, scope.run
        for best in sweep.ranked[:1]:
            title = "Best so far" if run.status == "running" else "Best"
            score = Styled(strong(f"{title}: {self._goal} {self._score(best)}"), "cause")
            pairs = zip(best.params, values(best), strict=True)
            settings = [(" ", code(f"{shorten(name, LABEL)}={value}")) for name, value in pairs]
            words = score, " from trial ", trial_link(best, scope), ", with", settings
            doubt = (
                [Paragraph(f"But in that trial, {shorten(error, SENTENCE)}")]
                if (error := best.result.error)
                else []
            )
            yield alert("warning" if doubt else "good", "best", [Paragraph(words), *doubt])
        if sweep.warning:
            yield alert("warning", "warning", [Paragraph(shorten(sweep.warning, SENTENCE))])
        reason = overview.sentence(run.reason) if run.reason and run.reason != sweep.warning else ""
        ending: list[Words] = [reason]
        for cause, trials in sweep.failures[:1]:
            summary = shorten(": ".join(filter(None, (cause.type, cause.message))), SENTENCE)
            count = plural(len(trials), "trial")
            ending += [reason and " ", "The commonest cause is ", link(summary, "#failures"), f" ({count})."]
        if any(ending):
            yield alert("warning" if run.status == "interrupted" else "error", "ending", [Paragraph(ending)])
        yield from findings.alerts(scope, {})

    def _snapshots(self, scope: PageScope) -> Iterator[Node]:
        """By timeline, in the order of the leaderboard."""
        most = min(scope.detail.rows, limits.SWEEP_EXAMPLES)
        found: dict[str, list[tuple[Trial, Still]]] = defaultdict(list)
        for trial in self.sweep.leaderboard:
            for name, still in trial.result.stills.items():
                found[name].append((trial, still))
        for name, stills in list(found.items())[: limits.SWEEP_METRICS]:
            if len(found) > 1:
                yield Paragraph(strong(shorten(name, NAME)))
            pictures = []
            for trial, still in stills[:most]:
                outcome = self._score(trial) if trial.status == "finished" else trial.status
                label = Styled(shorten(trial.label, MENTION), "settings")
                caption = trial_link(trial, scope), outcome and (" · ", strong(outcome)), " ", label
                pictures.append(scope.picture(still, caption))
            yield nodes.Gallery(pictures)
            yield from left_out(len(stills) - most, "trial", _LIST)

    def _failures(self, scope: PageScope) -> Iterator[Node]:
        most = min(scope.detail.rows, limits.SWEEP_EXAMPLES)
        for cause, trials in self.sweep.failures[:most]:
            message = cause.message and f": {shorten(cause.message, SENTENCE)}"
            named = [(trial_link(each, scope), f" {shorten(each.label, MENTION)}") for each in trials[:most]]
            children = [
                Paragraph((strong(shorten(cause.type, NAME)), message, aside(plural(len(trials), "trial")))),
                *([stacks.unfolded([cause.own])] if cause.own else []),
                Paragraph(Phrases(named), "victims"),
                *left_out(len(trials) - most, "trial", _LIST),
            ]
            yield alert("warning" if trials[0].status in ("interrupted", "lost") else "error", "", children)
        yield from left_out(len(self.sweep.failures) - most, "cause", _LIST)

    def _score(self, trial: Trial) -> str:
        return "" if (score := self.sweep.score(trial)) is None else number(score)

    def _overlay(self, metric: str) -> Chart | None:
        having = [trial for trial in self._drawn if metric in trial.result.curves]
        shown = having[: limits.SWEEP_LINES]
        if all(len(trial.result.curves[metric].steps) < 2 for trial in shown):
            return None
        lines = (
            Line(
                f"#{trial.number} {shorten(trial.label, LABEL)}",
                trial.points(metric),
                self._colours.get(trial.number, _GREY),
                faint=trial.number not in self._colours,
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
