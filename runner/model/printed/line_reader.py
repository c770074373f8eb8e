"""Sorts lines into tables by their template. This is the one loop that every printed line goes through."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from runner.model.printed import line_formats, line_templates, text_tables
from runner.model.printed.line_templates import MARK, NUMBER
from runner.model.printed.number_table import NumberTable, Rejection
from runner.model.printed.roles import Role

_MOST_TABLES = 400
_MOST_TEMPLATES = 4000
_LONGEST_SAMPLE = 300
# A new template costs as much as dozens of known lines, so output in which every line is new would be slow.
# Each spends about its length from an allowance, which passing time and passing lines fill up again.
_ALLOWANCE = 100_000
_ALLOWANCE_PER_SECOND = 5000


@dataclass(frozen=True, slots=True)
class _Route:
    """What to do with the lines of one template. Positions are those in `NUMBER.split(line)`."""

    table: NumberTable | None = None
    pick: Callable[[list[Any]], Any] = tuple
    lent: tuple[tuple[int, int, str], ...] = ()
    scales: tuple[tuple[int, float], ...] = ()
    is_row: bool = False
    is_entry: bool = False
    is_bar: bool = False
    is_plain: bool = False


_NOWHERE = _Route()


class LineReader:
    def __init__(self, *, bounded: bool) -> None:
        self.tables: dict[line_formats.LineFormat, NumberTable] = {}
        self.rejections: dict[str, Rejection] = {}  # The first for each reason
        self._bounded = bounded
        self._routes: dict[str, _Route] = {}
        self._columns = text_tables.HeadedTable()
        self._box = text_tables.BoxedTable()
        self._context: list[str | float] = [0.0, 1, math.nan, math.nan]
        self._context_names = ["epoch", "step"]
        self._touched: set[NumberTable] = set()
        self._passed_over: set[int] = set()
        self._in_traceback = False
        self._allowance: float = _ALLOWANCE

    def add(self, lines: list[str], seconds: float, attempt: int) -> None:
        waited = max(0.0, seconds - float(self._context[0]))
        self._allowance = min(_ALLOWANCE, self._allowance + waited * _ALLOWANCE_PER_SECOND)
        self._context[:2] = seconds, attempt
        self._sort(lines)
        if sum(len(table.pending) for table in self._touched) > 10_000:
            self.settle()

    def settle(self) -> None:
        for table in self._touched:
            table.settle(bounded=self._bounded)
        self._touched.clear()

    def _sort(self, lines: list[str]) -> None:
        split, join, known, columns = NUMBER.split, MARK.join, self._routes.get, self._columns
        for line in lines:
            if self._in_traceback:
                self._in_traceback = line[0] == " "
                continue
            parts: list[Any] = split(line)
            if len(parts) == 1 and not any(map(line.__contains__, "0123456789")):
                self._on_text(line)
                continue
            route = known(join(parts[::2]))
            if route is None:
                route, parts = self._find(line)
            if route.is_plain or not self._on_layout(route, line, len(parts)):
                columns.above = ""
                self._store(route, parts)

    def _store(self, route: _Route, parts: list[Any]) -> None:
        context = self._context
        for position, scale in route.scales:
            parts[position] = float(parts[position]) * scale
        for level, position, name in route.lent:
            context[2 + level] = parts[position]
            self._context_names[level] = name
        table = route.table
        if table is not None:
            if not table.pending:
                self._touched.add(table)
                table.context_names = self._context_names.copy()
            table.pending.extend(context)
            table.pending.extend(route.pick(parts))

    def _on_layout(self, route: _Route, line: str, parts: int) -> bool:
        """Whether the line was dealt with as a part of something larger."""
        if route.is_entry:
            self._box.on_entry(line)
            return True
        if parts == 1 or (route.is_bar and not route.is_row and not route.lent):
            self._on_text(line)
            return True
        if route.is_row and (restated := self._columns.restate(line)) is not None:
            if restated:
                self._add_restated(restated, line)
            else:
                self._reject("table of data", line)
            return True
        return False

    def _add_restated(self, restated: str, printed: str) -> None:
        parts = NUMBER.split(restated)
        route = self._routes.get(MARK.join(parts[::2]))
        self._store(*((route, parts) if route else self._find(restated, printed)))

    def _on_text(self, line: str) -> None:
        if line.endswith("Traceback (most recent call last):"):
            self._in_traceback = True
            self._reject("error or warning", line)
        if self._box.entries or "/" in line:
            for restated, printed in self._box.on_text(line):
                self._add_restated(restated, printed)
        self._columns.on_text(line)

    def _find(self, line: str, printed: str = "") -> tuple[_Route, list[Any]]:
        parts = NUMBER.split(line)
        raw, numbers = MARK.join(parts[::2]), parts[1::2]
        if not self._may_work_on(raw):
            self._reject("past a limit", line)
            return _NOWHERE, parts
        parts = NUMBER.split(line_templates.respell(line))
        template = MARK.join(parts[::2])
        if len(self._routes) >= _MOST_TEMPLATES:
            # The oldest stay: a script's own few templates come before a flood, or soon come again.
            for stale in list(self._routes)[_MOST_TEMPLATES // 2 :]:
                del self._routes[stale]
        if template not in self._routes:
            self._allowance -= 20 + len(line)
            self._routes[template] = self._route(template, printed or line)
        if parts[1::2] == numbers:
            self._routes[raw] = self._routes[template]
        return self._routes[template], parts

    def _may_work_on(self, template: str) -> bool:
        """With the allowance spent, a template must come twice. So a loss gets through a flood of ids."""
        self._allowance = min(_ALLOWANCE, self._allowance + 1)
        if self._allowance >= 0 or (self._allowance > -_ALLOWANCE and hash(template) in self._passed_over):
            return True
        if len(self._passed_over) > 50_000:
            self._passed_over.clear()
        self._passed_over.add(hash(template))
        return False

    def _route(self, template: str, line: str) -> _Route:
        if text_tables.is_entry(template):
            return _Route(is_entry=True)
        if reason := line_templates.why_not_read(template):
            self._reject(reason, line)
            return _NOWHERE
        line_format = line_formats.parse(template)
        fields, counters = line_format.fields, line_format.lent()
        lent = tuple(
            (level, 2 * each.places[0] + 1, each.axis) for level, each in enumerate(counters) if each
        )
        is_row = text_tables.is_row(template)
        if not any(one.role is Role.VALUE or (one.role is Role.BARE and not one.is_pair) for one in fields):
            self._reject("no value", line)
            return _Route(lent=lent, is_row=is_row, is_bar=line_format.is_bar)
        table = self.tables.get(line_format)
        if table is None:
            self._make_room()
            table = self.tables[line_format] = NumberTable(line_format, line.strip()[:_LONGEST_SAMPLE])
        # Times and sizes are kept in the unit of the table's first line.
        scales = tuple(
            (2 * place + 1, scale)
            for each, first in zip(fields, table.format.fields, strict=True)
            if (scale := each.unit / (first.unit if first.is_minor else 1)) != 1
            for place in each.places
        )
        positions = [2 * place + 1 for each in fields for place in each.places]
        pick = itemgetter(*positions) if positions[1:] else itemgetter(slice(positions[0], positions[0] + 1))
        return _Route(table, pick, lent, scales, is_row, is_bar=line_format.is_bar, is_plain=not is_row)

    def _reject(self, reason: str, line: str) -> None:
        if reason not in self.rejections:
            self.rejections[reason] = Rejection(reason, line[:_LONGEST_SAMPLE])

    def _make_room(self) -> None:
        """Forget the formats with the fewest lines, and of those the ones that are least like results."""
        if len(self.tables) >= _MOST_TABLES:
            self.settle()
            ranked = sorted(
                self.tables.values(),
                key=lambda table: (min(table.count, 3), table.format.has_score, table.count),
            )
            gone = {self.tables.pop(table.format) for table in ranked[: _MOST_TABLES // 4]}
            self._reject("past a limit", ranked[0].sample)
            for template in [template for template, route in self._routes.items() if route.table in gone]:
                del self._routes[template]
