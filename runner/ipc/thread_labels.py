"""The names and daemon flags of the script's threads, which can't be read from outside its process.

Each thread writes its own into a slot of one scratch file as it starts, so the file stays small however many
threads come and go, and reading it needs nothing of a process that hangs.
"""

import contextlib
import os
import struct
import threading
from typing import NamedTuple

from runner.ipc.link import Link

_SLOT = struct.Struct("<Q?55s")
_SLOTS = 2**16


class Label(NamedTuple):
    name: str
    daemon: bool


def label_threads(link: Link) -> None:
    """Have each new thread of this process and of its forks leave its label."""
    # The one private step of a thread's start that returns at once, and so leaves no frame in its stack.
    set_native_id = getattr(threading.Thread, "_set_native_id", None)
    if set_native_id is None:
        return

    def begin(thread: threading.Thread) -> None:
        set_native_id(thread)
        number = thread.native_id or 0
        with contextlib.suppress(OSError):
            # Opened each time, since a script may close descriptors that it doesn't know.
            descriptor = os.open(_file(link), os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                slot = _SLOT.pack(number, thread.daemon, thread.name.encode(errors="replace"))
                os.pwrite(descriptor, slot, _offset(number))
            finally:
                os.close(descriptor)

    threading.Thread._set_native_id = begin  # type: ignore[attr-defined]


def read_label(link: Link, thread_id: int) -> Label | None:
    with contextlib.suppress(OSError, struct.error), open(_file(link), "rb") as file:
        number, daemon, name = _SLOT.unpack(os.pread(file.fileno(), _SLOT.size, _offset(thread_id)))
        if number == thread_id:
            return Label(name.rstrip(b"\0").decode(errors="ignore"), daemon)
    return None


def _file(link: Link) -> str:
    return f"{link.scratch}/threads"


def _offset(thread_id: int) -> int:
    return thread_id % _SLOTS * _SLOT.size
