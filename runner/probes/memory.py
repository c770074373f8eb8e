"""A process's resident memory, without psutil, whose import a short script would wait for."""

import os
import re

_SIZES = re.compile(rb"VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+) kB")


def residence(pid: int | str = "self") -> tuple[int, int]:
    """Its bytes now and at most, or zeros where `/proc` doesn't tell.

    Unlike the record that `getrusage` gives, this one is not inherited from a larger parent.
    """
    try:  # Without `open`, which takes as long as the kernel's part.
        file = os.open(f"/proc/{pid}/status", os.O_RDONLY)
        try:
            sizes = _SIZES.search(os.read(file, 16384))
        finally:
            os.close(file)
    except OSError:
        return 0, 0
    return (1024 * int(sizes[2]), 1024 * int(sizes[1])) if sizes else (0, 0)
