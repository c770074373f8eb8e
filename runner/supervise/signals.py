"""Gets each signal to the script exactly once.

The script shares our process group, so a signal to the group, such as Ctrl-C, reaches it directly. One sent
to us alone must be passed on. The two look the same from here, so a witness in the group tells them apart.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.ipc.link import Link

PASSED_ON = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
    signal.SIGALRM,
)
_WITNESS_SECONDS = 0.1
_REMEMBERED_SECONDS = 2.0


class Signals:
    """`received` lists the signals that were meant for the script, in order. Use it in the main thread."""

    def __init__(self, command: Sequence[str]) -> None:
        self.received: list[int] = []
        # One that is ignored, as under `nohup`, stays so for the script to inherit.
        self._numbers = [number for number in PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        self._pending: list[tuple[int, float]] = []
        self._witnessed: list[tuple[int, float]] = []
        self._ready_at: float | None = None
        self._wake, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        self._handlers = {
            number: signal.signal(number, lambda number, frame: None)
            for number in (*self._numbers, signal.SIGCHLD, signal.SIGWINCH)
        }
        # It is born with the signals blocked, and has the script's words on its command line, so that
        # `pkill -f train.py` finds it whenever that finds the script.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._numbers)
        file, numbers = Path(__file__).with_name("witness.py"), ",".join(str(int(n)) for n in self._numbers)
        self._witness = subprocess.Popen(
            [sys.executable, "-P", "-S", file, numbers, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._sources = [self._wake, *([self._witness.stdout.fileno()] if self._witness.stdout else [])]

    def guard(self, pid: int, link: Link) -> None:
        """Have the witness end the script if we die."""
        self._tell(f"{pid}\n{link}\n{link.scratch}\n")

    def wake(self) -> None:
        """End a `wait` early. Any thread may call this."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._waker, b"\0")

    def wait(self, timeout: float) -> Iterator[int]:
        """Sleep until something happens, then give the signals that are due to be passed on."""
        ready, _, _ = select.select(self._sources, [], [], min(timeout, 0.02) if self._pending else timeout)
        now = time.monotonic()
        for source in ready:
            numbers = os.read(source, 512)
            if source != self._wake:
                self._hear_witness(source, numbers, now)
                continue
            if signal.SIGWINCH in numbers:
                yield signal.SIGWINCH
            self._pending += [(number, now) for number in numbers if number in self._numbers]
            self.received += [number for number in numbers if number in self._numbers]
        self._witnessed = [each for each in self._witnessed if now - each[1] < _REMEMBERED_SECONDS]
        for number, at in list(self._pending):
            seen = next((each for each in self._witnessed if each[0] == number), None)
            if seen is not None:
                self._witnessed.remove(seen)
            elif self._ready_at is not None and now - max(at, self._ready_at) >= _WITNESS_SECONDS:
                yield number
            else:
                continue
            self._pending.remove((number, at))

    def dismiss_witness(self) -> None:
        self._tell("done\n")
        self._witness.communicate()

    def restore(self) -> None:
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _hear_witness(self, source: int, numbers: bytes, now: float) -> None:
        self._ready_at = self._ready_at or now
        self._witnessed += [(number, now) for number in numbers if number]
        if not numbers:
            self._sources.remove(source)

    def _tell(self, text: str) -> None:
        with contextlib.suppress(OSError):
            if self._witness.stdin:
                self._witness.stdin.write(os.fsencode(text))
