"""Stacks and failures: cycles folded, library frames grouped, and a long middle left out."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from runner.journal.events.failures import Frame
from runner.model.failures import Error, Failure, Stretch
from runner.render.document.limits import MENTION, NAME, STACK_FRAMES
from runner.render.document.nodes import CallStack, Fields, FrameGroup, Node, Paragraph, Raised
from runner.render.document.scope import PageScope
from runner.render.document.words import hint, left_out, strong
from runner.render.formats import plural, shorten

_LED_TO = {
    "cause": "It directly caused",
    "context": "While it was being handled came",
    "worker": "It was raised in a worker process, and came back as",
    "member": "It is in the group",
}
_BESIDE = {"member": "Also in the {}", "context": "Being handled when the {} came"}


def failure(item: Failure, scope: PageScope) -> Iterator[Node]:
    detail = scope.detail
    shown = _in_order(item)[: max(2, detail.rows // 10)]
    children: list[Node] = []
    for heading, error in shown:
        message = f": {shorten(error.message, detail.text)}" if error.message else ""
        notes = "".join(f"\n{scope.line(note)}" for note in error.notes[: detail.items])
        children += [Paragraph(strong(heading), "relation")] if heading else []
        children += [CallStack(folded(error.stack, scope), shorten(error.type, NAME), message + notes)]
        children += arrays(error)
    children += left_out(len(item.errors) - len(shown), "error")
    where = f"In {shorten(item.thread, MENTION)}{f' of rank {item.rank}' if item.rank else ''}."
    children += [hint(where, scope.offer("The unfolded text", item.full_text))]
    yield Raised(item.type, item.message, f"failure-{item.key}", children)


def arrays(error: Error) -> list[Node]:
    return [Fields(list(error.arrays.items()), "arrays")] if error.arrays else []


def unfolded(frames: Iterable[Frame]) -> CallStack:
    return CallStack([FrameGroup(_shown(frames))])


def folded(stack: Sequence[Stretch], scope: PageScope) -> list[FrameGroup]:
    most = min(scope.detail.rows, STACK_FRAMES)
    parts: list[Stretch] = []
    for stretch in stack:
        parts += [stretch] if stretch.repeats > 1 else [Stretch((frame,)) for frame in stretch.frames]
    sizes = [len(part.frames) for part in parts]
    head = sum(total <= most * 2 // 3 for total in itertools.accumulate(sizes))
    tail = max(1, sum(total <= most // 3 for total in itertools.accumulate(reversed(sizes))))
    omitted = sum(len(part.frames) * part.repeats for part in parts[head:-tail])
    if sum(sizes) <= most or not omitted:
        return list(_groups(parts))
    gap = FrameGroup((), f"… {plural(omitted, 'frame')} left out")
    return [*_groups(parts[:head]), gap, *_groups(parts[-tail:])]


def _in_order(item: Failure) -> list[tuple[str, Error]]:
    """With their headings: the root cause, then each error that it led to, then the others."""
    chain = [("Root cause" if item.root is not item.errors[0] else "", item.root)]
    while (error := chain[-1][1]).of is not None:
        chain.append((_LED_TO.get(error.relation or "", ""), item.errors[error.of]))
    on_chain = {id(error) for _, error in chain}
    return chain + [
        (_BESIDE.get(error.relation or "", "Behind the {}").format(item.errors[error.of or 0].type), error)
        for error in item.errors
        if id(error) not in on_chain
    ]


def _groups(parts: list[Stretch]) -> Iterator[FrameGroup]:
    """Single frames are joined while they are all the user's, or all a library's."""
    for _, alike in itertools.groupby(
        parts, lambda part: part if part.repeats > 1 else part.frames[0].library
    ):
        joined = list(alike)
        frames, repeats = [frame for part in joined for frame in part.frames], joined[0].repeats
        these = "this frame" if len(frames) == 1 else f"these {len(frames)} frames"
        cycle = f"{these}, {repeats:,} times" if repeats > 1 else ""
        summary = f"{cycle}, in libraries" if cycle else plural(len(frames), "library frame")
        summary += f", last in {shorten(frames[-1].file, MENTION)}"
        yield FrameGroup(_shown(frames), cycle, summary if all(each.library for each in frames) else "")


def _shown(frames: Iterable[Frame]) -> list[tuple[str, str, bool]]:
    """A native frame has no line."""
    return [
        (
            f"{shorten(each.file, NAME)}{f':{each.line}' if each.line else ''} in {shorten(each.function, NAME)}",
            each.source,
            each.library,
        )
        for each in frames
    ]
