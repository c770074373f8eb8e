"""The namespaces that argparse fills, as the script goes on to leave them."""

import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from runner.basics.paths import is_library
from runner.record.capture.live_parameters import Followed, LiveParameters, Reading
from runner.record.capture.wrapping import Hook, Listener
from runner.record.imports import ImportWatcher
from runner.record.params import plain
from runner.record.recorder import Recorder

_MOST_NAMESPACES = 8
_PROMPT_CHANGES = 3
_OWN_COMMAND_LINES = ("hydra", "unittest", "_pytest", "doctest")


class _ArgparseHooks:
    def __init__(self, watched: LiveParameters, listener: Listener) -> None:
        self._watched = watched
        self._listener = listener
        self._parsed: dict[Followed, dict[str, Any]] = {}  # With their defaults, latest last.
        self._followed: dict[int, Followed] = {}  # Those that are alive, by `id`.
        self._changes: Counter[str] = Counter()
        self._local = threading.local()

    def on_parse(self, parser: Any, *_: Any, **options: Any) -> Hook:
        """A subcommand's parser runs inside its parent's call, and adds its defaults to that one's."""
        is_outermost = not hasattr(self._local, "defaults")
        if is_outermost and not _is_the_scripts():
            return
        defaults = vars(self._local).setdefault("defaults", {})
        try:
            defaults.update((name, plain(self._watched.recorder, value)) for name, value in _defaults(parser))
            result = yield None
        finally:
            if is_outermost:
                del self._local.defaults
        if is_outermost and hasattr(result[0], "__dict__"):
            self._follow(result[0], defaults)

    def on_convert(self, parser: Any, action: Any, text: str) -> Hook:
        """A default that is text goes through `type`, which we must not call: it may open a file."""
        value = yield None
        if text == action.default and action.dest in getattr(self._local, "defaults", ()):
            self._local.defaults[action.dest] = plain(self._watched.recorder, value)

    def on_set(self, namespace: Any, name: str, value: Any) -> Hook:
        """Record a seed drawn after parsing at once: the script may be killed before its block ends."""
        if id(namespace) in self._followed and self._changes[name] < _PROMPT_CHANGES:
            yield None
            if not hasattr(self._local, "defaults"):
                self._changes[name] += 1
                self._watched.update()

    def hear_deaths(self, module: ModuleType) -> None:
        """A namespace may be changed and freed within one block, so it gets a last look as it goes."""
        followed, watched, listener = self._followed, self._watched, self._listener

        def last_look(namespace: Any) -> None:
            if (entry := followed.pop(id(namespace), None)) and watched.read is not None:
                listener.attempt(entry.remember, namespace)

        module.Namespace.__del__ = last_look

    def _follow(self, namespace: Any, defaults: dict[str, Any]) -> None:
        known = next((each for each in self._parsed if each.holder() is namespace), None)
        entry = known or Followed(self._watched, namespace, _public)
        self._parsed[entry] = {**self._parsed.pop(entry, {}), **defaults}
        if getattr(type(namespace), "__del__", None) is sys.modules["argparse"].Namespace.__del__:
            self._followed[id(namespace)] = entry
        if len(self._parsed) > _MOST_NAMESPACES:
            del self._parsed[oldest := next(iter(self._parsed))]
            self._followed.pop(id(oldest.holder()), None)
        self._watched.follow(self._read)

    def _read(self) -> Reading:
        values: dict[str, Any] = {}
        defaults: dict[str, Any] = {}
        for entry, own in list(self._parsed.items()):
            values.update(entry.values())
            defaults.update(own)
        return values, defaults


def _public(namespace: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(namespace).items() if not name.startswith("_")}


def _defaults(parser: Any) -> Iterator[tuple[str, Any]]:
    suppress = sys.modules["argparse"].SUPPRESS
    yield from parser._defaults.items()
    for action in reversed(parser._actions):  # Of two that share a name, the first gives the default.
        is_optional = not action.required or action.nargs == "*"
        if is_optional and action.dest is not suppress and action.default is not suppress:
            yield action.dest, action.default


def _is_the_scripts() -> bool:
    """Not so where a library reads the command line as it is imported, or for options of its own."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if module == "__main__" or not is_library(code.co_filename):
            return True
        if code.co_name == "<module>" or module.partition(".")[0] in _OWN_COMMAND_LINES:
            return False
    return True


def install(recorder: Recorder, watcher: ImportWatcher) -> None:
    listener = Listener("the argparse parameters", watcher)
    hooks = _ArgparseHooks(LiveParameters(recorder, listener, "argparse"), listener)
    listener.when_imported("argparse", hooks.hear_deaths)
    listener.listen("argparse", "ArgumentParser.parse_known_args", hooks.on_parse)
    listener.listen("argparse", "ArgumentParser.parse_known_intermixed_args", hooks.on_parse)
    listener.listen("argparse", "ArgumentParser._get_value", hooks.on_convert)
    listener.listen("argparse", "Namespace.__setattr__", hooks.on_set)
