"""Which run the calls of each thread and asyncio task go to.

A thread or task records to the innermost run that it opened itself, and otherwise wherever its starter does.
"""

import contextvars
import os
import sys
import threading
import weakref

from runner.record.recorder import Recorder


class Scope:
    """The runs that one thread or task has open. `run` is kept up to date, so that a call needn't search."""

    def __init__(self, owner: object, starter: "Scope | None") -> None:
        self.owner = weakref.ref(owner)
        self.starter = starter
        self.opened: list[Recorder] = []
        self.run: Recorder | None = starter.run if starter else None

    def innermost(self) -> Recorder | None:
        scope: Scope | None = self
        while scope is not None and not scope.opened:
            scope = scope.starter
        return scope.opened[-1] if scope else None


main = Scope(threading.main_thread(), None)
"""The main thread's, which begins with the run of the whole process."""

_UNKNOWN = Scope(main, None)
active = contextvars.ContextVar("runner", default=_UNKNOWN)
of_threads: weakref.WeakKeyDictionary[threading.Thread, Scope] = weakref.WeakKeyDictionary()
"""A task inherits `active` from its starter. A thread doesn't, and looks here at its first call."""

_all = weakref.WeakSet([main])
_lock = threading.RLock()


def here() -> Scope:
    scope = active.get()
    if scope is _UNKNOWN:
        active.set(scope := of_threads.get(threading.current_thread(), main) if of_threads else main)
    return scope


def own() -> Scope:
    """The scope of this very thread or task, which until now may have used its starter's."""
    scope, owner = here(), _task() or threading.current_thread()
    if scope.owner() is not owner:
        while scope.starter and scope.owner() is None and not scope.opened:
            scope = scope.starter  # Or a timer that starts the next one would build an endless chain.
        with _lock:
            _all.add(scope := Scope(owner, scope))
        active.set(scope)
    return scope


def add(scope: Scope, recorder: Recorder) -> None:
    with _lock:
        scope.opened.append(recorder)
        _update()


def remove(*recorders: Recorder) -> None:
    with _lock:
        for scope in _all:
            scope.opened = [each for each in scope.opened if each not in recorders]
        _update()


def all_runs() -> list[Recorder]:
    with _lock:
        return [recorder for scope in _all for recorder in scope.opened]


def _update() -> None:
    for scope in _all:
        scope.run = scope.innermost()


def _task() -> object:
    try:
        return sys.modules["asyncio"].current_task()
    except (KeyError, AttributeError, RuntimeError):
        return None


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()  # Another thread may have held it.
    main.owner = weakref.ref(threading.current_thread())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
