"""Collects what the supervisor saw from outside the script."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runner.journal.events.failures import Frame
from runner.journal.events.watch import Dumped, Samples, Sighting, Usage
from runner.journal.reader import Writer
from runner.model.collect.outline import OutlineCollector
from runner.model.dumps import Dump, build_dump
from runner.model.profile import Stack

__all__ = ["Dump", "LastSeen", "Reading", "WatchCollector", "Watched"]


@dataclass(frozen=True, slots=True)
class Reading:
    """A `Usage`, at `seconds` from the attempt's start, with the id of the block that was then running."""

    seconds: float
    block: str | None
    bytes: int
    cores: float | None
    gpu_bytes: dict[str, int]
    gpu_load: dict[str, float]


@dataclass(frozen=True)
class LastSeen:
    """The main thread's stack at the latest sample, `seconds` from the attempt's start."""

    seconds: float
    stack: tuple[Frame, ...]


@dataclass(frozen=True, kw_only=True)
class Watched:
    """`start` is the time at which the attempt began."""

    dumps: tuple[Dump, ...] = ()
    readings: tuple[Reading, ...] = ()
    stacks: tuple[Stack, ...] = ()
    last_seen: LastSeen | None = None
    start: int = 0


class WatchCollector:
    """One attempt's. `handlers` maps a type of event to the method that takes it and its writer."""

    def __init__(self, outline: OutlineCollector) -> None:
        self._outline = outline
        self._dumps: list[Dump] = []
        self._usages: list[tuple[Usage, str | None]] = []
        self._readings: list[Reading] = []
        self._stacks: dict[tuple[Frame, ...], Stack] = {}
        self._sighting: Sighting | None = None
        self.handlers: dict[type, Callable[[Any, Writer], None]] = {
            Usage: self._on_usage,
            Samples: self._on_samples,
            Sighting: self._on_sighting,
            Dumped: self._on_dump,
        }

    def watched(self, start: int) -> Watched:
        """`start` is the time at which the attempt began."""
        self._readings += [
            Reading((each.time - start) / 1e9, block, each.bytes, each.cores, each.gpu_bytes, each.gpu_load)
            for each, block in self._usages
        ]
        self._usages.clear()
        last = self._sighting
        return Watched(
            dumps=tuple(self._dumps),
            readings=tuple(self._readings),
            stacks=tuple(self._stacks.values()),
            last_seen=LastSeen((last.time - start) / 1e9, last.stack) if last and last.stack else None,
            start=start,
        )

    def _on_usage(self, event: Usage, writer: Writer) -> None:
        self._usages.append((event, self._outline.current.id))

    def _on_samples(self, event: Samples, writer: Writer) -> None:
        for each in event.stacks:
            frames = tuple(event.frames[index] for index in each.stack)
            known = self._stacks.get(frames) or Stack(frames, 0, 0.0)
            self._stacks[frames] = Stack(
                known.frames, known.samples + each.samples, known.seconds + each.seconds
            )

    def _on_sighting(self, event: Sighting, writer: Writer) -> None:
        self._sighting = event

    def _on_dump(self, event: Dumped, writer: Writer) -> None:
        dump = build_dump(event, number=len(self._dumps) + 1, block=self._outline.current.id)
        self._dumps.append(dump)
        self._outline.add(self._outline.current, dump)
