"""Carries the script's output to where ours goes, untouched, and into `console.log`.

The script gets a terminal where we have one and a pipe where we don't. Its two streams share one channel
exactly when ours go to the same place, which keeps their order.
"""

import contextlib
import fcntl
import os
import select
import sys
import termios
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from runner.journal.console import ConsoleWriter, Owner
from runner.journal.markers import MarkerSplitter
from runner.journal.writer import JournalWriter

_READ_BYTES = 2**18
_LINGER_SECONDS = 1.0
_BATCH_SECONDS = 0.002


@dataclass(eq=False)
class Channel:
    """The script writes to `writing`, we read `reading`, and pass it on to our descriptor `target`."""

    target: int
    reading: int
    writing: int
    splitter: MarkerSplitter
    is_terminal: bool
    owner: Owner = field(default_factory=Owner)
    is_heard: bool = True


class Console:
    """`last_output` is the monotonic time at which the script last wrote anything."""

    def __init__(self, journal: JournalWriter, tag: str, on_error: Callable[[Exception], None]) -> None:
        self._writer: ConsoleWriter | None = ConsoleWriter(journal)
        self._on_error = on_error
        self._channels = [_open(target, tag) for target in ((1,) if os.path.sameopenfile(1, 2) else (1, 2))]
        self.stdout, self.stderr = self._channels[0].writing, self._channels[-1].writing
        self.last_output = time.monotonic()
        self.ends_mid_line = False
        self._wake, self._waker = os.pipe()
        self._thread = threading.Thread(target=self._pump, name="console", daemon=True)
        self.resize()

    def start(self) -> None:
        for channel in self._channels:
            os.close(channel.writing)
        self._thread.start()

    def resize(self) -> bool:
        """Give our terminal's size to the script's, and say whether there is one."""
        terminals = [channel for channel in self._channels if channel.is_terminal]
        for channel in terminals:
            with contextlib.suppress(termios.error):
                termios.tcsetwinsize(channel.reading, termios.tcgetwinsize(channel.target))
        return bool(terminals)

    def finish(self) -> bool:
        """Pass on what is left at the script's end. Return whether another process held a stream open."""
        os.write(self._waker, b".")
        self._thread.join()
        held = bool(self._channels)
        for channel in list(self._channels):
            self._close(channel)
        if self._writer is not None:
            self._writer.close()
        return held

    def _pump(self) -> None:
        deadline = None
        while self._channels:
            waiting = {channel.reading: channel for channel in self._channels}
            timeout = None if deadline is None else max(0.0, deadline - time.monotonic())
            ready, _, _ = select.select(
                [*waiting, *([self._wake] if deadline is None else [])], [], [], timeout
            )
            sizes = [self._carry(waiting[each]) for each in ready if each in waiting]
            if self._wake in ready:
                for channel in list(
                    self._channels
                ):  # However slow our reader, the script's own output is whole.
                    self._drain(channel)
                deadline = time.monotonic() + _LINGER_SECONDS
            elif deadline is not None and time.monotonic() >= deadline:
                return
            elif sizes and max(sizes) < 1024:
                time.sleep(_BATCH_SECONDS)  # Waking for each line of a talkative script would cost a core.

    def _drain(self, channel: Channel) -> None:
        """Read as much as a channel can have held."""
        total = 0
        while total < 2**20 and channel in self._channels and select.select([channel.reading], [], [], 0)[0]:
            total += self._carry(channel)

    def _carry(self, channel: Channel) -> int:
        data = b""
        with contextlib.suppress(OSError):  # A terminal reports its end as an error.
            data = os.read(channel.reading, _READ_BYTES)
        if not data:
            self._close(channel)
            return 0
        for piece in channel.splitter.split(data):
            if isinstance(piece, bytes):
                self._output(channel, piece)
            else:
                channel.owner = Owner(*piece)
        if not channel.is_heard and not channel.is_terminal:
            self._close(channel)  # So the script meets the broken pipe, as it would without us.
        return len(data)

    def _output(self, channel: Channel, data: bytes) -> None:
        self.last_output = time.monotonic()
        if not data:
            return
        if self._writer is not None:
            try:
                self._writer.write(channel.target, channel.owner, data)
            except Exception as error:  # noqa: BLE001  Whatever becomes of recording, output goes on.
                self._writer = None
                self._on_error(error)
        if channel is self._channels[-1]:
            self.ends_mid_line = not data.endswith(b"\n")
        while data and channel.is_heard:
            try:
                data = data[os.write(channel.target, data) :]
            except BlockingIOError:
                select.select([], [channel.target], [])
            except BrokenPipeError:
                channel.is_heard = False
            except OSError:  # A full disk or a terminal that has hung up: the script goes on.
                return

    def _close(self, channel: Channel) -> None:
        self._output(channel, channel.splitter.held)
        self._channels = [each for each in self._channels if each is not channel]
        os.close(channel.reading)


def _open(target: int, tag: str) -> Channel:
    if os.isatty(target):
        reading, writing = os.openpty()
        modes = termios.tcgetattr(target)
        modes[1] &= ~termios.OPOST  # The real terminal turns LF into CR LF, and should do so once.
        termios.tcsetattr(writing, termios.TCSANOW, modes)
    else:
        reading, writing = os.pipe()
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 2**20)
    return Channel(target, reading, writing, MarkerSplitter(tag), os.isatty(target))
