"""A block's source as it is shown: numbered, with gaps for what other blocks show or what doesn't fit."""

import textwrap
from dataclasses import dataclass

from markupsafe import Markup

from runner.model.blocks import Block
from runner.render import formats
from runner.render.highlight import highlight
from runner.render.pages.size_limits import Detail


@dataclass(frozen=True)
class Listing:
    """A line whose number is None is a comment of ours that stands for a gap."""

    numbers: tuple[int | None, ...]
    text: str

    @property
    def lines(self) -> list[tuple[int | None, Markup]]:
        return list(zip(self.numbers, highlight(self.text), strict=False))


def listing(block: Block, detail: Detail) -> Listing:
    rows: list[tuple[int | None, str]] = list(enumerate(block.source.split("\n"), block.line))
    for first, last in sorted(block.opened, reverse=True):
        if inside := rows[max(0, first - block.line) : last - block.line + 1]:
            indent = inside[0][1][: -len(inside[0][1].lstrip()) or None]
            gap = (None, f"{indent}# … lines {first} to {last} are blocks of their own")
            rows[max(0, first - block.line) : last - block.line + 1] = [gap]
    if (extra := len(rows) - detail.source_lines) > 1:
        rows[detail.source_lines :] = [(None, f"# … {extra:,} more lines are in the copy of {block.file}")]
    text = textwrap.dedent("\n".join(formats.shorten(line, detail.width) for _, line in rows))
    return Listing(tuple(number for number, _ in rows), text)
