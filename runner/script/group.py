"""Statements that make one block."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.script.source import first_line, last_line
from runner.script.statements import Kind


@dataclass(eq=False)
class Group:
    """`line` is where its source begins, which may be in the `comments` above its first statement.

    `inside` has the bodies that its statements open.
    """

    statements: list[ast.stmt]
    line: int
    kinds: list[Kind] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    title: str = ""
    prose: str = ""
    is_cell: bool = False
    inside: list["Body"] = field(default_factory=list)

    @property
    def last_line(self) -> int:
        return last_line(self.statements[-1])

    @property
    def length(self) -> int:
        return self.last_line - first_line(self.statements[0]) + 1

    @property
    def is_setup(self) -> bool:
        return all(kind.is_setup for kind in self.kinds)

    @property
    def is_folded(self) -> bool:
        """An author who writes cells wants them read, unless they only import."""
        return set(self.kinds) == {Kind.IMPORT} if self.is_cell else self.is_setup

    def absorb(self, other: "Group") -> None:
        self.statements += other.statements
        self.kinds += other.kinds


@dataclass(eq=False)
class Body:
    """The groups of a module, or of an opened function, `try`, `with` or `__main__` guard."""

    owner: ast.Module | ast.FunctionDef | ast.Try | ast.With | ast.If
    groups: list[Group]

    def bodies(self) -> Iterator["Body"]:
        yield self
        for group in self.groups:
            for body in group.inside:
                yield from body.bodies()

    @property
    def count(self) -> int:
        """How many blocks it makes. A guard is not one itself."""
        return sum(len(body.groups) - isinstance(body.owner, ast.If) for body in self.bodies())

    @property
    def length(self) -> int:
        return self.groups[-1].last_line - first_line(self.groups[0].statements[0]) + 1
