"""Collects snapshots into timelines, across sub-reports and attempts."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from runner.basics.files import slug
from runner.journal.events.content import Snapshot

Each = TypeVar("Each")


@dataclass(frozen=True, kw_only=True)
class TimelineFrame:
    """`block` is the id of the block that took it, and `clipped` the share of values outside their range."""

    step: int
    path: str
    caption: str
    width: int
    height: int
    time: int
    block: str | None
    clipped: float
    attempt: int


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """`earlier` has the frames that a resumed attempt replaced. `animation` is None until it is rendered."""

    name: str
    frames: tuple[TimelineFrame, ...]
    earlier: tuple[TimelineFrame, ...] = ()
    animation: str | None = None

    @property
    def count(self) -> int:
        return len(self.frames)

    @property
    def animation_path(self) -> str:
        return f"assets/timeline-{slug(self.name)}-{zlib.crc32(self.name.encode()):08x}.gif"


def evenly(items: Sequence[Each], most: int) -> list[Each]:
    """At most so many items, evenly spread, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return (
        [items[round(index * (len(items) - 1) / (most - 1))] for index in range(most)]
        if most > 1
        else [items[-1]]
    )


class _Series:
    def __init__(self) -> None:
        self.frames: list[TimelineFrame] = []
        self.earlier: list[TimelineFrame] = []
        self._source: tuple[int, str | None] | None = None
        self.automatic = False
        self._shift = 0

    def add(self, event: Snapshot, attempt: int, block: str | None) -> None:
        if self._source is not None and self._source != (attempt, event.stage):
            self._carry_on(event, resumed=attempt != self._source[0])
        self._source = attempt, event.stage
        self.automatic |= event.automatic
        step = event.step + self._shift
        caption = event.caption or f"Iteration {step if event.counted and not event.stage else event.step}"
        self.frames.append(
            TimelineFrame(
                step=step,
                path=event.path,
                caption=f"{event.stage}: {caption}" if event.stage else caption,
                width=event.width,
                height=event.height,
                time=event.time,
                block=block,
                clipped=event.clipped,
                attempt=attempt,
            )
        )

    def _carry_on(self, event: Snapshot, *, resumed: bool) -> None:
        """A resumed attempt replaces frames from its first step on. A new sub-report's follow the last."""
        if resumed and not event.counted:
            self.earlier += [frame for frame in self.frames if frame.step >= event.step]
            self.frames = [frame for frame in self.frames if frame.step < event.step]
        self._shift = max(0, max((frame.step + 1 - event.step for frame in self.frames), default=0))

    def in_order(self) -> tuple[TimelineFrame, ...]:
        """Several processes may have saved the files of one series, and each has its own journal."""
        return tuple(sorted(self.frames, key=lambda frame: frame.time) if self.automatic else self.frames)


class TimelineCollector:
    """With `starts_over`, as for a sweep's trial, a new attempt replaces counted frames too."""

    def __init__(self) -> None:
        self.starts_over = False
        self._series: dict[str, _Series] = {}
        self._captured: dict[str, _Series] = {}

    def on_snapshot(self, event: Snapshot, attempt: int, block: str | None) -> None:
        series = self._series.setdefault(event.name, _Series())
        series.add(replace(event, counted=False) if self.starts_over else event, attempt, block)
        if event.automatic:
            self._captured[event.path] = series

    def withdraw(self, paths: frozenset[str]) -> None:
        for series in {self._captured.pop(path) for path in paths if path in self._captured}:
            series.frames = [frame for frame in series.frames if frame.path not in paths]

    def timelines(self) -> dict[str, Timeline]:
        return {
            name: Timeline(name=name, frames=series.in_order(), earlier=tuple(series.earlier))
            for name, series in self._series.items()
            if series.frames
        }
