"""Spells users' text so that it stays text in a terminal and in a spreadsheet."""

import unicodedata

_DIRECTIONS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: object) -> str:
    """On one line, with control characters spelled out."""
    line = " ".join(str(text).split())
    if line.isprintable():
        return line
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cs") or each in _DIRECTIONS else each
        for each in line
    )


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def some_of(names: list[str], most: int = 3) -> str:
    """The first few, and a count of the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
