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

    def prepare_worker(name: str) -> dict[str, Any]:
        data = prepare(name)
        if name == "ignore":  # The fork server, which would import the script unchanged, for all its workers.
            data.pop("init_main_from_path", None)
        return {**data, "runner": _Arrival(file, text)}

    spawn.get_preparation_data = prepare_worker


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
