"""Carries `--set` into workers that `multiprocessing` spawns, which read the script from disk again.

The worker runs this file by its path, before its `sys.path` is ready, so it imports nothing of ours.
"""

import os
import runpy
from types import CodeType
from typing import Any


class _Arrival:
    """Takes effect by being unpickled, which a worker does just before it imports the script."""

    def __init__(self, file: str, text: str) -> None:
        self._script = file, text

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (__file__, {"SCRIPT": self._script}, "__worker__")


def carry(spawn: Any, file: str, text: str) -> None:
    """Have the workers that the module `multiprocessing.spawn` starts run `text` in place of `file`."""
    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**prepare(name), "runner": _Arrival(file, text)}


def _arrive(file: str, text: str) -> None:
    import multiprocessing.spawn

    # Both a script and a module get there, and no public function lies on both ways.
    run = vars(runpy)["_run_code"]

    def run_changed(code: CodeType, *arguments: Any, **keywords: Any) -> Any:
        if os.path.realpath(code.co_filename) == os.path.realpath(file):
            code = compile(text, code.co_filename, "exec", dont_inherit=True)
        return run(code, *arguments, **keywords)

    vars(runpy)["_run_code"] = run_changed
    carry(multiprocessing.spawn, file, text)


if __name__ == "__worker__":
    _arrive(*globals()["SCRIPT"])
