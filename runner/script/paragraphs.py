"""Groups the statements of a body as its author would."""

import ast
from collections.abc import Callable

from runner.script.group import Group
from runner.script.source import Source, first_line, last_line
from runner.script.statements import Kind
from runner.script.titles import is_banner, title_from_comments

_LINES_BEFORE_COMMENT = 3
_LINES_BEFORE_BLANK = 8
_MOST_GROUPS = 20
_ALONE = (Kind.LOOP, Kind.EXPLICIT, Kind.OPENED)


def paragraphs(
    source: Source, statements: list[ast.stmt], after: int, kind_of: Callable[[ast.stmt], Kind]
) -> list[Group]:
    """Split statements that follow line `after`. A long body gets longer paragraphs, not more of them."""
    kinds = [kind_of(statement) for statement in statements]
    groups: list[Group] = []
    for scale in (1, 2, 4):
        groups = _split(source, list(zip(statements, kinds, strict=True)), after, scale)
        if len(groups) <= _MOST_GROUPS:
            break
    return groups


def _split(source: Source, statements: list[tuple[ast.stmt, Kind]], after: int, scale: int) -> list[Group]:
    groups: list[Group] = []
    for statement, kind in statements:
        gap = range(after + 1, first_line(statement))
        above = [line for line in gap if line in source.comments]
        comments = [source.comments[line] for line in above]
        shares_line = first_line(statement) == after
        if not groups or (not shares_line and _starts_group(groups[-1], kind, comments, bool(gap), scale)):
            line = above[0] if above else first_line(statement)
            untitled = kind is Kind.EXPLICIT or (kind is Kind.IMPORT and not is_banner(comments))
            groups.append(Group([], line, title="" if untitled else title_from_comments(comments)))
        groups[-1].statements.append(statement)
        groups[-1].kinds.append(kind)
        after = last_line(statement)
    return groups


def _starts_group(group: Group, kind: Kind, comments: list[str], apart: bool, scale: int) -> bool:
    length = group.last_line - first_line(group.statements[0]) + 1
    if is_banner(comments) or any(each in _ALONE for each in group.kinds[-1:]):
        return True
    if kind is Kind.LOOP:
        # A line or two that only prepare a loop, such as `losses = []`, read best with it.
        return apart or length > 2 or any(each is not Kind.CONSTANT for each in group.kinds)
    if kind in _ALONE:
        return True
    if group.is_setup and kind.is_setup:
        return bool(comments) and kind is Kind.CONSTANT and group.kinds[-1] is not Kind.CONSTANT
    if group.is_setup and set(group.kinds) != {Kind.CONSTANT}:
        return True
    if kind is Kind.DEFINITION:
        return True
    return apart and length >= (_LINES_BEFORE_COMMENT if comments else _LINES_BEFORE_BLANK) * scale
