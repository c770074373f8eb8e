"""A sweep's trials as a table, and the words for one of them."""

from collections.abc import Mapping, Sequence

from runner.model.sweep import Sweep, Trial
from runner.render.charts.chart import COLOURS
from runner.render.document.limits import LABEL, NAME
from runner.render.document.nodes import Chapter, DataTable, Styled, Words
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, badge, left_out, link
from runner.render.formats import duration, number, setting, shorten


def trial_link(trial: Trial, scope: PageScope) -> Words:
    """A trial may have no report yet, or its folder may not have been moved along with the sweep's."""
    name = f"#{trial.number}"
    there = trial.workers and (scope.run.folder.path.with_name(trial.id) / scope.links.page).is_file()
    return link(name, scope.links.sibling(trial.id)) if there else name


def values(trial: Trial) -> list[str]:
    return [shorten(setting(value), LABEL) for value in trial.params.values()]


def leaderboard(
    sweep: Sweep, metrics: Sequence[str], colours: Mapping[int, int], scope: PageScope
) -> Chapter:
    """`colours` are those of the trials' curves, by the trial's number."""
    goal = sweep.plan.goal
    places = {trial.number: str(place) for place, trial in enumerate(sweep.ranked, 1)}
    has_workers = any(any(trial.workers) for trial in sweep.trials)
    styles = {name: "number score" if goal and name == goal.metric else "number" for name in metrics}
    named = [*dict.fromkeys(sweep.plan.grid, "code").items(), *styles.items()]
    columns = [("rank", "number"), ("trial", ""), *((shorten(name, LABEL), style) for name, style in named)]
    columns += [("took", "number"), ("status", ""), ("worker", "hint")]
    shown = slice(0 if goal else 1, None if has_workers else -1)
    rows = []
    for trial in sweep.leaderboard[: scope.detail.rows]:
        result, place, colour = trial.result, places.get(trial.number), colours.get(trial.number)
        swatch = Styled("", "swatch", colour="" if colour is None else COLOURS[colour]) if colours else None
        scores = (None if (last := trial.last(name)) is None else number(last) for name in metrics)
        row: list[Words] = [place, (swatch, trial_link(trial, scope)), *values(trial)]
        row += (score if place or not goal else Styled(score, "unranked") for score in scores)
        row += [duration(result.seconds) if result.seconds else None]
        row += [(badge(trial.status), aside(f"attempt {result.attempts}") if result.attempts > 1 else None)]
        row += [shorten(trial.workers[-1] or "", LABEL) if trial.workers else None]
        rows.append(row[shown])
    order = "lowest" if goal and goal.direction == "min" else "highest"
    by = aside(f"by the last value of {shorten(goal.metric, NAME)}, {order} first") if goal else None
    more = left_out(len(sweep.trials) - len(rows), "trial", "runner list --json")
    return Chapter(("Leaderboard", by), "leaderboard", [DataTable(columns[shown], rows), *more])
