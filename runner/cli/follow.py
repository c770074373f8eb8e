"""Renders a run that has no supervisor, from a process of its own, and keeps its heartbeat."""

import contextlib
import os
import select
import sys
import time
from pathlib import Path

from runner.basics.errors import RunnerError
from runner.journal.events.run import Heartbeat
from runner.journal.folder import RunFolder
from runner.journal.writer import JournalWriter
from runner.masking.masker import Masker
from runner.probes.liveness import HEARTBEAT_SECONDS
from runner.render.live import LiveReport
from runner.render.publish import announcement, publish

_DYING_SECONDS = 0.2
_SUPERVISOR_SECONDS = 60


def follow(path: str, mark: str = "") -> None:
    """A line on stdin means that the run has ended, and its closing that the run's process has died.

    A supervisor that knows how it died removes the file `mark` once it has recorded that.
    """
    folder = RunFolder(Path(path))
    live = LiveReport(folder)
    journal = None
    pause, beat = 1.0, time.monotonic()
    while not select.select([sys.stdin], [], [], min(pause, HEARTBEAT_SECONDS))[0]:
        with contextlib.suppress(OSError):  # The run's own process warns of a full disk.
            if time.monotonic() - beat >= HEARTBEAT_SECONDS:
                journal, beat = journal or JournalWriter(folder, 1, "follower", Masker()), time.monotonic()
                journal.write(Heartbeat())
            pause = live.update()
    if not sys.stdin.readline():
        time.sleep(_DYING_SECONDS)  # A process closes its files before it is gone.
        deadline = time.monotonic() + _SUPERVISOR_SECONDS
        while os.path.exists(mark) and time.monotonic() < deadline:
            time.sleep(_DYING_SECONDS)
    try:
        message = announcement(publish(folder))
    except (OSError, RunnerError) as error:
        message = f"warning: the report could not be written ({error})"
    with contextlib.suppress(BrokenPipeError):
        print(f"runner: {message}", flush=True)
