"""Describes the interpreter and the hardware."""

import contextlib
import os
import re
import sys


def describe_machine() -> dict[str, str]:
    kernel = os.uname()
    processor = kernel.machine
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        if model := re.search(r"model name\s*: (.+)", file.read(4096)):
            processor = model[1]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return {
        "Python": sys.version.split()[0],
        "OS": f"{kernel.sysname} {kernel.release} {kernel.machine}",
        "CPU": f"{processor}, {cores} cores",
        "Memory": f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') / 1e9:.1f} GB",
    }
