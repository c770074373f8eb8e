"""Keeps the numbers of all lines of one format, in columns."""

import itertools
import operator
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from runner.model.points import Points
from runner.model.printed.line_formats import Field, LineFormat

Column: TypeAlias = "array[float]"

HEAD_ROWS = 200
_LIVE_CELLS = 8000
_CONTEXT = 4


@dataclass(frozen=True)
class Rejection:
    """Why lines like `sample`, or the number called `name` in them, make no metric."""

    reason: str
    sample: str
    name: str = ""


def changes(column: Sequence[Any], differs: Callable[[Any, Any], Any] = operator.ne) -> list[int]:
    """The rows that differ from the one before."""
    return list(itertools.compress(itertools.count(1), map(differs, column, column[1:])))


def stretches(starts: list[int], length: int) -> list[range]:
    return [range(*edge) for edge in itertools.pairwise([0, *starts, length])]


class NumberTable:
    """Beside its own numbers, each row has a time, an attempt and a `context`: the last epoch and step seen.

    Those are NaN before the first. `ordinals` numbers the rows as they came, which still holds once some were thinned away.
    """

    def __init__(self, line_format: LineFormat, sample: str) -> None:
        self.format = line_format
        self.sample = sample
        self.count = 0
        self.context_names = ["epoch", "step"]
        self.pending: list[str | float] = []
        self.ordinals = array("d")
        width = _CONTEXT + sum(len(each.places) for each in line_format.fields)
        self.columns = [array("d") for _ in range(width)]
        self.seconds, self.attempts, *self.context = self.columns[:_CONTEXT]

    def __len__(self) -> int:
        return len(self.ordinals)

    def by_field(self) -> list[tuple[Field, list[Column]]]:
        """Each field, with a column for each of its numbers."""
        columns = iter(self.columns[_CONTEXT:])
        return [(each, [next(columns) for _ in each.places]) for each in self.format.fields]

    def settle(self, *, bounded: bool) -> None:
        """Move the pending rows into the columns. Doing many at once is what makes reading fast."""
        width = len(self.columns)
        cells = array("d", list(map(float, self.pending)))  # An array fills faster from a list.
        self.pending.clear()
        for offset, column in enumerate(self.columns):
            column.extend(cells[offset::width])
        self.ordinals.fromlist(list(range(self.count, self.count + len(cells) // width)))
        self.count += len(cells) // width
        if bounded and len(self) > (most := max(5 * HEAD_ROWS, _LIVE_CELLS // width)):
            self._thin(most // 2)

    def take(self, rows: list[int]) -> "NumberTable":
        part = NumberTable(self.format, self.sample)
        for new, old in zip((part.ordinals, *part.columns), (self.ordinals, *self.columns), strict=True):
            new.extend(map(old.__getitem__, rows))
        part.context_names = self.context_names
        part.count = round(self.count * len(rows) / len(self))
        return part

    def _thin(self, most: int) -> None:
        """The first rows stay whole, since they show how the counters move."""
        own = self.columns[_CONTEXT:]
        rows = array("d", range(len(self)))
        kept = set(range(HEAD_ROWS))
        for column in own:
            kept.update(map(int, Points(self.ordinals, column, rows).thinned(most // len(own)).seconds))
        ordered = sorted(kept)
        for column in (self.ordinals, *self.columns):
            column[:] = array("d", map(column.__getitem__, ordered))
