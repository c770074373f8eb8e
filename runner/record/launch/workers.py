"""Carries our hooks and `--set` into workers that `multiprocessing` spawns, which start from nothing.

The worker runs this file by its path, before its `sys.path` is ready, so it imports nothing of ours at the top.
"""

import contextlib
import os
import sys
from types import CodeType
from typing import Any


class _Arrival:
    """Takes effect by being unpickled, which a worker does just before it imports the script."""

    def __init__(self, *call: str) -> None:
        self._call = call

    def __reduce__(self) -> tuple[Any, ...]:
        import runpy  # Only a script that spawns pays for it.

        return runpy.run_path, (__file__, {"CALL": self._call}, "__worker__")


def carry(spawn: Any, task: str, *arguments: str) -> None:
    """Have each worker that the module `multiprocessing.spawn` starts begin with one of the `_TASKS`."""
    prepare = spawn.get_preparation_data

    def prepare_worker(name: str) -> dict[str, Any]:
        data = prepare(name)
        # The fork server, which would import the script unchanged, for all its workers.
        if name == "ignore" and task == "change":
            data.pop("init_main_from_path", None)
        return {**data, f"runner {task}": _Arrival(task, *arguments)}

    spawn.get_preparation_data = prepare_worker


def _change_script(file: str, text: str) -> None:
    """Run `text` in place of `file`, which the worker reads from disk again."""
    import multiprocessing.spawn
    import runpy

    # Both a script and a module get there, and no public function lies on both ways.
    run = vars(runpy)["_run_code"]

    def run_changed(code: CodeType, *arguments: Any, **keywords: Any) -> Any:
        if os.path.realpath(code.co_filename) == os.path.realpath(file):
            code = compile(text, code.co_filename, "exec", dont_inherit=True)
        return run(code, *arguments, **keywords)

    vars(runpy)["_run_code"] = run_changed
    carry(multiprocessing.spawn, "change", file, text)


def _listen(folder: str) -> None:
    """Install the hooks, from the same copy of the package and with nothing of the script's folder in the way."""
    preloaded, path = set(sys.modules), sys.path[:]
    sys.path[:] = [*(each for each in path if each not in ("", folder)), __file__.rsplit(os.sep, 4)[0]]
    try:
        with contextlib.suppress(ImportError):  # A fork server may have loaded a `runner.py` of the user's.
            from runner.record.imports import forget_shadowed
            from runner.record.launch.spawn import install_in_worker

            install_in_worker(folder)
            forget_shadowed(folder, preloaded)
    finally:
        sys.path[:] = path


_TASKS: dict[str, Any] = {"change": _change_script, "listen": _listen}

if __name__ == "__worker__":
    task, *arguments = globals()["CALL"]
    _TASKS[task](*arguments)
