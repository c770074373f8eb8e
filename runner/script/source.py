"""A script's text, with its statements and comments found once."""

import ast
import io
import tokenize
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Source:
    """`text` has its line ends made `\\n`. Lines count from 1."""

    text: str
    tree: ast.Module

    @cached_property
    def lines(self) -> list[str]:
        # Not `splitlines`, which also breaks at form feeds, where Python doesn't.
        return self.text.split("\n")

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comments that have a line to themselves. The tokenizer knows which are inside strings."""
        if "#" not in self.text:
            return {}
        return {
            token.start[0]: token.string.rstrip()
            for token in tokenize.generate_tokens(io.StringIO(self.text).readline)
            if token.type == tokenize.COMMENT and token.line.lstrip().startswith("#")
        }

    def between(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def last_line(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno
