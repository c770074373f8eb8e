"""Titles for blocks: the author's words where there are some, else what the code does."""

import ast
import re

from runner.script.group import Group
from runner.script.source import Source
from runner.script.statements import Kind, is_explicit_block

_LONGEST = 60
_RULE = re.compile(r"#\s*[-=#*~_─━]{3,}|#.*[-=#*~_─━]{3,}$|##+ ")
_DECORATION = " \t#-=*~_─━"
_NOT_PROSE = re.compile(
    r"!|-\*-|.*coding[:=]|(noqa|type|ruff|fmt|pylint|mypy|isort)\b|Copyright|SPDX|.*\w\(.*\)$|\S+ = "
)


def is_banner(comments: list[str]) -> bool:
    return any(_RULE.match(comment) for comment in comments)


def title_from_comments(comments: list[str]) -> str:
    for comment in comments:
        words = comment.strip(_DECORATION)
        if words:
            return (
                "" if _NOT_PROSE.match(words) else _shorten(re.split(r"(?<=[a-z]{2})[.:](?: |$)", words)[0])
            )
    return ""


def title_from_code(group: Group, source: Source) -> str:
    first = group.statements[0]
    if group.is_setup:
        names = list(dict.fromkeys(str(kind.value).lower() for kind in group.kinds))
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]])).capitalize()
    if isinstance(first, ast.With) and is_explicit_block(first):
        texts = (node for node in ast.walk(first.items[0]) if isinstance(node, ast.Constant))
        if title := next((node.value for node in texts if isinstance(node.value, str)), ""):
            return _shorten(title)
    pairs = zip(group.statements, group.kinds, strict=True)
    _, statement = min(
        ((kind not in (Kind.LOOP, Kind.OPENED), kind.is_setup), index)
        for index, (_, kind) in enumerate(pairs)
    )
    return _shorten(source.lines[group.statements[statement].lineno - 1].split("  #")[0].strip().rstrip(":"))


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1].rstrip() + "…"
