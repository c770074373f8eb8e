"""A process's resident memory, without psutil, whose import a short script would wait for."""

import contextlib
import re

_SIZES = re.compile(rb"VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+) kB")


def residence(pid: int | str = "self") -> tuple[int, int]:
    """Its bytes now and at most, or zeros where `/proc` doesn't tell.

    Unlike the record that `getrusage` gives, this one is not inherited from a larger parent.
    """
    with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb", buffering=0) as file:
        if sizes := _SIZES.search(file.read(16384)):
            return 1024 * int(sizes[2]), 1024 * int(sizes[1])
    return 0, 0
