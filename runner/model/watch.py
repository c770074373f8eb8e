"""Collects what the supervisor saw from outside the script."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runner.journal.folder import RunFolder
from runner.journal.reader import Writer
from runner.model.outline import OutlineCollector


@dataclass(frozen=True, kw_only=True)
class Dump:
    time: int
    reason: str
    full_text: str | None


@dataclass(frozen=True, kw_only=True)
class Watched:
    dumps: tuple[Dump, ...] = ()


class WatchCollector:
    """One attempt's. `handlers` maps a type of event to the method that takes it and its writer."""

    def __init__(self, folder: RunFolder, outline: OutlineCollector) -> None:
        self.handlers: dict[type, Callable[[Any, Writer], None]] = {}

    def watched(self, start: int) -> Watched:
        """`start` is the time at which the attempt began."""
        return Watched()
