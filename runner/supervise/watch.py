"""Watches the running script from outside."""

import contextlib
import os
import threading
import time

from runner.journal.events.blocks import Peak
from runner.journal.events.run import End, Heartbeat
from runner.journal.liveness import HEARTBEAT_SECONDS
from runner.supervise.script import Script

_TICK_SECONDS = 0.05
_NOTABLE_BYTES = 8_000_000


class Watch:
    """`stall` and `timeout` are in seconds."""

    def __init__(self, script: Script, stall: float, timeout: float | None) -> None:
        self._script = script
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def finish(self, end: End) -> End:
        """Called once the script has ended. May add what it knows to the ending."""
        self._done.set()
        self._thread.join()
        return end

    def _run(self) -> None:
        beat = time.monotonic()
        peak = None
        last = 0
        while not self._done.wait(_TICK_SECONDS):
            resident = 0
            with contextlib.suppress(OSError), open(f"/proc/{self._script.pid}/statm", "rb") as file:
                resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            if resident > (peak.bytes if peak else last + _NOTABLE_BYTES):
                peak = Peak(bytes=resident)
            elif peak is not None:
                self._script.journal.write(peak)
                peak, last = None, resident
            last = min(last, resident)
            if time.monotonic() - beat >= HEARTBEAT_SECONDS:
                beat = time.monotonic()
                self._script.journal.write(Heartbeat())
