"""Statements that make one block."""

import ast
from dataclasses import dataclass, field

from runner.script.source import last_line
from runner.script.statements import Kind


@dataclass
class Group:
    """`line` is where its source begins, which may be a comment above its first statement."""

    statements: list[ast.stmt]
    line: int
    kinds: list[Kind] = field(default_factory=list)
    title: str = ""
    prose: str = ""
    is_cell: bool = False

    @property
    def last_line(self) -> int:
        return last_line(self.statements[-1])

    @property
    def is_setup(self) -> bool:
        return all(kind.is_setup for kind in self.kinds)
