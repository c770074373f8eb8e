"""Writes to our own stdout or stderr from a thread, so that a reader who stops reading holds up no other."""

import os
import select
import signal
import threading

from runner.ipc.held_signals import holding


class Outlet:
    """Any thread may call it. `is_heard` turns false once the reader has gone for good."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.is_heard = True
        self.backlog = bytearray()
        self._changed = threading.Condition()
        with holding(signal.valid_signals()):  # The main thread must know of each as soon as it has come.
            threading.Thread(target=self._work, name="outlet", daemon=True).start()

    def write(self, data: bytes) -> None:
        with self._changed:
            self.backlog += data
            self._changed.notify_all()

    def wait(self, seconds: float) -> bool:
        """Whether all has been written by then."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.backlog, seconds)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.backlog)
                data = bytes(self.backlog)
            self._send(data)
            with self._changed:
                del self.backlog[: len(data)]
                self._changed.notify_all()

    def _send(self, data: bytes) -> None:
        while data and self.is_heard:
            try:
                data = data[os.write(self.descriptor, data) :]
            except BlockingIOError:
                select.select([], [self.descriptor], [])
            except BrokenPipeError:
                self.is_heard = False
            except OSError:  # A full disk or a terminal that has hung up: the script goes on.
                return
