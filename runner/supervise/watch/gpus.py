"""Follows the memory and load of the GPUs through `nvidia-smi`, once the script has started CUDA.

Nothing here touches CUDA in the script's process, where asking would initialise it.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Sequence

from runner.journal.events.run import Note
from runner.supervise.script import Script
from runner.supervise.watch.pace import Pace

_QUERY = ("--query-gpu=index,uuid,memory.used,utilization.gpu", "--format=csv,noheader,nounits", "--loop=1")
_CUDA_DEVICE = "/dev/nvidia-uvm"


class Gpus:
    """`bytes` has each GPU's latest memory, by its number."""

    def __init__(self, script: Script) -> None:
        self.bytes: dict[str, int] = {}
        self._script = script
        self._program = shutil.which("nvidia-smi")
        self._searches = Pace(pause=2.0, share=0.001)
        self._process: subprocess.Popen[bytes] | None = None
        self._unread = b""
        self._memory: dict[str, int] = {}
        self._loads: dict[str, list[float]] = defaultdict(list)

    def poll(self, pids: Sequence[int]) -> None:
        if self._process is not None and self._process.stdout is not None:
            *lines, self._unread = (self._unread + (self._process.stdout.read() or b"")).split(b"\n")
            for line in lines:
                self._on_line(line.decode(errors="replace"))
            if self._process.poll() is not None:
                message = (
                    f"GPUs are no longer measured: nvidia-smi ended with status {self._process.returncode}."
                )
                self._script.journal.write(Note(message=message))
                self.close()
        elif self._program is not None and self._searches.is_due():
            with self._searches.spending():
                if any(map(uses_cuda, pids)):
                    self._start(self._program)

    def take(self) -> tuple[dict[str, int], dict[str, float]]:
        """The highest memory and the mean load since the last call."""
        memory, loads = self._memory, self._loads
        self._memory, self._loads = {}, defaultdict(list)
        return memory, {number: round(statistics.fmean(each), 1) for number, each in loads.items()}

    def close(self) -> None:
        process, self._process, self._program = self._process, None, None
        if process is not None and process.stdout is not None:
            process.kill()
            process.stdout.close()
            with contextlib.suppress(subprocess.TimeoutExpired):  # A driver that hangs holds on to it.
                process.wait(1)

    def _start(self, program: str) -> None:
        # One process for the whole run, since starting it is most of its cost. If we die, its pipe ends it.
        self._process = subprocess.Popen(
            [program, *_QUERY],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        if self._process.stdout is not None:
            os.set_blocking(self._process.stdout.fileno(), False)

    def _on_line(self, line: str) -> None:
        fields = [field.strip() for field in line.split(",")]
        if len(fields) != 4 or not _is_visible(*fields[:2]):
            return
        number, _, mebibytes, load = fields
        if mebibytes.isdigit():  # A figure that the device doesn't have is "[N/A]".
            self.bytes = {**self.bytes, number: int(mebibytes) * 2**20}
            self._memory[number] = max(self._memory.get(number, 0), self.bytes[number])
        if load.isdigit():
            self._loads[number].append(float(load))


def uses_cuda(pid: int) -> bool:
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if os.readlink(entry.path) == _CUDA_DEVICE:
                    return True
    return False


def _is_visible(number: str, uuid: str) -> bool:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if not visible or visible.startswith("MIG-"):
        return True
    names = [name.strip() for name in visible.split(",")]
    return number in names or any(name.startswith("GPU-") and uuid.startswith(name) for name in names)
