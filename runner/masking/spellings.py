"""The ways in which a secret is spelled once `repr`, JSON, HTML, CSV, a URL or a shell has escaped it."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, quote_plus


def _html(text: str, double: str = '"', single: str = "'") -> str:
    return text.translate(str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': double, "'": single}))


def in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    # `repr` escapes a single quote only if the whole string has a double one too.
    lambda text: repr(text)[1:-1],
    lambda text: repr(f'{text}"')[1:-2],
    lambda text: repr(text.encode(errors="replace"))[2:-1],
    in_json,
    lambda text: json.dumps(text)[1:-1],
    _html,
    lambda text: _html(text, "&quot;", "&#x27;"),  # The standard library
    lambda text: _html(text, "&#34;", "&#39;"),  # Jinja
    lambda text: text.replace('"', '""'),  # CSV
    lambda text: text.replace("'", "''"),  # YAML and SQL
    lambda text: text.replace("'", "'\"'\"'"),  # A shell
    lambda text: quote(text, errors="replace"),
    lambda text: quote(text, safe="", errors="replace"),
    lambda text: quote_plus(text, errors="replace"),
)


class Spellings(NamedTuple):
    """`core` is in every one of the `forms`, so one search for it rules them all out. The longest is first."""

    core: str
    forms: tuple[str, ...]

    @classmethod
    def of(cls, secret: str) -> "Spellings":
        core = max(re.split(r"[^A-Za-z0-9_.-]", secret), key=len)
        forms = {secret}
        for _ in range(0 if core == secret else 2):  # Twice, as for a dict in the cell of a CSV file.
            forms = {escape(form) for form in forms for escape in _ESCAPES}
        return cls(core, tuple(sorted(forms, key=lambda form: (-len(form), form))))
