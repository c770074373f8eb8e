"""Collects logged points into metrics, across processes and attempts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from runner.journal.reader import Logs, Writer
from runner.model.metrics import Metric
from runner.model.points import Points

_LIVE_POINTS = 4000
_ORIGINS = ("log", "tensorboard")


@dataclass(eq=False)
class Series:
    """One name's points in one attempt. `dropped` counts those thinned away."""

    next_step: float
    points: Points = field(default_factory=Points)
    dropped: int = 0
    writer: Writer | None = None
    is_shared: bool = False

    def ordered(self) -> Points:
        """Several processes' points are read one file after another."""
        points = self.points
        return (
            points.take(sorted(range(len(points)), key=points.steps.__getitem__))
            if self.is_shared
            else points
        )


class CurveCollector:
    """With `bounded`, for a live report, long curves are thinned as they grow."""

    def __init__(self, *, bounded: bool) -> None:
        self.starts_over = False
        self._bounded = bounded
        self._attempts: dict[int, dict[str, dict[str, Series]]] = {}
        self._history: dict[tuple[str, str], list[Series]] = {}
        self._metrics: dict[tuple[str, str], tuple[int, Metric]] = {}

    def on_logs(self, event: Logs, writer: Writer, zero: int) -> None:
        """`zero` is the time from which the run's seconds are counted."""
        origins = self._attempts.setdefault(writer.file.attempt, {origin: {} for origin in _ORIGINS})
        touched = set()
        for row in event.rows:
            try:
                origin = row.get("origin", "log")
                table, seconds, step = origins[origin], (row["time"] - zero) / 1e9, row.get("step")
                for name, value in row["values"].items():
                    value = float(value)
                    series = table.get(name) or table.setdefault(name, self._begin(origin, name))
                    at = series.next_step if step is None else step
                    series.next_step = at + 1
                    points = series.points
                    points.steps.append(at)
                    points.values.append(value)
                    points.seconds.append(seconds)
                    touched.add(series)
            except (TypeError, ValueError, KeyError, AttributeError):
                writer.damaged += 1
        for series in touched:
            series.is_shared |= series.writer not in (None, writer)
            series.writer = writer
            if self._bounded and len(series.points) > 2 * _LIVE_POINTS:
                before, series.points = len(series.points), series.ordered().thinned(_LIVE_POINTS)
                series.dropped += before - len(series.points)

    def metrics(self) -> dict[str, Metric]:
        """By first appearance. Where two origins use one name, `log` has it."""
        metrics: dict[str, Metric] = {}
        for (origin, name), history in self._history.items():
            size = sum(len(series.points) + series.dropped for series in history)
            if size and (name not in metrics or origin == "log"):
                if self._metrics.get((origin, name), (0,))[0] != size:
                    self._metrics[origin, name] = size, _join(name, origin, history)
                metrics[name] = self._metrics[origin, name][1]
        return metrics

    def _begin(self, origin: str, name: str) -> Series:
        history = self._history.setdefault((origin, name), [])
        history.append(Series(history[-1].next_step if history and not self.starts_over else 0))
        return history[-1]


def join_attempts(attempts: Iterable[Points]) -> tuple[Points, tuple[Points, ...]]:
    """A later attempt replaces the points from its first step on. Gives the curve, and what was replaced."""
    points, earlier = Points(), []
    for newer in filter(len, attempts):
        replaced = [index for index, step in enumerate(points.steps) if step >= newer.steps[0]]
        if replaced:
            earlier.append(points.take(replaced))
            points = points.take(index for index, step in enumerate(points.steps) if step < newer.steps[0])
        points += newer
    return points, tuple(earlier)


def _join(name: str, origin: str, history: list[Series]) -> Metric:
    points, earlier = join_attempts(series.ordered() for series in history)
    count = len(points) + sum(series.dropped for series in history)
    return Metric(name=name, origin=origin, points=points, count=count, earlier=earlier)
