"""The markers that are put into a script's code.

A marker is a call of a method on a constant. The constant is a placeholder while the code is compiled and
marshalled, and the launcher then swaps the real object in, so the script gains no name.
"""

import ast
from types import CodeType
from typing import TypeVar

_PLACEHOLDER = "\0runner marks\0"
_Node = TypeVar("_Node", bound=ast.AST)


def enter(key: str, before: ast.stmt) -> ast.stmt:
    return _at(before, ast.Expr(_call("enter", ast.Constant(key))))


def scope(body: list[ast.stmt]) -> ast.stmt:
    """Wrap an opened body, so that its last block ends with it and learns of an exception."""
    wrapper = _at(body[0], ast.With([ast.withitem(_call("scope"))], []))
    wrapper.body = body
    return wrapper


def display(statement: ast.Expr) -> None:
    call = _at(statement, _call("display"))
    call.args = [statement.value]
    statement.value = call


def bind(code: CodeType, marks: object) -> CodeType:
    constants = (
        bind(each, marks) if isinstance(each, CodeType) else marks if _is_placeholder(each) else each
        for each in code.co_consts
    )
    return code.replace(co_consts=tuple(constants))


def _is_placeholder(constant: object) -> bool:
    return isinstance(constant, str) and constant == _PLACEHOLDER


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(_PLACEHOLDER), method, ast.Load()), list(arguments), [])


def _at(statement: ast.stmt, new: _Node) -> _Node:
    """Give new code its neighbour's first line, so that debuggers and coverage see no extra one."""
    for node in ast.walk(new):
        for name in ("lineno", "end_lineno"):
            setattr(node, name, statement.lineno)
        for name in ("col_offset", "end_col_offset"):
            setattr(node, name, statement.col_offset)
    return new
