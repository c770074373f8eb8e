"""Splits a script into blocks, and puts their markers into its syntax tree."""

import ast
import re
from collections import Counter
from dataclasses import replace

from runner.journal.events.blocks import Outline, Section
from runner.script import marks
from runner.script.cells import cells
from runner.script.group import Group
from runner.script.paragraphs import paragraphs
from runner.script.source import Source, first_line, last_line
from runner.script.statements import (
    Kind,
    has_loop,
    is_generator,
    is_main_guard,
    kind_of,
    preamble_length,
    single_calls,
)
from runner.script.titles import title_from_code

_DEEPEST_FUNCTION = 3
_COMPILED = re.compile(r"jit|compile|script|trace|vectorize|[vp]map|tf\.function|remote|kernel")


def whole(source: Source, file: str, title: str) -> Outline:
    """Mark the script as one block."""
    body, skip = source.tree.body, preamble_length(source.tree.body)
    if body[skip:]:
        body.insert(skip, marks.enter("b1", body[skip]))
    section = Section(key="b1", title=title, file=file, line=1, source=source.text.rstrip())
    return Outline(
        sections=(section,) if body[skip:] else (), introduction=ast.get_docstring(source.tree) or ""
    )


class Splitter:
    """`split` changes the tree. Afterwards `explicit` has the blocks that are a `with runner.block`."""

    def __init__(self, source: Source, file: str) -> None:
        self.explicit: list[str] = []
        self._source = source
        self._file = file
        self._sections: list[Section] = []
        self._opened: list[tuple[int, int, set[str]]] = []
        self._functions = _used_once(source.tree)

    def split(self) -> Outline:
        tree = self._source.tree
        introduction = ast.get_docstring(tree)
        skip = preamble_length(tree.body)
        statements = tree.body[skip:]
        groups, epilogue = cells(self._source, statements) or (None, "")
        if groups is None:
            groups = self._paragraphs(statements, last_line(tree.body[skip - 1]) if skip else 0, 0)
        futures = tree.body[introduction is not None : skip]
        if futures and groups and not groups[0].prose:
            groups[0].line = futures[0].lineno
        tree.body[skip:] = self._mark(groups, None, 0)
        sections = tuple(map(self._with_opened, self._sections))
        return Outline(sections=sections, introduction=introduction or "", epilogue=epilogue)

    def _paragraphs(self, statements: list[ast.stmt], after: int, depth: int) -> list[Group]:
        return paragraphs(self._source, statements, after, lambda statement: self._kind(statement, depth))

    def _kind(self, statement: ast.stmt, depth: int) -> Kind:
        kind = kind_of(statement)
        if kind is not Kind.EXPLICIT and (
            is_main_guard(statement) or self._wrapped(statement, depth) or self._callees(statement, depth)
        ):
            return Kind.OPENED
        return kind

    def _callees(self, statement: ast.stmt, depth: int) -> list[tuple[ast.FunctionDef, list[Group]]]:
        """The functions that this statement calls which are worth opening, with their paragraphs."""
        if depth >= _DEEPEST_FUNCTION:
            return []
        callees = []
        for function in filter(None, map(self._functions.get, single_calls(statement))):
            skip = preamble_length(function.body)
            after = last_line(function.body[0]) if skip else function.lineno
            groups = self._paragraphs(function.body[skip:], after, depth + 1)
            if _is_work(groups) or (function.name == "main" and len(groups) > 1):
                callees.append((function, groups))
        return callees

    def _wrapped(self, statement: ast.stmt, depth: int) -> list[Group]:
        """The paragraphs inside a `try` or `with` that wraps the work."""
        if not isinstance(statement, ast.Try | ast.With):
            return []
        groups = self._paragraphs(statement.body, statement.lineno, depth)
        return groups if len(groups) > 1 and _is_work(groups) else []

    def _mark(self, groups: list[Group], parent: str | None, depth: int) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for group in groups:
            first = group.statements[0]
            if isinstance(first, ast.If) and is_main_guard(first) and len(group.statements) == 1:
                # The guard is no block of its own: it heads the first one inside it.
                inner = self._paragraphs(first.body, first.lineno, depth)
                inner[0] = replace(
                    inner[0], line=group.line, title=inner[0].title or group.title, prose=group.prose
                )
                marker, *first.body = self._mark(inner, parent, depth)
                body += [marker, first]
                continue
            key = self._add(group, parent)
            if group.kinds == [Kind.EXPLICIT]:
                self.explicit.append(key)
            elif group.is_cell:
                self._display_last(group)
            for statement, kind in zip(group.statements, group.kinds, strict=True):
                if kind is Kind.OPENED:
                    self._open(statement, key, depth)
            body += [marks.enter(key, first), *group.statements]
        return body

    def _add(self, group: Group, parent: str | None) -> str:
        key = f"b{len(self._sections) + 1}"
        self._sections.append(
            Section(
                key=key,
                title=group.title or title_from_code(group, self._source),
                file=self._file,
                line=group.line,
                source=self._source.between(group.line, group.last_line),
                parent=parent,
                prose=group.prose,
                folded=group.is_setup and (not group.is_cell or set(group.kinds) == {Kind.IMPORT}),
            )
        )
        return key

    def _display_last(self, group: Group) -> None:
        last = group.statements[-1]
        rest = self._source.lines[last_line(last) - 1].encode()[last.end_col_offset :]
        if isinstance(last, ast.Expr) and not rest.lstrip().startswith(b";"):
            marks.display(last)

    def _open(self, statement: ast.stmt, key: str, depth: int) -> None:
        if isinstance(statement, ast.Try | ast.With) and (groups := self._wrapped(statement, depth)):
            statement.body = [self._scope(groups, key, depth)]
            return
        for function, groups in self._callees(statement, depth):
            function.body[preamble_length(function.body) :] = [self._scope(groups, key, depth + 1)]

    def _scope(self, groups: list[Group], key: str, depth: int) -> ast.stmt:
        known, first, last = len(self._sections), groups[0].line, groups[-1].last_line
        body = self._mark(groups, key, depth)
        self._opened.append((first, last, {section.key for section in self._sections[known:]}))
        return marks.scope(body)

    def _with_opened(self, section: Section) -> Section:
        end = section.line + section.source.count("\n")
        inside = [
            (first, last)
            for first, last, keys in self._opened
            if section.line < first and last <= end and section.key not in keys
        ]
        outermost = (
            (first, last)
            for first, last in inside
            if not any(other != (first, last) and other[0] <= first and last <= other[1] for other in inside)
        )
        return replace(section, opened=tuple(sorted(outermost)))


def _is_work(groups: list[Group]) -> bool:
    """Whether a body is worth showing in parts: it has a loop beside other work, or opens further."""
    statements = (statement for group in groups for statement in group.statements)
    opens = any(kind in (Kind.OPENED, Kind.EXPLICIT) for group in groups for kind in group.kinds)
    lines = groups[-1].last_line - first_line(groups[0].statements[0]) + 1 if groups else 0
    return opens or len(groups) > 2 or (len(groups) > 1 and lines > 3 and any(map(has_loop, statements)))


def _used_once(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    """The plain top-level functions whose name occurs just once more in the file."""
    functions = [statement for statement in tree.body if isinstance(statement, ast.FunctionDef)]
    if not functions:
        return {}
    uses = Counter(
        node.id if isinstance(node, ast.Name) else node.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.FunctionDef)
    )
    return {
        function.name: function
        for function in functions
        if uses[function.name] == 2
        and not is_generator(function)
        and not any(
            _COMPILED.search(ast.unparse(getattr(each, "func", each))) for each in function.decorator_list
        )
    }
