"""Keeps the numbers of all lines of one line_format, in columns."""

from array import array
from typing import TypeAlias

from runner.model.points import Points
from runner.model.printed.line_formats import LineFormat

Column: TypeAlias = "array[float]"

HEAD_ROWS = 200
_LIVE_CELLS = 8000
_CONTEXT = 4


class NumberTable:
    """Beside its own numbers, each row has its time, its attempt and the last epoch and step seen.

    `ordinals` numbers the rows as they came, which still holds once some were thinned away.
    """

    def __init__(self, line_format: LineFormat, sample: str) -> None:
        self.format = line_format
        self.sample = sample
        self.count = 0
        self.context_names = ["epoch", "step"]
        self.pending: list[str | float] = []
        self.ordinals = array("d")
        self.columns = [
            array("d") for _ in range(_CONTEXT + sum(len(each.places) for each in line_format.fields))
        ]

    def __len__(self) -> int:
        return len(self.ordinals)

    @property
    def seconds(self) -> Column:
        return self.columns[0]

    @property
    def attempts(self) -> Column:
        return self.columns[1]

    @property
    def context(self) -> tuple[Column, Column]:
        """The last epoch and the last step seen, NaN before the first."""
        return self.columns[2], self.columns[3]

    def by_field(self) -> list[list[Column]]:
        """One column for each field, or two for a pair."""
        columns = iter(self.columns[_CONTEXT:])
        return [[next(columns) for _ in each.places] for each in self.format.fields]

    def settle(self, *, bounded: bool) -> None:
        """Move the pending rows into the columns. Doing many at once is what makes reading fast."""
        width = len(self.columns)
        cells = array("d", map(float, self.pending))
        self.pending.clear()
        for offset, column in enumerate(self.columns):
            column.extend(cells[offset::width])
        self.ordinals.extend(range(self.count, self.count + len(cells) // width))
        self.count += len(cells) // width
        if bounded and len(self) > (most := max(5 * HEAD_ROWS, _LIVE_CELLS // width)):
            self._thin(most // 2)

    def take(self, rows: list[int]) -> "NumberTable":
        part = NumberTable(self.format, self.sample)
        part.ordinals, *part.columns = (
            array("d", map(column.__getitem__, rows)) for column in (self.ordinals, *self.columns)
        )
        part.context_names = self.context_names
        part.count = round(self.count * len(rows) / len(self))
        return part

    def drop_last(self) -> None:
        for column in (self.ordinals, *self.columns):
            column.pop()
        self.count -= 1

    def _thin(self, most: int) -> None:
        """The first rows stay whole, since they show how the counters move."""
        own = self.columns[_CONTEXT:]
        rows = array("d", range(len(self)))
        kept = set(range(HEAD_ROWS))
        for column in own:
            kept.update(map(int, Points(self.ordinals, column, rows).thinned(most // len(own)).seconds))
        part = self.take(sorted(kept))
        self.ordinals, self.columns = part.ordinals, part.columns
