"""Keeps a repeated job within a share of one core, however large the run or the machine."""

import contextlib
import time
from collections.abc import Iterator

# A job may save up its share of this long a time, so that one slow call doesn't leave a gap.
_CREDIT_SECONDS = 5.0


class Pace:
    """A job is due after `pause` seconds, or later if it would otherwise use more than `share` of a core."""

    def __init__(self, *, pause: float, share: float) -> None:
        self._pause = pause
        self._share = share
        self._next = 0.0
        self._paid_until = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        before = time.thread_time()
        try:
            yield
        finally:
            now = time.monotonic()
            cost = (time.thread_time() - before) / self._share
            self._paid_until = max(self._paid_until, now - _CREDIT_SECONDS) + cost
            self._next = max(now + self._pause, self._paid_until)
