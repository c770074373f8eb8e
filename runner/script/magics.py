"""Turns the IPython magics that we support into Python, line for line, and refuses the others."""

import ast
import re
import tokenize
from dataclasses import dataclass

from runner.basics.errors import RunnerError
from runner.script import marks

_MAGIC = re.compile(r"(?P<indent>\s*)(?P<target>[\w.,\[\]() ]+=\s*)?(?P<sign>%%?|!!?)(?P<rest>.*)")
_HELP = re.compile(r"\s*(\?\??[\w.*]+|[\w.*]+\?\??)\s*")
_HARMLESS = re.compile(r"%(matplotlib|autoreload)( .*)?|%(re)?load_ext +autoreload *(#.*)?")
_SUPPORTED = "%matplotlib, %load_ext autoreload, %autoreload, %time, %%time and !command"


@dataclass(frozen=True)
class Translation:
    """`timed_lines` begin a statement under `%time`, and `is_timed` is for `%%time`."""

    python: str
    timed_lines: frozenset[int]
    is_timed: bool

    def add_timers(self, tree: ast.Module) -> None:
        for node in list(ast.walk(tree)) if self.timed_lines else ():
            for field in ("body", "orelse", "finalbody"):
                if isinstance(body := getattr(node, field, None), list):
                    for line in self.timed_lines:
                        if found := [index for index, each in enumerate(body) if each.lineno == line]:
                            stretch = slice(found[0], found[-1] + 1)
                            is_inner = getattr(node, "lineno", 0) == line  # As in `%time for x in y: f()`.
                            body[stretch] = body[stretch] if is_inner else [marks.timed(body[stretch])]
        if self.is_timed and tree.body:
            tree.body = [marks.timed(tree.body)]


def is_magic(line: str) -> bool:
    """Whether a line is one, given that it begins a statement."""
    return bool(_MAGIC.match(line) or _HELP.fullmatch(line))


def translate(text: str, place: str) -> Translation:
    """`place` names the cell in a refusal."""
    lines = text.split("\n")
    timed_lines, is_timed, start = set(), False, 0
    for index in range(len(lines)):
        if not is_magic(lines[index]) or not _is_complete(lines[start:index]):
            continue
        start = index + 1
        while lines[index].endswith("\\") and start < len(lines):
            lines[index], lines[start] = lines[index][:-1] + " " + lines[start].strip(), ""
            start += 1
        line = lines[index]
        magic = _MAGIC.match(line)
        command = (magic["sign"] + magic["rest"] if magic else line).strip()
        head = magic["indent"] + (magic["target"] or "") if magic else ""
        name, _, argument = command.partition(" ")
        if name == "%%time" and not argument and not head:
            lines[index], is_timed = "", True
        elif name == "%time":
            lines[index] = head + (argument.strip() or "pass")
            timed_lines.add(index + 1)
        elif _HARMLESS.fullmatch(command):
            lines[index] = head + ("None" if magic and magic["target"] else "pass")
        elif magic and name.startswith("!"):
            lines[index] = head + marks.shell(magic["rest"], bool(magic["target"]) or magic["sign"] == "!!")
        else:
            shown = f"{name} {argument}" if name.endswith("load_ext") else name
            raise RunnerError(f"{place} uses {shown:.60}, which needs IPython: only {_SUPPORTED} can be run")
    return Translation("\n".join(lines), frozenset(timed_lines), is_timed)


def _is_complete(lines: list[str]) -> bool:
    """Whether these lines leave no string, bracket or backslash open."""
    flush_left = (line.lstrip() + "\n" for line in lines)
    try:
        for _ in tokenize.generate_tokens(lambda: next(flush_left, "")):
            pass
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
