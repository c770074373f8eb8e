"""Dumps of a run's threads."""

import itertools
from collections.abc import Iterator

from runner.journal.events.failures import Frame
from runner.model.dumps import Dump, DumpFrame, ThreadGroup
from runner.model.failures import Stretch
from runner.render.document import stacks
from runner.render.document.limits import (
    DUMP_STACKS,
    DUMP_THREADS,
    LABEL,
    MENTION,
    NAME,
    SENTENCE,
    STACK_FRAMES,
    WHOLE_DUMPS,
)
from runner.render.document.nodes import (
    Alert,
    Box,
    CallStack,
    DataTable,
    Details,
    Hyperlink,
    Node,
    Paragraph,
    Words,
)
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, hint, left_out, strong
from runner.render.formats import duration, plural, shorten, size


def latest_dump(scope: PageScope) -> Iterator[Node]:
    """For the first screen."""
    dumps = scope.run.dumps
    for latest in dumps[-1:]:
        target = f"#dump-{latest.number}"
        if scope.run.status == "finished":
            count = plural(len(dumps), "dump")
            yield hint(f"The run has {count} of its threads: see ", Hyperlink("the latest", target), ".")
        else:
            yield Alert(
                "warning", _summary(latest, (" ", Hyperlink("See its threads.", target)), scope), "dumps"
            )


def dump(item: Dump, scope: PageScope) -> Iterator[Node]:
    """Earlier dumps are only summed up, and linked."""
    run = scope.run
    children = _summary(item, scope.offer("The full text", item.full_text), scope)
    if item.number > len(run.dumps) - WHOLE_DUMPS:
        count = sum(len(group.threads) for group in item.groups)
        summary = f"{plural(count, 'thread')} in {plural(len(item.processes), 'process')}"
        is_open = item is run.dumps[-1] and run.status != "finished"
        children.append(Details(summary, list(_whole(item, scope)), is_open))
    yield Box("dump", children, f"dump-{item.number}")


def _summary(item: Dump, link: Words, scope: PageScope) -> list[Node]:
    age = duration((item.time - scope.run.watched.start) / 1e9)
    return [
        Paragraph((strong(shorten(item.title, NAME)), f", {age} into the run.", link)),
        *(Paragraph(shorten(finding, SENTENCE)) for finding in item.findings[: scope.detail.rows]),
    ]


def _whole(item: Dump, scope: PageScope) -> Iterator[Node]:
    most = min(scope.detail.rows // 5, DUMP_STACKS)
    for group in item.groups[:most]:
        nodes = [_threads(group, len(item.processes) > 1, scope), *_stack(group, scope)]
        if not group.stack:
            summary = f"{plural(len(group.threads), 'thread')} with no Python stack"
            nodes = [Details(summary, nodes, is_open=group is item.groups[0])]
        yield Box("group", nodes)
    yield from left_out(len(item.groups) - most, "stack")
    if len(item.processes) > 1:
        columns = (
            ("process", ""),
            ("state", ""),
            ("cores", "number"),
            ("resident", "number"),
            ("command", "code"),
        )
        rows = [
            (
                str(each.pid) if each.rank is None else f"{each.pid}, rank {each.rank}",
                shorten(each.state, LABEL),
                f"{each.cores:.2f}",
                size(each.bytes),
                shorten(each.command, MENTION),
            )
            for each in item.processes[:most]
        ]
        yield Box("group", [DataTable(columns, rows), *left_out(len(item.processes) - most, "process")])
    yield hint(" ".join(f"{shorten(label, LABEL)}: {size(count)}." for label, count in item.memory.items()))


def _threads(group: ThreadGroup, names_process: bool, scope: PageScope) -> Node:
    most = min(scope.detail.rows // 5, DUMP_THREADS)
    lines = []
    for thread in group.threads[:most]:
        facts = aside(f"{thread.process}: " if names_process else "", shorten(thread.facts, NAME))
        lines.append(Paragraph((strong(shorten(thread.name, MENTION)), facts), "busy" if thread.busy else ""))
    return Box("threads", [*lines, *left_out(len(group.threads) - most, "thread")])


def _stack(group: ThreadGroup, scope: PageScope) -> Iterator[Node]:
    """Native frames between Python's are mostly the interpreter's own, so only the full text has them."""
    python = [
        Stretch(frames, stretch.repeats)
        for stretch in group.stack
        if (frames := tuple(itertools.filterfalse(_is_native, stretch.frames)))
    ]
    if python:
        *outer, last = stacks.folded(python, scope)
        if last.folded and not last.remark:  # The innermost frame says what the thread is doing.
            above, last = last.frames[:-1], last._replace(frames=last.frames[-1:])
            outer += (
                [last._replace(frames=above, folded=plural(len(above), "library frame"))] if above else []
            )
        yield CallStack([*outer, last._replace(folded="")])
    every = [frame for stretch in group.stack for frame in stretch.frames]
    if native := list(itertools.takewhile(_is_native, reversed(every)))[
        : min(scope.detail.rows, STACK_FRAMES)
    ]:
        summary = f"{plural(len(native), 'native frame')}, from {shorten(native[-1].function, MENTION)}"
        yield Details(summary, [stacks.unfolded(reversed(native))])


def _is_native(frame: Frame) -> bool:
    return isinstance(frame, DumpFrame) and frame.native
