"""Turns a run's output into metrics."""

from runner.model.metrics import Metric


class PrintedCollector:
    """With `bounded`, for a live report, long curves are thinned as they grow."""

    def __init__(self, *, bounded: bool) -> None:
        self._bounded = bounded

    def feed(self, text: str, stream: int, seconds: float, attempt: int) -> None:
        """Take the next piece of raw output, which may end anywhere."""

    def metrics(self, logged: dict[str, Metric]) -> dict[str, Metric]:
        """The printed metrics that `logged` doesn't already have."""
        return {}
