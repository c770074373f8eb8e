"""The namespaces that argparse fills, as the script goes on to leave them."""

import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from typing import Any

from runner.basics.paths import is_library
from runner.record.capture.live_parameters import LiveParameters, Reading
from runner.record.capture.wrapping import Hook, Listener
from runner.record.imports import ImportWatcher
from runner.record.params import plain
from runner.record.recorder import Recorder

_MOST_NAMESPACES = 8
_PROMPT_CHANGES = 3
_OWN_COMMAND_LINES = ("hydra", "unittest", "_pytest", "doctest")


class _Parsed:
    """Namespaces and their defaults, latest last."""

    def __init__(self) -> None:
        self.namespaces: dict[int, tuple[Any, dict[str, Any]]] = {}

    def read(self) -> Reading:
        values: dict[str, Any] = {}
        defaults: dict[str, Any] = {}
        for namespace, own in list(self.namespaces.values()):
            values.update(vars(namespace))
            defaults.update(own)
        return {name: value for name, value in values.items() if not name.startswith("_")}, defaults


class _ArgparseHooks:
    def __init__(self, watched: LiveParameters) -> None:
        self._watched = watched
        self._followed: set[int] = set()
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

    def _follow(self, namespace: Any, defaults: dict[str, Any]) -> None:
        parsed = getattr(self._watched.read, "__self__", None) or _Parsed()
        _, earlier = parsed.namespaces.pop(id(namespace), (None, {}))
        parsed.namespaces[id(namespace)] = namespace, {**earlier, **defaults}
        if len(parsed.namespaces) > _MOST_NAMESPACES:
            del parsed.namespaces[next(iter(parsed.namespaces))]
        self._followed = set(parsed.namespaces)
        self._watched.follow(parsed.read)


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
    hooks = _ArgparseHooks(LiveParameters(recorder, listener, "argparse"))
    listener.listen("argparse", "ArgumentParser.parse_known_args", hooks.on_parse)
    listener.listen("argparse", "ArgumentParser.parse_known_intermixed_args", hooks.on_parse)
    listener.listen("argparse", "ArgumentParser._get_value", hooks.on_convert)
    listener.listen("argparse", "Namespace.__setattr__", hooks.on_set)
