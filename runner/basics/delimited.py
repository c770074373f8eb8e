"""Tells what separates the cells of a CSV file."""

import csv
import io
import itertools
from collections import Counter

_DELIMITERS = "\t;,|"  # The first wins a tie, since cells that tabs separate may have decimal commas.
_SAMPLE = 20_000


def delimiter_of(text: str) -> str:
    """The one that gives most rows one width. `csv.Sniffer` gives up on a title, or on rows of unlike lengths."""

    def evenness(delimiter: str) -> int:
        rows = csv.reader(io.StringIO(text[:_SAMPLE], newline=""), delimiter=delimiter)
        return max(
            Counter(len(row) for row in itertools.islice(rows, 50) if len(row) > 1).values(), default=0
        )

    best = max(_DELIMITERS, key=evenness)
    return best if evenness(best) else ","
