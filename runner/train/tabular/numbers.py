"""Numbers as people write them, with either decimal mark, and with or without marks between thousands."""

import re
from collections.abc import Iterable
from pathlib import Path

from runner import RunnerError
from runner.train.tabular.rows import CsvRow

_MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "null", "none"})
_OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+(?:[{decimal}]\d*)?")
    for decimal, other in _OTHER_MARK.items()
}
_GROUP_MARKS = {decimal: re.compile(rf"[^\d{decimal}+-]") for decimal in _OTHER_MARK}


def read_number(cell: str, decimal: str) -> float | None:
    text = cell.strip().replace("−", "-")
    if _GROUPED[decimal].fullmatch(text):
        text = _GROUP_MARKS[decimal].sub("", text)
    if _OTHER_MARK[decimal] in text or "_" in text:  # Python would read 1_2 as 12.
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    return read_number(cell, ".") is not None or read_number(cell, ",") is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def find_decimal(path: Path, rows: Iterable[CsvRow], delimiter: str) -> str:
    """The mark that the first cell with only one reading has. It may take the whole file to find one."""
    doubt = None
    for row in rows:
        text = "".join(row.cells)
        if "." not in text and "," not in text:
            continue
        for column, cell in enumerate(row.cells, 1):
            with_point, with_comma = read_number(cell, "."), read_number(cell, ",")
            if with_point is None and with_comma is None:
                continue
            if with_point is None or with_comma is None:
                return "." if with_comma is None else ","
            # Points mark thousands only where commas mark decimals, and such files have semicolons.
            if "." in cell and delimiter != ";":
                continue
            if doubt is None and ("." in cell or "," in cell):
                doubt = f"line {row.line}, column {column}: {cell!r} may be {with_point:g} or {with_comma:g}"
    if doubt:
        raise RunnerError(f'{path}, {doubt}. Pass decimal="." for the first, or decimal="," for the second')
    return "."
