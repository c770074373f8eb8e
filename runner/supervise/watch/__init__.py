"""Watches the running script from outside: its resources, its running line, and its threads when asked.

In a script's first moments only its memory is read, so a short one costs no more and is never waited for.
"""

import threading
import time

from runner.journal.events.run import End, Heartbeat
from runner.journal.liveness import HEARTBEAT_SECONDS
from runner.supervise.script import Script
from runner.supervise.watch.cgroup import KillWatch
from runner.supervise.watch.gauges import Gauges

_TICK_SECONDS = 0.05
_QUIET_SECONDS = 0.3
_WATCHDOG_SECONDS = 0.25


class Watch:
    """`stall` and `timeout` are in seconds. Each job has a thread, so a slow dump delays no heartbeat."""

    def __init__(self, script: Script, stall: float, timeout: float | None) -> None:
        self._script = script
        self._limits = stall, timeout
        self._done = threading.Event()
        self._kills = KillWatch()
        self._gauges = Gauges(script, self._kills, _QUIET_SECONDS)
        self._threads = [
            threading.Thread(target=job, name=job.__name__.lstrip("_"), daemon=True)
            for job in (self._measure, self._sample, self._guard)
        ]
        for thread in self._threads:
            thread.start()

    def finish(self, end: End) -> End:
        """Called once the script has ended. May add what it knows to the ending."""
        self._done.set()
        for thread in self._threads:
            thread.join()
        return self._kills.explain(end, self._script.journal)

    def _measure(self) -> None:
        beat = time.monotonic()
        while not self._done.wait(_TICK_SECONDS):
            if time.monotonic() - beat >= HEARTBEAT_SECONDS:
                beat = time.monotonic()
                self._script.journal.write(Heartbeat())
            with self._script.guarded("measuring memory and CPU"):
                self._gauges.tick()
        with self._script.guarded("measuring memory and CPU"):
            self._gauges.finish()

    def _sample(self) -> None:
        if not self._done.wait(_QUIET_SECONDS):
            with self._script.guarded("sampling the running line"):
                from runner.supervise.watch.sampler import Sampler

                Sampler(self._script, self._done).run()

    def _guard(self) -> None:
        if not self._done.wait(_QUIET_SECONDS):
            from runner.supervise.watch.watchdog import Watchdog

            watchdog = Watchdog(self._script, self._done, self._gauges, *self._limits)
            while not self._done.is_set():
                with self._script.guarded("the watchdog"):
                    watchdog.tick()
                self._done.wait(_WATCHDOG_SECONDS)
