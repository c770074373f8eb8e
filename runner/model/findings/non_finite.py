"""`non-finite`: a metric became NaN or infinite. One such value soon spreads to the rest, so all are one finding.

Infinities with which a metric only starts out are no fault: `best = math.inf` is how a best value is begun.
"""

from collections.abc import Iterator
from math import isfinite, isinf

from runner.basics.units import number
from runner.model.metrics import Metric, words
from runner.model.run import Finding, Run

_MOST_NAMED = 3


def find(run: Run) -> Iterator[Finding]:
    firsts = [first for metric in run.metrics.values() if (first := _first(metric))]
    if not firsts:
        return
    (seconds, metric, step, value), *later = sorted(firsts, key=lambda each: each[0])
    message = f"{metric.name} first became {number(value)} at {metric.axis} {number(step)}."
    if later:
        names = ", ".join(each.name for _, each, _, _ in later[:_MOST_NAMED])
        more = f" and {len(later) - _MOST_NAMED:,} more" if later[_MOST_NAMED:] else ""
        message += f" Also not finite: {names}{more}."
    # A printed line is dated only roughly, by when the supervisor read it.
    yield Finding("non-finite", "error", message, step, None if metric.sample else run.block_at(seconds))


def _first(metric: Metric) -> tuple[float, Metric, float, float] | None:
    """The seconds, step and value of its first bad point."""
    if not metric.first_non_finite:
        return None
    values = metric.points.values
    start = next((index for index, value in enumerate(values) if not isinf(value)), len(values))
    if not ("best" in words(metric.name) or (start < len(values) and isfinite(values[start]))):
        start = 0
    if (index := metric.points[start:].first_non_finite()) is None:
        return None
    return metric.points.seconds[start + index], metric, metric.steps[start + index], values[start + index]
