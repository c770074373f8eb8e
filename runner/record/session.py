"""The runs that this process records to, and how a child process comes to join its parent's."""

import os
import sys
import threading

from runner.ipc.link import VARIABLE, Link
from runner.journal.events.run import Note
from runner.masking.masker import Masker
from runner.record import guard
from runner.record.recorder import Recorder

opened: list[Recorder] = []
"""Calls go to the last. The others are the runs that it is a sub-report of."""

lock = threading.RLock()
_supervised: list[Recorder] = []
_inherited_secrets: list[str] = []


def is_disabled() -> bool:
    return os.environ.get("RUNNER_DISABLED", "") not in ("", "0")


def adopt(recorder: Recorder) -> None:
    """Take on the run that a supervisor started. Its blocks are recorded even if calls are disabled."""
    _supervised.append(recorder)
    if not is_disabled():
        opened.append(recorder)


def push(recorder: Recorder) -> None:
    opened.append(recorder)
    os.environ[VARIABLE] = str(recorder.link)


def pop(recorder: Recorder) -> None:
    opened.remove(recorder)
    if opened:
        os.environ[VARIABLE] = str(opened[-1].link)
    else:
        os.environ.pop(VARIABLE, None)


def joined(*, again: bool = False) -> Recorder | None:
    """The innermost open run, after joining the parent process's if there is one.

    A process joins `again` once it knows its rank, as it may have made calls while it imported the script.
    """
    with lock:
        if again:
            opened.clear()
        if not opened and not is_disabled() and (link := Link.inherited()):
            masker = Masker.for_command(sys.argv[1:])
            masker.learn(_inherited_secrets)
            opened.append(Recorder(link, masker, "child"))
        return opened[-1] if opened else None


def _note(message: str) -> None:
    for recorder in (opened or _supervised)[-1:]:
        recorder.journal.write(Note(message=message))


def _after_fork() -> None:
    global lock
    lock = threading.RLock()  # Another thread may have held it.
    if opened:
        os.environ[VARIABLE] = str(opened[-1].link)
        _inherited_secrets[:] = opened[-1].masker.known
    for recorder in (*_supervised, *opened):
        recorder.abandon()
    opened.clear()
    _supervised.clear()


guard.note = _note
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
