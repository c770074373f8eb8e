"""Keeps a running run's report current."""

from runner.model.builder import RunBuilder
from runner.model.stored import RunFolder


class LiveReport:
    def __init__(self, folder: RunFolder) -> None:
        self._builder = RunBuilder(folder, bounded=True)

    def update(self) -> float:
        """Return the seconds to wait before the next call."""
        self._builder.update()
        return 2.0
