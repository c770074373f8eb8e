"""Spells users' text so that it stays text in a terminal, in a shell and in a spreadsheet."""

import os
import shlex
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


def shell_word(word: str) -> str:
    """Quoted for a shell, with control characters spelled out as bash and zsh read them."""
    if word.isprintable():
        return shlex.quote(word)
    parts = (
        each
        if each.isprintable() and each not in "'\\"
        else "".join(f"\\x{byte:02x}" for byte in os.fsencode(each))
        for each in word
    )
    return f"$'{''.join(parts)}'"


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def some_of(names: list[str], most: int = 3) -> str:
    """The first few, and a count of the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
