"""Stands in for `torch.cuda`: devices with a queue and a clock, which punish what a real one would."""

import contextlib
import sys
import time
from types import SimpleNamespace


class Cuda:
    """`now` is the CPU's clock, which only `sleep` moves unless the stand-in is `live`."""

    def __init__(self, *, live=False):
        self.live, self.slept, self.events = live, 0.0, 0
        self.current = 0
        self.free_at = {}  # By each device that has a context.
        self.peaks = {}
        self.capturing = False
        self.error = None

    def install(self, set_item=dict.__setitem__):
        internals = SimpleNamespace(_cuda_hasPrimaryContext=self.free_at.__contains__)
        set_item(sys.modules, "torch", SimpleNamespace(_C=internals))
        set_item(sys.modules, "torch.cuda", self)
        return self

    def now(self):
        return time.monotonic() if self.live else self.slept

    def sleep(self, seconds):
        self.slept += seconds

    def launch(self, seconds, device=0, megabytes=0):
        self.free_at[device] = max(self.free_at.get(device, 0), self.now()) + seconds
        self.peaks[device] = max(self.peaks.get(device, 0), megabytes * 10**6)

    def call(self):
        assert self.current in self.free_at, "this would make a context"
        assert not self.capturing, "this would spoil the graph"
        if self.error:
            raise RuntimeError(self.error)

    def is_initialized(self):
        return bool(self.free_at)

    def device_count(self):
        assert self.is_initialized(), "this would start CUDA"
        return 4

    @contextlib.contextmanager
    def device(self, number):
        assert number in self.free_at, "this would make a context"
        before, self.current = self.current, number
        try:
            yield
        finally:
            self.current = before

    def is_current_stream_capturing(self):
        return self.capturing

    def memory_stats_as_nested_dict(self, device):
        return {"allocated_bytes": {"all": {"peak": self.peaks[device]}}}

    def get_device_properties(self, device):
        return SimpleNamespace(uuid=f"uuid-{device}")

    def Event(self, enable_timing):
        self.events += 1
        return _Event(self)


class _Event:
    def __init__(self, cuda):
        self._cuda, self._device = cuda, cuda.current

    def record(self):
        self._cuda.call()
        assert self._device == self._cuda.current
        self.at = max(self._cuda.free_at[self._device], self._cuda.now())

    def query(self):
        self._cuda.call()
        return self.at <= self._cuda.now()

    def elapsed_time(self, end):
        assert self.query()
        assert end.query()
        return 1000 * (end.at - self.at)
