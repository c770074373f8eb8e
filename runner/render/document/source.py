"""A block's source, and where in it the time went."""

import textwrap
from collections.abc import Iterator

from runner.model.blocks import Block
from runner.model.profile import Profile
from runner.render.document.limits import MENTION, SLOW_FUNCTIONS
from runner.render.document.nodes import DataTable, Listing, Node, Phrases, Styled, Words
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, code
from runner.render.formats import duration, percent, plural, shorten, size

_SHORTEST_PROFILED_SECONDS = 0.5
_SMALLEST_SHARE = 0.02


def timing(block: Block) -> Phrases:
    where, seconds = f"Code from {block.file}:{block.line}", f"{block.seconds:.2f} seconds"
    parts: list[Words]
    if block.status == "not-run":
        parts = [f"{where} was not run"]
    elif block.status == "running":
        parts = [
            Styled(f"{where} has been running for {seconds}", lost=f"{where} ran for at least {seconds}")
        ]
    elif block.gc_seconds is None:
        parts = [f"{where} ran for {seconds}, until its process ended"]
    else:
        parts = [f"{where} executed in {seconds} ({block.gc_seconds:.3f} gc)"]
    if block.count > 1:
        median, slowest = duration(block.median_seconds), duration(block.slowest_seconds)
        parts.append(f"{block.count:,} passes, median {median}, slowest {slowest}")
    if block.cpu_seconds is not None:
        parts.append(f"CPU {duration(block.cpu_seconds)}")
    if block.peak_bytes:
        parts.append(f"peak memory {size(block.peak_bytes)}")
    return Phrases(parts)


def listing(block: Block, profile: Profile | None, scope: PageScope) -> Listing:
    """With gaps for what other blocks show, and for what doesn't fit."""
    rows: list[tuple[int | None, str]] = list(enumerate(block.source.split("\n"), block.line))
    shares = profile.lines if profile and len(rows) > 1 else {}
    for first, last in sorted(block.opened, reverse=True):
        if inside := rows[max(0, first - block.line) : last - block.line + 1]:
            indent = inside[0][1][: -len(inside[0][1].lstrip()) or None]
            gap = (None, f"{indent}# … lines {first} to {last} are blocks of their own")
            rows[max(0, first - block.line) : last - block.line + 1] = [gap]
    most = scope.detail.source_lines
    if (extra := len(rows) - most) > 1:
        rows[most:] = [(None, f"# … {extra:,} more lines are in the copy of {block.file}")]
    text = textwrap.dedent("\n".join(scope.line(line) for _, line in rows))
    return Listing(text, [number for number, _ in rows], shares)


def slow_functions(block: Block, profile: Profile, scope: PageScope) -> Iterator[Node]:
    """Nothing for a block that only defines them, or whose inner blocks list the same."""
    inner = sum(each.seconds for each in scope.run.blocks if each.parent == block.id)
    functions = [each for each in profile.functions if each.share >= _SMALLEST_SHARE][:SLOW_FUNCTIONS]
    if functions and block.seconds - inner >= max(_SHORTEST_PROFILED_SECONDS, block.seconds / 10):
        rows = []
        for each in functions:
            name = code(shorten(each.label, MENTION)), aside(shorten(each.file, MENTION))
            rows.append(
                (Styled(name, "share", share=each.share), percent(each.share), percent(each.own_share))
            )
        title = f"slowest functions, from {plural(profile.samples, 'sample')}"
        yield DataTable(((title, ""), ("total", "number"), ("own", "number")), rows, "functions")
