"""What a notebook's cells expect of a kernel: `display`, `!command`, `%time`, `await` and fresh figures."""

import ast
import builtins
import contextlib
import importlib
import inspect
import linecache
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from runner.record.automatic_blocks import Marks
from runner.record.imports import ImportWatcher
from runner.script.marks import bind

_EXPANSION = re.compile(r"\{\{|\}\}|\$\$|\{(?P<expression>[^{}]+)\}|\$(?P<name>[A-Za-z_]\w*)")


def _keep_output(wait: bool = False) -> None:
    """A report keeps what a notebook would clear."""


@contextlib.contextmanager
def timed() -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"CPU time: {time.process_time() - cpu:.3f} s, wall time: {time.perf_counter() - wall:.3f} s")


def shell(command: str, capture: bool) -> list[str] | None:
    """As in IPython, `{expression}` and `$name` are filled in, and a command that fails stops nothing."""
    caller = sys._getframe(1)
    variables = {**caller.f_globals, **caller.f_locals}

    def expand(match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return match[0][0]
        if match["name"] and (match["name"] not in variables or _is_quoted(command, match.start())):
            return match[0]
        return str(eval(match[match.lastgroup], variables))

    with contextlib.suppress(Exception):  # Then the braces were the shell's, as in `awk '{print $1}'`.
        command = _EXPANSION.sub(expand, command)
    arguments = [os.environ.get("SHELL") or "/bin/sh", "-c", command]
    with contextlib.suppress(AttributeError, OSError, ValueError):  # The notebook may have closed it.
        sys.stdout.flush()
    if not capture:
        subprocess.run(arguments, check=False)
        return None
    finished = subprocess.run(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
    )
    return finished.stdout.splitlines()


def _is_quoted(command: str, position: int) -> bool:
    return command.count("'", 0, position) % 2 == 1


class Kernel(Marks):
    """The markers of a notebook, which also stand for its magics."""

    shell = staticmethod(shell)
    timed = staticmethod(timed)

    def run(self, namespace: dict[str, Any], watcher: ImportWatcher) -> None:
        # As in Jupyter. With a `__file__`, spawned workers would run the notebook's JSON as Python.
        del namespace["__file__"]
        namespace["__loader__"] = None
        vars(builtins)["display"] = self._display_all
        watcher.when_imported("IPython.display", self._replace_display)
        keys = list(self._script.parents)
        compiled, loop = self._compiled(keys), None
        self.repeat_warnings()
        for index, code in enumerate(compiled):
            if index < len(keys):  # With `--no-split` there is only one.
                self.enter(keys[index])
            result = eval(bind(code, self), namespace)
            if code.co_flags & inspect.CO_COROUTINE:
                loop = loop or importlib.import_module("asyncio").new_event_loop()
                loop.run_until_complete(result)
            # Jupyter starts each cell with no figure, and notebooks rely on it.
            if close := getattr(sys.modules.get("matplotlib.pyplot"), "close", None):
                close("all")

    def _compiled(self, keys: list[str]) -> list[CodeType]:
        compiled = []
        for index, (file, source, code) in enumerate(self._script.cells or ()):
            # For tracebacks, warnings and `inspect`. With no time, `linecache` never drops it.
            linecache.cache[file] = (len(source), None, [f"{line}\n" for line in source.split("\n")], file)
            if isinstance(code, str):  # Fail now, and not after the hours that earlier cells may take.
                self.enter(keys[min(index, len(keys) - 1)])
                code = compile(code, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            compiled.append(code)
        return compiled

    def _display_all(self, *values: object, display_id: object = None, **options: object) -> object:
        for value in values:
            self.display(value)
        return SimpleNamespace(display=self._display_all, update=self._display_all) if display_id else None

    def _replace_display(self, module: ModuleType) -> None:
        """Without a kernel IPython's own would print a `repr`, and terminal codes that wipe the output."""
        show = self._display_all
        vars(module).update(display=show, update_display=show, clear_output=_keep_output)

    def __reduce__(self) -> tuple[Any, ...]:
        kind, arguments, idle = super().__reduce__()
        return kind, arguments, {**idle, "shell": shell, "timed": timed}
