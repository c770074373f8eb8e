"""Cuts a curve into the parts that a pen draws without lifting."""

import math
from array import array
from dataclasses import replace

from runner.model.points import Points
from runner.render.charts.chart import Line

HUGE = 1e150  # Values are cut to it, so that differences and ticks don't overflow.

Stroke = list[tuple[float, float]]


def strokes(points: Points) -> list[Stroke]:
    """A curve breaks at a value that isn't finite, and where its count of steps starts again."""
    parts: list[Stroke] = [[]]
    steps = points.steps
    for index, (step, value) in enumerate(zip(steps, points.values, strict=True)):
        starts_again = 0 < index < len(steps) - 1 and steps[index - 1] > step < steps[index + 1]
        if starts_again or not math.isfinite(value):
            parts.append([])
        if math.isfinite(value):
            parts[-1].append((step, value if -HUGE < value < HUGE else math.copysign(HUGE, value)))
    return [part for part in parts if part]


def band_outlines(line: Line, most: int) -> list[Stroke]:
    """The shapes of the range around a line: along its lows, and back along its highs."""
    if not line.band:
        return []
    lows, highs = line.band
    kept = line.points.kept(most)
    points = line.points.take(kept)
    known = [math.isfinite(lows[index] - highs[index]) for index in kept]
    edges = (
        array(
            "d", (edge[index] if is_known else math.nan for index, is_known in zip(kept, known, strict=True))
        )
        for edge in line.band
    )
    below, above = (strokes(replace(points, values=edge)) for edge in edges)
    return [[*low, *reversed(high)] for low, high in zip(below, above, strict=True)]
