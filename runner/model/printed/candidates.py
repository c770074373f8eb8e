"""Decides which fields of a table are curves, and gives their points."""

import itertools
import math
import operator
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from runner.model.metrics import is_held_out, is_minor, is_score
from runner.model.points import Points
from runner.model.printed import axes, roles
from runner.model.printed.axes import FEWEST_LINES, MOST_PARTS, XAxis
from runner.model.printed.line_formats import Field, LineFormat
from runner.model.printed.number_table import HEAD_ROWS, Column, NumberTable, Rejection, changes, stretches
from runner.model.printed.roles import Role

_DEFAULT_NAME = "value"
_MOST_UNNAMED = 3
_LONGEST_CYCLE = 20


@dataclass(frozen=True, eq=False)
class Candidate:
    """One field's points, not yet under a name of their own.

    `part` says which fold or restart they are of. Without `is_curve`, it has too few lines to be one.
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

    def take(self, rows: Sequence[int]) -> "Candidate":
        attempts = array("d", map(self.attempts.__getitem__, rows))
        return replace(self, points=self.points.take(rows), attempts=attempts)

    def rejected(self, reason: str) -> Rejection:
        return Rejection(reason, self.sample, self.name)


Outcome = Candidate | Rejection


def candidates(table: NumberTable) -> Iterator[Outcome]:
    """Of each fold, class or worker that the lines are about, if there are several."""
    for field, (column, *_) in table.by_field():
        if field.role is Role.GROUP and axes.varies(column) and axes.is_whole(column):
            members = sorted(set(column))
            if len(members) == len(table) and roles.is_sequence(field.name):
                break  # Each line is a trial's, whichever other trial it names, such as the best.
            if len(members) > MOST_PARTS or len(table) < 2 * len(members):
                yield Rejection("listing", table.sample)
                return
            for member in members:
                rows = [row for row, each in enumerate(column) if each == member]
                yield from _candidates(table.take(rows), f"{field.name} {member:.0f}")
            return
    yield from _candidates(table, "") if len(table) else ()


def _candidates(table: NumberTable, group: str) -> Iterator[Outcome]:
    table = _whole_evaluations(table)
    is_curve = table.count >= FEWEST_LINES
    axis = axes.choose(table) if is_curve else _axis_of_few(table)
    if axis is None or (reason := _why_no_table(table, axis)):
        yield Rejection(reason if axis else "nothing advances", table.sample)
        return
    values = []
    for field, column in _values(table, axis):
        # One or two lines may yet join a longer table's curve. `naming` decides on those that don't.
        if reason := _why_no_curve(field, column, table, axis) if is_curve else "":
            yield Rejection(reason, table.sample, field.name)
        else:
            is_measure = field.is_minor and ("cost" in field.name.lower() or not is_score(field.name))
            values.append((field, column, is_measure or is_minor(field.name)))
    is_timing = is_curve and not axis.is_named and all(minor for _, _, minor in values)
    parts = _parts(table, axis) if values and not is_timing else []
    if values and not parts:
        yield Rejection("only timings" if is_timing else "nothing advances", table.sample)
    for (part, rows, steps, axis_name), (field, column, minor) in itertools.product(parts, values):
        whole = Candidate(
            name=field.name or _DEFAULT_NAME,
            scope=field.scope,
            part=", ".join(filter(None, (group, part))),
            points=Points(steps, column, table.seconds),
            attempts=table.attempts,
            dropped=(table.count - len(table)) * len(rows or table) // len(table),
            axis=axis_name,
            sample=table.sample,
            format=table.format,
            place=field.places[0],
            # One batch of an evaluation is no result.
            is_minor=minor or (table.format.is_evaluation and (axis.is_within_epoch or field.has_mean)),
            is_curve=is_curve,
            is_within_epoch=axis.is_within_epoch,
        )
        yield whole.take(rows) if rows else whole


def _whole_evaluations(table: NumberTable) -> NumberTable:
    """Lines such as `Test: [39/39] Acc: 12.5 (80.1)` give a point for each pass: its last batch's running mean."""
    means = [columns for field, columns in table.by_field() if field.has_mean and is_score(field.name)]
    pairs = [columns for field, columns in table.by_field() if field.is_pair and field.role is not Role.EPOCH]
    # A mean starts at the first value, and a spread doesn't.
    if not (means and pairs and all(math.isclose(mean[0], value[0], rel_tol=0.3) for value, mean in means)):
        return table
    done, total = pairs[0]
    lasts = (each[-1] for each in stretches(changes(done, operator.ge), len(table)))
    ends = table.take([row for row in lasts if done[row] >= total[row] - 1])
    for field, columns in ends.by_field():
        columns[0][:] = columns[field.has_mean]
    ends.format = replace(table.format, is_evaluation=False)
    return ends if len(ends) else table


def _why_no_table(table: NumberTable, axis: XAxis) -> str:
    index = table.by_field()[0][1][0][:4].tolist()  # A data frame's first line may be a header of numbers.
    is_indexed = table.format.is_padded and [0, 1, 2] in (index[:3], index[1:])
    if is_indexed and table.seconds[0] == table.seconds[2]:
        return "table of data"
    is_counted = axis.used and axis.is_named and table.count >= FEWEST_LINES
    return "setting" if table.format.is_call and not (is_counted and table.format.has_score) else ""


def _axis_of_few(table: NumberTable) -> XAxis:
    """One or two lines don't show how anything moves, so the words alone decide."""
    used = frozenset(index for index, each in enumerate(table.format.fields) if each.role is not Role.VALUE)
    own = [(field.axis, columns[0]) for field, columns in table.by_field() if roles.counts(field.name)]
    for name, column in (*own, *zip(table.context_names, table.context, strict=True)):
        if math.isfinite(sum(column)):
            return XAxis(name, column, used)
    return XAxis("line", table.ordinals, used, is_named=False)


def _values(table: NumberTable, axis: XAxis) -> Iterator[tuple[Field, Column]]:
    """The numbers that don't count or name a group."""
    for index, (field, columns) in enumerate(table.by_field()):
        counts = index in axis.used or field.role in (Role.EPOCH, Role.GROUP)
        if not (counts or axes.is_progress(field, columns, table)):
            yield from _unpaired(field, columns)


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


def _why_no_curve(field: Field, column: Column, table: NumberTable, axis: XAxis) -> str:
    """A score's name vouches for a number. Any other needs its sign, a counter or a score beside it to do so."""
    head, is_whole, has_score = column[:HEAD_ROWS], axes.is_whole(column), table.format.has_score
    periods = range(2, min(_LONGEST_CYCLE, len(head) // 2) + 1)
    if not axis.used and axes.varies(head) and any(head[period:] == head[:-period] for period in periods):
        return "repeats in a cycle"
    if is_score(field.name) and (field.sign or axis.is_named):
        return ""
    if roles.introduces_settings(field.scope):
        return "setting"
    if not axes.varies(column):
        return "" if not math.isfinite(column[0]) and axis.is_named and field.sign else "constant"
    if field.role is Role.BARE and (is_whole or not _may_be_unnamed(table, axis)):
        return "no name"
    if is_whole and not (axis.is_named and (field.sign or has_score) and axes.falls(column, table)):
        return "count or id"
    if not (axis.used or has_score) and (is_whole or not (is_minor(field.name) or _is_regular(axis.steps))):
        return "stray number"
    is_vouched = axis.is_named or field.sign or field.role is Role.BARE or is_score(field.name)
    return "" if is_vouched or (axis.used and has_score) else "stray number"


def _may_be_unnamed(table: NumberTable, axis: XAxis) -> bool:
    fields = table.format.fields
    unnamed = sum(each.role is Role.BARE and index not in axis.used for index, each in enumerate(fields))
    has_words = any(each.role is Role.VALUE or (each.role is Role.BARE and each.scope) for each in fields)
    return not (has_words or table.format.is_bar) and unnamed <= (_MOST_UNNAMED if axis.used else 1)


def _is_regular(steps: Column) -> bool:
    """Whether they come at one interval, or at two, as when it is no multiple of the counter's own."""
    return len({round(b - a, 6) for a, b in itertools.pairwise(steps[:HEAD_ROWS]) if b > a}) <= 2


def _parts(table: NumberTable, axis: XAxis) -> list[tuple[str, list[int] | None, Column, str]]:
    """The name, rows, steps and axis of each curve that the table's lines are shared among."""
    steps, ordinals, head = axis.steps, table.ordinals, axis.steps[:HEAD_ROWS]
    if table.count >= FEWEST_LINES and (restarts := axes.falls(steps, table)):
        runs = _runs(axis, restarts)
        if len(runs) > MOST_PARTS:
            return [("", None, ordinals, "line")] if table.count >= FEWEST_LINES * len(restarts) else []
        runs = [run for run in runs if len(run) >= FEWEST_LINES]
        names = [f"run {number + 1}" if len(runs) > 1 else "" for number in range(len(runs))]
        return [(name, run, steps, axis.name) for name, run in zip(names, runs, strict=True)]
    is_as_printed = table.count < FEWEST_LINES or table.format.is_bar or axis.is_within_epoch
    if is_as_printed or not any(map(operator.eq, steps, steps[1:])):
        return [("", None, steps, axis.name)]
    if len(head) > 4 and changes(head) == list(range(2, len(head), 2)):
        # Two lines for each count are two things, such as training and validation, and not one zigzag.
        halves = [[row for row, each in enumerate(ordinals) if each % 2 == half] for half in (0, 1)]
        return [("1st line", halves[0], steps, axis.name), ("2nd line", halves[1], steps, axis.name)]
    is_coarse = axis.name != "step" and len(set(head)) * 2 <= len(head) and axes.is_whole(steps)
    return [("", None, _spread(steps, ordinals) if is_coarse else steps, axis.name)]


def _runs(axis: XAxis, restarts: list[int]) -> list[list[int]]:
    """The rows of each model. Models that take turns start again inside each epoch, and not from the first."""
    epochs = axis.epochs
    if epochs is None or any(epochs[row] != epochs[row - 1] for row in restarts):
        return list(map(list, stretches(restarts, len(axis.steps))))
    runs: dict[int, list[int]] = {}
    turns: Counter[float] = Counter()
    for rows in stretches(sorted([*restarts, *changes(epochs)]), len(epochs)):
        runs.setdefault(turns[epochs[rows.start]], []).extend(rows)
        turns[epochs[rows.start]] += 1
    return list(runs.values())


def _spread(steps: Column, ordinals: Column) -> Column:
    """The lines of one epoch, laid evenly over it."""
    spread, length = array("d"), 0.0
    for rows in stretches(changes(steps), len(steps)):
        step, first, end = steps[rows.start], ordinals[rows.start], rows.stop
        length = ordinals[end] - first if end < len(steps) else max(length, ordinals[-1] + 1 - first)
        spread.extend(step + (ordinals[row] - first) / length for row in rows)
    return spread
