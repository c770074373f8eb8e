"""What kind of work a statement does, judged from its syntax alone."""

import ast
import enum
import re
from collections.abc import Iterator

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DEFERRED = (*_DEFINITIONS, ast.Lambda, ast.GeneratorExp)
_REPEATED = (*_LOOPS, ast.ListComp, ast.SetComp, ast.DictComp)
_PARSER_CALL = re.compile(
    r"ArgumentParser|add_(argument|mutually|subparsers|parser).*|set_defaults|parse.*_args"
)


class Kind(enum.Enum):
    """The values of the kinds of set-up are their titles."""

    IMPORT = "Imports"
    PARSER = "Arguments"
    CONSTANT = "Constants"
    DEFINITION = "Definitions"
    LOOP = enum.auto()
    EXPLICIT = enum.auto()
    OPENED = enum.auto()
    WORK = enum.auto()

    @property
    def is_setup(self) -> bool:
        return isinstance(self.value, str)


def kind_of(statement: ast.stmt) -> Kind:
    if is_explicit_block(statement):
        return Kind.EXPLICIT
    if _only_imports(statement):
        return Kind.IMPORT
    if isinstance(statement, _DEFINITIONS):
        return Kind.DEFINITION
    if has_loop(statement):
        return Kind.LOOP
    if isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign) and statement.value is not None:
        if isinstance(statement.value, ast.Call) and _PARSER_CALL.fullmatch(called_name(statement.value)):
            return Kind.PARSER
        if not any(isinstance(node, (ast.Call, *_REPEATED)) for node in ast.walk(statement.value)):
            return Kind.CONSTANT
    return Kind.WORK


def _only_imports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Try | ast.If):
        return all(map(_only_imports, statement.body))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def is_explicit_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.With) and any(
        isinstance(item.context_expr, ast.Call) and called_name(item.context_expr) == "block"
        for item in statement.items
    )


def is_main_guard(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.If)
        and not statement.orelse
        and ast.unparse(statement.test) in ("__name__ == '__main__'", "'__main__' == __name__")
    )


def has_loop(statement: ast.stmt) -> bool:
    return any(isinstance(node, _LOOPS) for node in walk_until(statement, _DEFERRED))


def single_calls(statement: ast.stmt) -> Iterator[str]:
    """The plain names that a statement calls at most once each time that it runs."""
    for node in walk_until(statement, (*_DEFERRED, *_REPEATED)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id


def is_generator(function: ast.FunctionDef) -> bool:
    nodes = (node for statement in function.body for node in walk_until(statement, _DEFERRED))
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)


def walk_until(root: ast.AST, closed: tuple[type, ...]) -> Iterator[ast.AST]:
    """Every node in source order, but for what lies inside those of the `closed` types."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, closed):
            pending += reversed(list(ast.iter_child_nodes(node)))


def preamble_length(body: list[ast.stmt]) -> int:
    """How many statements must stay first in a body: its docstring and `__future__` imports."""
    first = body[0] if body else None
    count = int(
        isinstance(first, ast.Expr)
        and isinstance(first.value, ast.Constant)
        and isinstance(first.value.value, str)
    )
    for statement in body[count:]:
        if not (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"):
            break
        count += 1
    return count
