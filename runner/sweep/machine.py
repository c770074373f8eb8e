"""Shares out a machine's cores and GPUs among the trials that run on it at once."""

import contextlib
import os
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_DEVICES = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Machine:
    """What one process may use. Workers with equal machines compete for the same hardware."""

    host: str
    cores: tuple[int, ...]
    gpus: tuple[str, ...]

    @classmethod
    def here(cls) -> "Machine":
        cores = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
        return cls(os.uname().nodename, tuple(sorted(cores)), _gpus())


def _gpus() -> tuple[str, ...]:
    if _DEVICES in os.environ:
        listed = [each.strip() for each in os.environ[_DEVICES].split(",")]
        # CUDA stops reading at the first entry that names no device, and -1 is the usual way to hide all.
        invalid = [not each.startswith(("GPU-", "MIG-")) and not each.isdigit() for each in listed]
        return tuple(listed[: [*invalid, True].index(True)])
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return tuple(map(str, range(sum(line.startswith("GPU ") for line in listing.splitlines()))))


class Shares:
    """Any thread may call it."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._users = Counter(dict.fromkeys(machine.gpus, 0))
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def take(self, among: int, *, alone: bool = False) -> Iterator[dict[str, str] | None]:
        """The environment for one of `among` trials. With `alone`, None while every GPU is in use."""
        with self._lock:
            gpu = min(self._users, key=self._users.__getitem__, default=None)
            refused = alone and gpu is not None and self._users[gpu] > 0
            taken = [] if gpu is None or refused else [gpu]
            self._users.update(taken)
        # What the user set for the sweep holds for each trial, wherever it runs.
        share = os.environ.get(THREAD_VARIABLES[0]) or str(max(1, len(self.machine.cores) // among))
        threads = {name: os.environ.get(name) or share for name in THREAD_VARIABLES}
        try:
            yield None if refused else {**threads, **({_DEVICES: taken[0]} if taken else {})}
        finally:
            with self._lock:
                self._users.subtract(taken)
