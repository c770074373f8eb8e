"""Finds the cells of a script that has them: `# %%`, `# %% [markdown]` and a gallery's rule of hashes."""

import ast
import re
import textwrap

from runner.script.group import Group
from runner.script.source import Source, first_line, last_line
from runner.script.statements import kind_of

_CELL = re.compile(r"# ?%%(?:\s+(?P<title>.*))?")
_MARKDOWN = re.compile(r"\[(?:markdown|md)\]")
_METADATA = re.compile(r"\s*\b\w+=[\[{\"].*")
_RULE = re.compile(r"#{20,}|# #{20,}")


def cells(source: Source, statements: list[ast.stmt]) -> tuple[list[Group], str] | None:
    """The cells that hold code, each with the prose above it, and the prose after the last one."""
    inside = {line for each in source.tree.body for line in range(first_line(each), last_line(each) + 1)}
    comments = {line: text for line, text in source.comments.items() if line not in inside}
    starts = [
        line for line in comments if _CELL.fullmatch(comments[line]) or _is_gallery_rule(comments, line)
    ]
    if not starts:
        return None
    groups: list[Group] = []
    prose: list[str] = []
    pending = statements[::-1]
    for start, end in zip([0, *starts], [*starts, len(source.lines) + 1], strict=True):
        body = []
        while pending and first_line(pending[-1]) < end:
            body.append(pending.pop())
        title, text, line = _heading(comments, start, end) if start else ("", "", 0)
        if _MARKDOWN.search(comments.get(start, "")) and body and (quoted := _string(body[0])) is not None:
            text, line = textwrap.dedent(quoted).strip(), last_line(body.pop(0)) + 1
        prose.append(text)
        if body:
            line = next(
                (n for n in range(line, first_line(body[0])) if start and n in comments), first_line(body[0])
            )
            joined = "\n\n".join(filter(None, prose))
            groups.append(Group(body, line, list(map(kind_of, body)), title, joined, is_cell=True))
            prose = []
    return groups, "\n\n".join(filter(None, prose))


def _is_gallery_rule(comments: dict[int, str], line: int) -> bool:
    """A rule with comments under it. One that a second rule closes is only a banner."""
    if not _RULE.fullmatch(comments[line]) or line - 1 in comments:
        return False
    below = _run_of_comments(comments, line + 1)
    return bool(below) and not _RULE.fullmatch(below[-1])


def _heading(comments: dict[int, str], start: int, end: int) -> tuple[str, str, int]:
    """A cell's title and prose, and the line after them."""
    cell = _CELL.fullmatch(comments[start])
    title = _METADATA.sub("", cell["title"] or "") if cell else ""
    if cell and not _MARKDOWN.search(title):
        return title, "", start + 1
    text = _run_of_comments(comments, start + 1)[: end - start - 1]
    prose = "\n".join(re.sub(r"^# ?", "", line) for line in text).strip("\n")
    return _MARKDOWN.sub("", title).strip(), prose, start + 1 + len(text)


def _run_of_comments(comments: dict[int, str], line: int) -> list[str]:
    run = []
    while line in comments:
        run.append(comments[line])
        line += 1
    return run


def _string(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return statement.value.value if isinstance(statement.value.value, str) else None
    return None
