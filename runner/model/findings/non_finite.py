"""`non-finite`: a metric became NaN or infinite. One such value soon spreads to the rest, so all are one finding."""

from collections.abc import Iterator

from runner.basics.units import number
from runner.model.run import Finding, Run

_MOST_NAMED = 3


def find(run: Run) -> Iterator[Finding]:
    firsts = [
        (metric.points.seconds[metric.points.first_non_finite() or 0], metric, *first)
        for metric in run.metrics.values()
        if (first := metric.first_non_finite)
    ]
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
