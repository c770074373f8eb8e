"""Lays a run's blocks, prose and results out in reading order, and lists them for the table of contents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from runner.journal.events.content import Checkpoint, Text
from runner.model.blocks import Block, Item, Pass
from runner.model.failures import Failure
from runner.model.run import Run
from runner.model.terminal_emulator import Output
from runner.model.timelines import Timeline, TimelineFrame, evenly
from runner.render.pages.size_limits import Detail
from runner.render.prose import Prose, prose

MOST_INLINE_FRAMES = 12


@dataclass(frozen=True)
class Node:
    """A block with what it produced, the blocks inside it included."""

    block: Block
    entries: tuple[object, ...]

    @property
    def time(self) -> int:
        return self.block.time


@dataclass(frozen=True)
class Strip:
    """The frames of a timeline that are shown in one block, which took `count` of them."""

    timeline: Timeline
    frames: tuple[TimelineFrame, ...]
    count: int
    has_animation: bool

    @property
    def time(self) -> int:
        return self.frames[-1].time


@dataclass(frozen=True)
class Gap:
    """Stands for so many things that there is no room for."""

    count: int
    noun: str


@dataclass(frozen=True)
class Entry:
    """A line of the table of contents. `owner` is the anchor of a heading's prose, or a block's own."""

    depth: int
    text: str
    anchor: str
    owner: str
    block: Block | None = None


class Flow:
    def __init__(self, run: Run, detail: Detail) -> None:
        self._detail = detail
        self._prose_count = 0
        self._children: dict[str | None, list[Block]] = defaultdict(list)
        self._strips: dict[str | None, list[Strip]] = defaultdict(list)
        shown = _shown_blocks(run.blocks, detail.blocks)
        for block in shown:
            self._children[block.parent].append(block)
        ids = {block.id for block in shown}
        for timeline in list(run.timelines.values())[: detail.rows]:
            for block_id, strip in _strips(timeline, min(MOST_INLINE_FRAMES, max(2, detail.items))):
                self._strips[block_id if block_id in ids else None].append(strip)
        self.introduction = self._prose(run.introduction)
        self.entries = (
            *self._ordered([*run.items, *self._strips[None]], self._children[None]),
            *([Gap(len(run.blocks) - len(shown), "more block")] if len(shown) < len(run.blocks) else []),
            *self._prose(run.epilogue),
        )
        self.opening = list(_contents(self.introduction, 0))
        self.contents = list(_contents(self.entries, 0))

    def _prose(self, text: str) -> tuple[Prose, ...]:
        if not text:
            return ()
        if (extra := len(text) - self._detail.text) > 0:
            text = f"{text[: self._detail.text]}\n\n… {extra:,} characters left out; all are in the journal"
        self._prose_count += 1
        return (prose(text, f"p{self._prose_count}"),)

    def _node(self, block: Block) -> Node:
        strips, children = self._strips[block.id], self._children[block.id]
        if block.count <= 1:
            items = block.passes[0].items if block.passes else ()
            return Node(block, tuple(self._ordered([*items, *strips], children)))
        entries: list[object] = []
        for each in block.passes:
            entries += [each, *self._ordered(each.items, [])] if each.items or each.status == "failed" else []
        if any(isinstance(entry, Pass) for entry in entries) and block.count > len(block.passes):
            entries.append(Gap(block.count - len(block.passes), "other pass"))
        return Node(block, (*entries, *self._ordered(strips, children)))

    def _ordered(self, items: Iterable[Item], blocks: list[Block]) -> Iterator[object]:
        for each in sorted([*self._within_limit(list(items)), *blocks], key=lambda each: each.time):
            if isinstance(each, Block):
                yield from (*self._prose(each.prose), self._node(each))
            elif isinstance(each, Text):
                yield from self._prose(each.markdown)
            elif isinstance(each, Output):
                yield each.shortened(self._detail.output_lines, self._detail.width)
            else:
                yield each.gap if isinstance(each, _Omission) else each

    def _within_limit(self, items: list[Item]) -> list[Item]:
        # A file that is saved again and again is listed once, as it was last.
        latest = {item.file: item for item in items if isinstance(item, Checkpoint)}
        items = [item for item in items if not isinstance(item, Checkpoint) or latest[item.file] is item]
        half = self._detail.items // 2
        middle = items[half:-half]
        kept = [
            item for item in middle if isinstance(item, Strip) or (isinstance(item, Failure) and item.fatal)
        ]
        if len(middle) - len(kept) < 2:
            return items
        gap = _Omission(middle[0].time, Gap(len(middle) - len(kept), "more result"))
        return [*items[:half], gap, *kept, *items[-half:]]


@dataclass(frozen=True)
class _Omission:
    time: int
    gap: Gap


def _shown_blocks(blocks: tuple[Block, ...], most: int) -> list[Block]:
    """The first and the last, and those that failed or are running, each only with the block around it."""
    if len(blocks) <= most:
        return list(blocks)
    notable = [block for block in blocks if block.status in ("failed", "running")]
    wanted = {block.id for block in (*blocks[: most // 2], *notable[-most // 4 :], *blocks[-most // 4 :])}
    for block in reversed(blocks):
        if block.id in wanted and block.parent:
            wanted.add(block.parent)
    return [block for block in blocks if block.id in wanted]


def _strips(timeline: Timeline, most: int) -> Iterator[tuple[str | None, Strip]]:
    """An earlier attempt's blocks are gone, so its frames join the first of the latest one's."""
    latest = timeline.frames[-1].attempt
    home = next(frame.block for frame in timeline.frames if frame.attempt == latest)
    counts: dict[str | None, int] = defaultdict(int)
    chosen: dict[str | None, list[TimelineFrame]] = defaultdict(list)
    for frame in timeline.frames:
        counts[frame.block if frame.attempt == latest else home] += 1
    for frame in evenly(timeline.frames, most):
        chosen[frame.block if frame.attempt == latest else home].append(frame)
    fullest = max(chosen, key=counts.__getitem__)
    for block, frames in chosen.items():
        yield block, Strip(timeline, tuple(frames), counts[block], block == fullest and timeline.count > 1)


def _contents(entries: Iterable[object], depth: int) -> Iterator[Entry]:
    """Blocks that follow a heading are set in under it."""
    under = 0
    for entry in entries:
        if isinstance(entry, Prose):
            for heading in entry.headings:
                level = min(max(heading.level - 3, 0), under)
                under = level + 1
                yield Entry(depth + level, heading.text, heading.anchor, entry.anchor)
        elif isinstance(entry, Node):
            yield Entry(depth + under, entry.block.title, entry.block.id, entry.block.id, entry.block)
            yield from _contents(entry.entries, depth + under + 1)
