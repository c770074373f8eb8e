"""Lays a run's blocks, prose and results out in reading order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from runner.journal.events.content import Checkpoint
from runner.model.blocks import Block, Item
from runner.model.failures import Failure
from runner.model.profile import Profile, profile
from runner.model.timelines import Timeline, TimelineFrame, evenly
from runner.render.document import source
from runner.render.document.items import nodes_of
from runner.render.document.limits import NAME, STRIP_FRAMES
from runner.render.document.nodes import CodeCell, Gallery, Hyperlink, Node, Paragraph, Words
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, badge, code, hint, strong
from runner.render.formats import duration, plural, shorten


class _Strip(NamedTuple):
    """The frames of a timeline that are shown in one block, which took `taken` of them."""

    time: int
    timeline: Timeline
    frames: list[TimelineFrame]
    taken: int
    has_animation: bool


class _Gap(NamedTuple):
    """Stands for so many things that there is no room for."""

    time: int
    number: int
    noun: str


class Flow:
    """`profiles` keeps each block's, by its id, for the next layout of the same run."""

    def __init__(self, scope: PageScope, profiles: dict[str, Profile | None]) -> None:
        self._scope = scope
        self._profiles = profiles
        self._children: dict[str | None, list[Block]] = defaultdict(list)
        self._strips: dict[str | None, list[_Strip]] = defaultdict(list)
        self._shown = _shown_blocks(scope.run.blocks, scope.detail.blocks)
        for block in self._shown:
            self._children[block.parent].append(block)
        ids = {block.id for block in self._shown}
        for timeline in list(scope.run.timelines.values())[: scope.detail.rows]:
            for block_id, strip in _strips(timeline, min(STRIP_FRAMES, max(2, scope.detail.items))):
                self._strips[block_id if block_id in ids else None].append(strip)

    def nodes(self) -> Iterator[Node]:
        run = self._scope.run
        yield from self._ordered([*run.items, *self._strips[None]], self._children[None])
        if hidden := len(run.blocks) - len(self._shown):
            yield from _gap(_Gap(0, hidden, "more block"), self._scope)
        yield from self._scope.prose(run.epilogue)

    def _cell(self, block: Block) -> CodeCell:
        stacks = self._scope.run.watched.stacks
        if stacks and block.count and block.id not in self._profiles:
            self._profiles[block.id] = profile(block, stacks)
        found = self._profiles.get(block.id)
        functions = source.slow_functions(block, found, self._scope) if found else ()
        return CodeCell(
            title=shorten(block.title, NAME),
            anchor=block.id,
            status=block.status,
            depth=block.depth,
            seconds=block.seconds,
            timing=source.timing(block),
            source=source.listing(block, found, self._scope) if block.source else None,
            is_folded=block.status == "not-run" or (block.folded and block.status != "failed"),
            children=[*functions, *self._results(block)],
        )

    def _results(self, block: Block) -> Iterator[Node]:
        loose: list[Item] = list(self._strips[block.id])
        for dump in self._scope.run.dumps:  # One that was taken in a pass that isn't shown still is.
            if dump.block == block.id and not any(
                item is dump for each in block.passes for item in each.items
            ):
                yield from nodes_of(dump, self._scope)
        if block.count <= 1:
            loose[:0] = block.passes[0].items if block.passes else ()
        elif passes := [each for each in block.passes if each.items or each.status == "failed"]:
            for each in passes:
                status = aside(badge(each.status)) if each.status != "ok" else None
                yield Paragraph(
                    (strong(f"Pass {each.number:,}"), f", {duration(each.seconds)}", status), "pass"
                )
                yield from self._ordered(each.items, [])
            if block.count > len(block.passes):
                yield from _gap(_Gap(0, block.count - len(block.passes), "other pass"), self._scope)
        yield from self._ordered(loose, self._children[block.id])

    def _ordered(self, items: Iterable[Item], blocks: list[Block]) -> Iterator[Node]:
        for each in sorted([*self._within_limit(list(items)), *blocks], key=lambda each: each.time):
            if isinstance(each, Block):
                yield from self._scope.prose(each.prose)
                yield self._cell(each)
            else:
                yield from nodes_of(each, self._scope)

    def _within_limit(self, items: list[Item]) -> list[Item]:
        if len(items) < 2:
            return items
        # A file that is saved again and again is listed once, as it was last.
        latest = {item.file: item for item in items if isinstance(item, Checkpoint)}
        items = [item for item in items if not isinstance(item, Checkpoint) or latest[item.file] is item]
        half = self._scope.detail.items // 2
        middle = items[half:-half]
        kept = [
            item for item in middle if isinstance(item, _Strip) or (isinstance(item, Failure) and item.fatal)
        ]
        if len(middle) - len(kept) < 2:
            return items
        gap = _Gap(middle[0].time, len(middle) - len(kept), "more result")
        return [*items[:half], gap, *kept, *items[-half:]]


@nodes_of.register
def _gap(gap: _Gap, scope: PageScope) -> Iterator[Node]:
    places = scope.file("console.log", "console.log"), " and ", code("runner show --json")
    yield hint(f"{plural(gap.number, gap.noun)} left out. See ", places, ".")


@nodes_of.register
def _strip(strip: _Strip, scope: PageScope) -> Iterator[Node]:
    yield Gallery([scope.picture(frame) for frame in strip.frames])
    some = f"{len(strip.frames)} of " if strip.taken > len(strip.frames) else ""
    words: list[Words] = [f"{shorten(strip.timeline.name, NAME)}: {some}{plural(strip.taken, 'frame')}"]
    if scope.links.player:
        gif = scope.file("the GIF", strip.timeline.animation if strip.has_animation else None)
        words += [". ", Hyperlink("Play them", scope.links.player), gif.target and (", or take ", gif), "."]
    yield hint(*words)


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


def _strips(timeline: Timeline, most: int) -> Iterator[tuple[str | None, _Strip]]:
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
        has_animation = block == fullest and timeline.count > 1
        yield block, _Strip(frames[-1].time, timeline, frames, counts[block], has_animation)
