"""Reaches the GPUs that the script's torch already uses, in ways that the script can't notice.

Nothing here starts CUDA, makes a context on a device that has none, or resets a statistic.
"""

import contextlib
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

_DRIVER = "libcuda.so.1"
_RELAXED_CAPTURE = 2  # CU_STREAM_CAPTURE_MODE_RELAXED


def api() -> Any:
    return sys.modules.get("torch.cuda")


def is_imported() -> bool:
    return "torch.cuda" in sys.modules


def devices() -> list[int]:
    """The numbers of the devices on which this process has a context."""
    is_initialized = getattr(api(), "is_initialized", None)  # Another thread may still be importing it.
    if is_initialized is None or is_initialized() is not True:
        return []
    return list(filter(sys.modules["torch"]._C._cuda_hasPrimaryContext, range(api().device_count())))


@contextlib.contextmanager
def on_device(device: int) -> Iterator[None]:
    """For calls about events, which make a context on the current device if it has none.

    CUDA also abandons a graph that any thread is capturing when an event is asked about, unless the
    thread that asks is in the relaxed mode.
    """
    import ctypes  # torch has imported it.

    driver, mode = _driver(), ctypes.c_int(_RELAXED_CAPTURE)
    with api().device(device):
        is_relaxed = driver and driver.cuThreadExchangeStreamCaptureMode(ctypes.byref(mode)) == 0
        try:
            yield
        finally:
            if is_relaxed:
                driver.cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))


def new_event() -> Any:
    """It is never freed, even at exit. That would call CUDA, which aborts a forked child."""
    import ctypes

    event = api().Event(enable_timing=True)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(event))
    return event


@cache
def _driver() -> Any:
    import ctypes

    try:
        return ctypes.CDLL(_DRIVER)
    except OSError:  # With ROCm, `torch.cuda` stands for AMD's devices.
        return None
