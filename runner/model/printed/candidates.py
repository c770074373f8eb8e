"""Decides which fields of a table are curves, and gives their points."""

import itertools
import math
import operator
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.model.metrics import is_held_out, is_minor, is_score
from runner.model.points import Points
from runner.model.printed import axes, roles
from runner.model.printed.axes import FEWEST_LINES, MOST_PARTS, XAxis
from runner.model.printed.line_formats import Field, LineFormat
from runner.model.printed.number_table import HEAD_ROWS, Column, NumberTable
from runner.model.printed.roles import Role

_DEFAULT_NAME = "value"
_MOST_UNNAMED = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """One field's points, not yet under a name of their own.

    `part` says which fold or restart they are of. A candidate that isn't `is_curve` has too few lines to be one.
    """

    name: str
    scope: str
    part: str
    points: Points
    attempts: Column
    dropped: int
    axis: str
    sample: str
    format: LineFormat
    place: int
    is_minor: bool
    is_curve: bool
    is_within_epoch: bool

    @property
    def is_held_out(self) -> bool:
        return is_held_out(f"{self.scope} {self.name}")


def candidates(table: NumberTable) -> list[Candidate]:
    if not len(table) or _is_data_frame(table):
        return []
    return [candidate for name, part in _groups(table) for candidate in _candidates(part, name)]


def _is_data_frame(table: NumberTable) -> bool:
    """Unnamed, aligned columns that count from 0 and were printed in one go."""
    index = table.by_field()[0][0][:4].tolist()  # The first line may be a header of numbers.
    return (
        table.format.is_padded
        and [0, 1, 2] in (index[:3], index[1:])
        and table.seconds[0] == table.seconds[2]
    )


def _groups(table: NumberTable) -> list[tuple[str, NumberTable]]:
    """One table for each fold, class or worker that the lines are about."""
    fields = table.format.fields
    for field, (column, *_) in zip(fields, table.by_field(), strict=True):
        if field.role is Role.GROUP and axes.varies(column) and axes.is_whole(column):
            members = sorted(set(column))
            if len(members) == len(table) and roles.is_sequence(field.name):
                break  # Each line is a trial's, whichever other trial it names, such as the best.
            if len(members) > MOST_PARTS or len(table) < 2 * len(members):
                return []
            return [
                (
                    f"{field.name} {member:.0f}",
                    table.take([row for row, each in enumerate(column) if each == member]),
                )
                for member in members
            ]
    return [("", table)]


def _candidates(table: NumberTable, group: str) -> Iterator[Candidate]:
    is_curve = table.count >= FEWEST_LINES
    axis = axes.choose(table) if is_curve else _axis_of_few(table)
    if axis is None:
        return
    if table.format.is_call and not (axis.used and axis.is_named and is_curve and table.format.has_score):
        return
    values = list(_values(table, axis))
    if is_curve and not axis.is_named and all(minor for _, _, minor in values):
        return
    for part, rows, steps, axis_name in _parts(table, axis) if values else ():
        for field, column, minor in values:
            points = Points(steps, column, table.seconds)
            attempts, dropped = table.attempts, table.count - len(table)
            if rows is not None:
                points, attempts = points.take(rows), array("d", map(attempts.__getitem__, rows))
                dropped = dropped * len(rows) // len(table)
            yield Candidate(
                name=field.name or _DEFAULT_NAME,
                scope=field.scope,
                part=", ".join(filter(None, (group, part))),
                points=points,
                attempts=attempts,
                dropped=dropped,
                axis=axis_name,
                sample=table.sample,
                format=table.format,
                place=field.places[0],
                is_minor=minor,
                is_curve=is_curve,
                is_within_epoch=axis.is_within_epoch,
            )


def _axis_of_few(table: NumberTable) -> XAxis:
    """One or two lines don't show how anything moves, so the words alone decide."""
    fields, columns = table.format.fields, table.by_field()
    used = frozenset(index for index, each in enumerate(fields) if each.role is not Role.VALUE)
    own = [
        (fields[index].axis, columns[index][0]) for index in sorted(used) if roles.counts(fields[index].name)
    ]
    for name, column in (*own, *zip(table.context_names, table.context, strict=True)):
        if math.isfinite(sum(column)):
            return XAxis(name, column, used)
    return XAxis("line", table.ordinals, used, is_named=False)


def _values(table: NumberTable, axis: XAxis) -> Iterator[tuple[Field, Column, bool]]:
    fields = table.format.fields
    unnamed = sum(each.role is Role.BARE and index not in axis.used for index, each in enumerate(fields))
    may_be_unnamed = all(each.role is not Role.VALUE for each in fields) and not table.format.is_bar
    may_be_unnamed &= unnamed <= (_MOST_UNNAMED if axis.used else 1)
    may_be_unnamed &= not any(each.scope for each in fields if each.role is Role.BARE)
    for index, (field, columns) in enumerate(zip(fields, table.by_field(), strict=True)):
        if (
            index in axis.used
            or field.role in (Role.EPOCH, Role.GROUP)
            or axes.is_progress(field, columns, table)
        ):
            continue
        if field.role is not Role.BARE or may_be_unnamed:
            for each, column in _unpaired(field, columns):
                if _is_value(each, column, table, axis):
                    is_measure = each.is_minor and not is_score(each.name)
                    yield each, column, is_measure or is_minor(each.name)


def _unpaired(field: Field, columns: list[Column]) -> list[tuple[Field, Column]]:
    """`7/8` is a share, and `0.2 / 0.1` is two values."""
    if not field.is_pair:
        return [(field, columns[0])]
    first, second = columns
    if axes.is_whole(first) and axes.is_whole(second):
        return [(field, array("d", map(operator.truediv, first, second)))] if min(second) > 0 else []
    names = [field.name] * 2
    if len(either := [word for word in field.name.split() if word.count("/") == 1]) == 1:
        names = [field.name.replace(either[0], word) for word in either[0].split("/")]
    return [(replace(field, name=name), column) for name, column in zip(names, columns, strict=True)]


def _is_value(field: Field, column: Column, table: NumberTable, axis: XAxis) -> bool:
    if table.count < FEWEST_LINES:
        return True  # It may yet join a longer table's curve. `naming` decides on those that don't.
    if is_score(field.name) and (field.is_assigned or axis.is_named):
        return True
    if roles.introduces_settings(field.scope):
        return False
    if not axes.varies(column):
        # Precision, recall and F-score, which only their company tells from other letters.
        if field.name in ("P", "R", "F") and table.format.has_score:
            return True
        return not math.isfinite(column[0]) and axis.is_named and field.is_assigned
    if axes.is_whole(column):
        # Sizes, ids and running totals are whole numbers too.
        is_reported = field.is_assigned or (field.role is not Role.BARE and table.format.has_score)
        return axis.is_named and is_reported and bool(axes.falls(column, table))
    is_beside_score = bool(axis.used) and table.format.has_score
    is_said = axis.is_named or field.is_assigned or field.role is Role.BARE
    return is_said or is_beside_score or is_score(field.name)


def _parts(table: NumberTable, axis: XAxis) -> list[tuple[str, list[int] | None, Column, str]]:
    """The name, rows, steps and axis of each curve that the table's lines are shared among."""
    steps, ordinals = axis.steps, table.ordinals
    if table.count < FEWEST_LINES:
        return [("", None, steps, axis.name)]
    if restarts := axes.falls(steps, table):
        if len(restarts) >= MOST_PARTS:
            return [("", None, ordinals, "line")] if table.count >= FEWEST_LINES * len(restarts) else []
        runs = [range(*edge) for edge in itertools.pairwise([0, *restarts, len(table)])]
        runs = [run for run in runs if len(run) >= FEWEST_LINES]
        names = [f"run {number + 1}" if len(runs) > 1 else "" for number in range(len(runs))]
        return [(name, list(run), steps, axis.name) for name, run in zip(names, runs, strict=True)]
    if table.format.is_bar or axis.is_within_epoch or not any(map(operator.eq, steps, steps[1:])):
        return [("", None, steps, axis.name)]
    head = steps[:HEAD_ROWS]
    if (
        len(head) > 4
        and all(map(operator.eq, head[::2], head[1::2]))
        and all(map(operator.lt, head[::2], head[2::2]))
    ):
        # Two lines for each count are two things, such as training and validation, and not one zigzag.
        halves = ([row for row, each in enumerate(ordinals) if each % 2 == half] for half in (0, 1))
        return [
            (name, rows, steps, axis.name)
            for name, rows in zip(("1st line", "2nd line"), halves, strict=True)
        ]
    is_coarse = axis.name != "step" and len(set(head)) * 2 <= len(head) and axes.is_whole(steps)
    return [("", None, _spread(steps, ordinals) if is_coarse else steps, axis.name)]


def _spread(steps: Column, ordinals: Column) -> Column:
    """The lines of one epoch, laid evenly over it."""
    starts = [0, *itertools.compress(itertools.count(1), map(operator.ne, steps, steps[1:])), len(steps)]
    spread, length = array("d"), 0.0
    for start, end in itertools.pairwise(starts):
        first = ordinals[start]
        length = ordinals[end] - first if end < len(steps) else max(length, ordinals[-1] + 1 - first)
        spread.extend(steps[start] + (ordinal - first) / length for ordinal in ordinals[start:end])
    return spread
