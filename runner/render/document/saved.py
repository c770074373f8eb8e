"""Lists the checkpoints of a block in few lines."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.journal.events.content import Checkpoint
from runner.model.blocks import Item
from runner.render.document.limits import NAME
from runner.render.document.nodes import Node, Paragraph, Phrases
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, code
from runner.render.formats import moment, shorten, size

_MOST_PARTS = 12


@dataclass(frozen=True)
class Save:
    """Files that were saved in a row to one folder, such as the weights and the optimiser's state."""

    parts: tuple[Checkpoint, ...]

    @property
    def time(self) -> int:
        return self.parts[-1].time

    @property
    def folder(self) -> str:
        return os.path.dirname(self.parts[0].file)

    def takes(self, other: Checkpoint) -> bool:
        """Names that differ only in a number, as `epoch1.pt` and `epoch2.pt` do, are different saves."""
        is_new = _unnumbered(other) not in map(_unnumbered, self.parts)
        return is_new and os.path.dirname(other.file) == self.folder != "" and len(self.parts) < _MOST_PARTS


def gathered(items: Sequence[Item]) -> list[Item | Save]:
    """With saves in place of checkpoints. A file that is saved again and again is listed once, as it was last."""
    latest = {item.file: item for item in items if isinstance(item, Checkpoint)}
    found: list[Item | Save] = []
    for item in items:
        if not isinstance(item, Checkpoint):
            found.append(item)
        elif latest[item.file] is item:
            if found and isinstance(last := found[-1], Save) and last.takes(item):
                found[-1] = Save((*last.parts, item))
            else:
                found.append(Save((item,)))
    return found


def save(item: Save, scope: PageScope) -> Iterator[Node]:
    first, when = item.parts[0], moment(item.time)
    if len(item.parts) == 1:
        yield Paragraph(("Saved ", code(shorten(first.file, NAME)), aside(f"{size(first.bytes)}, {when}")))
        return
    parts = [
        (code(shorten(os.path.basename(each.file), NAME)), aside(size(each.bytes))) for each in item.parts
    ]
    folder = code(shorten(item.folder, NAME))
    yield Paragraph(("Saved in ", folder, ": ", Phrases([*parts, f"the last at {when}"])))


def _unnumbered(checkpoint: Checkpoint) -> str:
    return re.sub(r"\d+", "", checkpoint.file)
