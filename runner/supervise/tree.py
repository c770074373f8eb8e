"""Finds and ends the processes of a run. The witness loads this file too, so it imports nothing of ours."""

import contextlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    import psutil


def members(root: int | None, link: str) -> "list[psutil.Process]":
    """The script's process with its descendants, and the orphans that it left as ranks or in our group.

    An orphan is known by the run's link in its environment, which nothing outside the run has.
    """
    import psutil

    found = []
    with contextlib.suppress(psutil.Error):
        if root is not None:
            script = psutil.Process(root)
            found += [script, *script.children(recursive=True)]
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            environment = {} if process in found else process.environ()
            is_near = "TORCHELASTIC_RUN_ID" in environment or os.getpgid(process.pid) == os.getpgrp()
            if is_near and environment.get("RUNNER_RUN") == link:
                found += [process, *process.children(recursive=True)]
    return found


def kill(root: int | None, link: str, known: "Iterable[psutil.Process]" = ()) -> None:
    import psutil

    for process in (*members(root, link), *known):
        with contextlib.suppress(psutil.Error):
            process.kill()
