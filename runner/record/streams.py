"""How a recorder gives output to its blocks, and how it does so with no supervisor."""

import contextlib
import sys
import threading
from collections.abc import Callable
from typing import Any

from runner.attempt.console_log import ConsoleWriter, Owner
from runner.journal.writer import JournalWriter


class Streams:
    """Does nothing, as in a child process, whose output is recorded with its parent's."""

    def switch(self, owner: Owner) -> None:
        """What is written from now on belongs to `owner`."""

    def close(self) -> None:
        """Stop recording output."""

    def abandon(self) -> None:
        """Let go of what a forked child has inherited, and write nothing."""


class CopiedStreams(Streams):
    """Copies what Python code writes. The stream objects stay, so handlers that hold them are heard too."""

    def __init__(self, journal: JournalWriter) -> None:
        self._console: ConsoleWriter | None = ConsoleWriter(journal)
        self._owner = Owner()
        self._lock = threading.RLock()
        self._undo = contextlib.ExitStack()
        self._listen(sys.stdout, 1)
        if sys.stderr is not sys.stdout:
            self._listen(sys.stderr, 2)

    def _listen(self, stream: Any, number: int) -> None:
        if not hasattr(stream, "__dict__"):
            return
        original: Callable[[str], int] = stream.write

        def write(text: str) -> int:
            written = original(text)
            if self._console is not None and isinstance(text, str):
                with self._lock:
                    self._console.write(number, self._owner, text.encode(errors="replace"))
            return written

        def restore() -> None:
            if stream.write is write:
                stream.write = original

        stream.write = write
        self._undo.callback(restore)

    def switch(self, owner: Owner) -> None:
        self._owner = owner

    def close(self) -> None:
        self._undo.close()
        with self._lock:
            console, self._console = self._console, None
            if console is not None:
                console.close()

    def abandon(self) -> None:
        self._console = None
