"""Appends one process's events to its journal file.

An event is one `write` of one line to a file opened for appending, so it needs no lock, can't be torn by
another thread, and survives the death of the process as soon as the call returns.
"""

import os
import sys
from collections.abc import Callable

from runner.basics.version import FORMAT
from runner.journal.codec import encode
from runner.journal.events.base import Event, Header
from runner.journal.folder import RunFolder
from runner.masking.masker import Masker

if sys.platform != "win32":
    import fcntl

APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0)
_HIGH_DESCRIPTOR = 768


def set_aside(descriptor: int) -> int:
    """Move it to a high number. If the script closes it, its own next file won't get that, and our writes."""
    try:
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
    except OSError:  # The limit on open files is lower.
        return descriptor
    os.close(descriptor)
    return moved


class JournalWriter:
    """Raises only if the file can't be made. Later trouble goes to `on_error`, and writing is tried again."""

    def __init__(
        self, folder: RunFolder, attempt: int, role: str, masker: Masker, rank: tuple[int, int] | None = None
    ) -> None:
        self.folder = folder
        self.attempt = attempt
        self.masker = masker
        self.on_error: Callable[[OSError], None] = lambda error: None
        self.incomplete = False
        self.path = folder.new_journal_file(attempt, role)
        self._torn = False
        self._descriptor = set_aside(os.open(self.path, APPEND, 0o666))
        number, local = rank or (None, 0)
        self.write(
            Header(
                format=FORMAT, attempt=attempt, role=role, pid=os.getpid(), rank=number, secondary=local > 0
            )
        )

    def write(self, event: Event) -> None:
        self.write_line(encode(event, self.masker.text))

    def write_line(self, line: bytes) -> None:
        if self._torn:
            line = b"\n" + line
        try:
            written = os.write(self._descriptor, line)
            self._torn = written < len(line)
            if self._torn:
                os.write(self._descriptor, b"\n")  # A short write gives no reason, but the next one does.
        except OSError as error:
            if self._descriptor >= 0:  # An event after the end is no fault of the disk's.
                self.fail(error)

    def fail(self, error: OSError) -> None:
        """Take note that something of this run could not be stored."""
        if not self.incomplete:
            self.incomplete = True
            self.on_error(error)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        os.close(descriptor)
