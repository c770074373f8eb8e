"""The mean of a group of runs, as a line with a band."""

from array import array
from collections.abc import Sequence

from runner.model.points import Points
from runner.model.study.mean_curve import Curve, mean_curve
from runner.render.charts.chart import Line


def mean_line(label: str, curves: Sequence[Points], colour: int, *, faint: bool = False) -> Line | None:
    """It ends with the shortest curve, so that its n is the same all along. None if there is no mean to take."""
    mean = mean_curve([Curve(each.steps, each.values) for each in curves])
    if mean is None:
        return None
    points = Points(array("d", mean.steps), array("d", mean.means), array("d", [0.0]) * len(mean.steps))
    return Line(label, points, colour, faint=faint, band=(mean.lows, mean.highs))
