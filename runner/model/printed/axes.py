"""Chooses a table's x axis, by how its numbers move."""

import itertools
import math
import operator
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.model.metrics import is_score
from runner.model.printed import roles
from runner.model.printed.line_formats import Field
from runner.model.printed.number_table import HEAD_ROWS, Column, NumberTable, changes
from runner.model.printed.roles import Role

FEWEST_LINES = 3
MOST_PARTS = 10
_SHORTEST_SPREAD = 0.2


@dataclass(frozen=True)
class XAxis:
    """`used` are the fields that count. Without `is_named`, no word of the author's says that they do.

    `epochs` has each line's epoch, where the steps are fractions of one.
    """

    name: str
    steps: Column
    used: frozenset[int] = frozenset()
    is_named: bool = True
    epochs: "Column | None" = None

    @property
    def is_within_epoch(self) -> bool:
        return self.epochs is not None


@dataclass(frozen=True)
class _Counter:
    index: int
    field: Field
    values: Column
    totals: "Column | None"
    falls: int
    rises: int


def is_whole(column: Column) -> bool:
    return all(map(float.is_integer, column))


def varies(column: Column) -> bool:
    return column[:1].tobytes() * len(column) != column.tobytes()


def falls(column: Column, table: NumberTable) -> list[int]:
    """The rows at which it goes back, other than where a run was resumed."""
    return [row for row in changes(column, operator.gt) if table.attempts[row] == table.attempts[row - 1]]


def is_progress(field: Field, columns: list[Column], table: NumberTable) -> bool:
    """Whether the denominator stays and the numerator climbs, if only from one new start to the next."""
    if not field.is_pair or (field.role is Role.VALUE and is_score(field.name)):
        return False
    done, total = columns
    if not (is_whole(done) and is_whole(total) and min(total) > 0):
        return False
    if field.role is not Role.VALUE:
        return all(map(operator.le, done, total)) or not varies(total)
    starts = {done[row] for row in falls(done[:HEAD_ROWS], table)}
    return not varies(total) and all(start <= done[0] and 2 * start <= total[0] for start in starts)


def choose(table: NumberTable) -> XAxis | None:
    """None where nothing advances, neither a counter nor the time."""
    counters = [each for each in _counters(table) if _is_orderly(each, table)]
    used = frozenset(counter.index for counter in counters)
    if axis := _own(counters, table):
        return replace(axis, used=used, is_named=any(each.field.role is not Role.VALUE for each in counters))
    if axis := _borrowed(table):
        return replace(axis, used=used)
    seconds = table.seconds
    if seconds[-1] - seconds[0] >= _SHORTEST_SPREAD and len(set(seconds)) >= FEWEST_LINES:
        return XAxis("line", table.ordinals, used, is_named=False)
    return None


def _counters(table: NumberTable) -> Iterator[_Counter]:
    for index, (field, columns) in enumerate(table.by_field()):
        values, progress = columns[0], is_progress(field, columns, table)
        if not (progress or _may_count(index, table.format.fields)):
            continue
        fallen, risen = len(falls(values, table)), sum(map(operator.lt, values, values[1:]))
        is_steady = fallen * FEWEST_LINES <= risen
        if field.role is Role.VALUE and not (progress or (risen and is_steady)):
            continue
        if is_whole(values) or (field.role is Role.EPOCH and is_steady and math.isfinite(sum(values))):
            yield _Counter(index, field, values, columns[1] if progress else None, fallen, risen)


def _may_count(index: int, fields: tuple[Field, ...]) -> bool:
    """A counter has a counter's name. In a line with no such name, it may be whatever leads the line."""
    field = fields[index]
    if field.role in (Role.EPOCH, Role.STEP):
        return True
    leads = index + 1 < len(fields) and all(each.role is not Role.VALUE for each in fields[:index])
    if field.role is Role.BARE:
        return leads and index < 2
    if any(each.role in (Role.EPOCH, Role.STEP) for each in fields):
        return False
    if field.role is Role.GROUP:
        return roles.is_sequence(field.name)
    return leads and not (field.is_minor or is_score(field.name))


def _own(counters: list[_Counter], table: NumberTable) -> XAxis | None:
    outer = _outer(counters)
    inner = next((each for each in counters if each.rises and each is not outer), None)
    if outer is None:
        return _alone(inner, table) if inner else None
    name = outer.field.axis if roles.counts(outer.field.name) else "epoch"
    if inner is None:
        return XAxis(name, outer.values) if outer.rises else None
    has_a_line_each = outer.rises == len(table) - 1 and outer.index < inner.index
    is_enough = has_a_line_each and not (inner.totals and inner.falls)
    if outer.rises and (is_enough or not is_whole(outer.values)):
        return XAxis(name, outer.values)
    if inner.falls > outer.falls or (inner.totals and not outer.rises):
        return _nested(name, outer.values, inner)
    return XAxis(inner.field.axis, inner.values)


def _outer(counters: list[_Counter]) -> _Counter | None:
    """The one named like an epoch, or the first where the second goes round inside it."""
    for counter in counters:
        if counter.field.role is Role.EPOCH:
            return counter
    if len(counters) < 2:
        return None
    first, second = counters[:2]
    is_unnamed = not roles.counts(first.field.name)
    return first if second.falls > first.falls or (is_unnamed and first.rises < second.rises) else None


def _alone(counter: _Counter, table: NumberTable) -> XAxis:
    """A counter that starts again may be inside an epoch that other lines show, or that none does."""
    starts = set(falls(counter.values, table))
    epochs = _filled(table.context[0])
    if starts and epochs and all(epochs[row] != epochs[row - 1] for row in starts):
        return _nested(table.context_names[0], epochs, counter)
    if starts and ((counter.field.role is Role.BARE and counter.totals) or "batch" in counter.field.axis):
        passes = itertools.accumulate(row in starts for row in range(len(table)))
        return _nested("pass", array("d", passes), counter)
    return XAxis(counter.field.axis, counter.values)


def _is_orderly(counter: _Counter, table: NumberTable) -> bool:
    """A counter goes back only to start again. The length of an episode goes back and forth."""
    if not counter.falls or counter.totals:
        return True
    head = counter.values[:HEAD_ROWS]
    starts = [head[row] for row in falls(head, table)]
    if len(starts) * 8 <= len(head) or (counter.falls == 1 and counter.rises == len(table) - 2 > 2):
        return True
    is_regular = len(set(starts)) <= 1 + len(starts) // 4 and max(starts) <= head[0]
    return is_regular and counter.rises >= counter.falls


def _nested(name: str, outer: Column, inner: _Counter) -> XAxis:
    totals = inner.totals
    if totals is None:
        top, start = max(inner.values), min(inner.values)
        stride = min((b - a for a, b in itertools.pairwise(inner.values[:HEAD_ROWS]) if b > a), default=1)
        totals = array("d", [max(1, top + (stride if start < stride else 0))]) * len(outer)
    steps = array("d", map(operator.add, outer, map(operator.truediv, inner.values, totals)))
    return XAxis(name, steps, epochs=outer)


def _borrowed(table: NumberTable) -> XAxis | None:
    """The counter that other lines last showed: the epoch, unless the step tells these lines apart better."""
    best, most = None, 0
    for name, column in zip(table.context_names, table.context, strict=True):
        if steps := _filled(column):
            risen = sum(map(operator.lt, steps, steps[1:]))
            if risen > most and len(falls(steps, table)) * 2 <= (risen if best is None else 0):
                best, most = XAxis(name, steps), risen
    return best


def _filled(column: Column) -> "Column | None":
    """Lines from before the first counter belong to the one before it."""
    first = next((row for row, value in enumerate(column) if value == value), None)
    if first is None or not math.isfinite(sum(column[first:])):
        return None
    return array("d", [column[first] - 1]) * first + column[first:]
