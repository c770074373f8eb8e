"""A CSV file as rows of text, with the line that each begins on.

The `csv` module works by rows, so unlike a data frame's reader it has no cost for each of many columns.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from runner import RunnerError


class CsvRow(NamedTuple):
    line: int
    cells: list[str]


def read_rows(path: Path, delimiter: str) -> Iterator[CsvRow]:
    """Without blank rows, or the empty cells with which spreadsheets pad a row's end."""
    line = 1
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield CsvRow(line, cells)
                line = reader.line_num + 1
        except UnicodeDecodeError as error:
            raise RunnerError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from error
        except csv.Error as error:
            raise SplitError(f"{path}, line {line}: {error}. Is a quotation mark left open?") from error


class SplitError(RunnerError):
    """The text can't be split at this delimiter."""
