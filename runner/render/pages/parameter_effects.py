"""A sweep's metric against each of its parameters."""

import math
import statistics
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runner.model.points import Points, wants_log_axis
from runner.model.sweep import Sweep, Trial
from runner.model.timelines import evenly
from runner.render.charts.chart import Chart, Line

_MOST_EFFECTS = 24
_MOST_ROWS = 16
_MOST_DOTS = 30

Scored = list[tuple[Trial, float]]


@dataclass(frozen=True)
class Dot:
    """`position` is from 0 to 1 along the metric's axis."""

    trial: Trial
    score: float
    position: float


@dataclass(frozen=True)
class ValueRow:
    """One value of a parameter. `dots` begin with its best trial, and may stand for a larger `count`."""

    value: Any
    count: int
    median: float
    dots: tuple[Dot, ...]


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A row for each value, or for many numbers a scatter `chart`. `left_out` counts values with no row."""

    name: str
    low: float
    high: float
    is_log: bool
    rows: tuple[ValueRow, ...] = ()
    left_out: int = 0
    chart: Chart | None = None


def effects(sweep: Sweep) -> list[Effect]:
    """For each parameter that has several values, once a trial is ranked."""
    scored = [(trial, score) for trial in sweep.ranked if (score := sweep.score(trial)) is not None]
    varied = [name for name, values in sweep.plan.grid.items() if len(values) > 1]
    return [_effect(sweep, name, scored) for name in varied[:_MOST_EFFECTS]] if scored else []


def _effect(sweep: Sweep, name: str, scored: Scored) -> Effect:
    low, high = sorted((scored[0][1], scored[-1][1]))
    is_log = wants_log_axis(low, high)
    # By their text, since 1 and True are equal.
    groups: dict[str, Scored] = {}
    for trial, score in scored:
        groups.setdefault(repr(trial.params.get(name)), []).append((trial, score))
    if len(groups) > _MOST_ROWS and all(type(trial.params.get(name)) in (int, float) for trial, _ in scored):
        return Effect(name=name, low=low, high=high, is_log=is_log, chart=_scatter(sweep, name, scored))
    leading, place = list(groups)[:_MOST_ROWS], _scale(low, high, is_log)
    rows = (
        ValueRow(
            value=value,
            count=len(group),
            median=statistics.median(score for _, score in group),
            dots=tuple(Dot(trial, score, place(score)) for trial, score in evenly(group, _MOST_DOTS)),
        )
        for key, value in {repr(value): value for value in sweep.plan.grid[name]}.items()
        if key in leading and (group := groups[key])
    )
    return Effect(
        name=name, low=low, high=high, is_log=is_log, rows=tuple(rows), left_out=len(groups) - len(leading)
    )


def _scale(low: float, high: float, is_log: bool) -> Callable[[float], float]:
    def warp(value: float) -> float:
        return math.log(value) if is_log else value / 2  # Halved, so that no span overflows.

    span = warp(high) - warp(low)
    return lambda value: (warp(value) - warp(low)) / span if span else 0.5


def _scatter(sweep: Sweep, name: str, scored: Scored) -> Chart:
    pairs = sorted((float(trial.params[name]), score) for trial, score in scored)
    is_log = wants_log_axis(pairs[0][0], pairs[-1][0])
    steps = array("d", (math.log10(value) if is_log else value for value, _ in pairs))
    points = Points(steps, array("d", (score for _, score in pairs)), array("d", [0.0] * len(pairs)))
    metric = sweep.plan.goal.metric if sweep.plan.goal else ""
    return Chart(
        key=f"effect {name}",
        title=name,
        lines=(Line(metric, points, scatter=True),),
        axis=f"log10 of {name}" if is_log else name,
    )
