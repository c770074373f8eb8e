"""Watches the script's imports, and changes none of them."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from runner.basics.paths import PACKAGE
from runner.record.guard import guarded


class ImportWatcher:
    """A finder for `sys.meta_path`. `on_search` callbacks get each name and path that is searched."""

    def __init__(self) -> None:
        self.on_search: list[Callable[[str, Sequence[str] | None], None]] = []
        self._waiting: dict[str, list[Callable[[ModuleType], None]]] = {}

    def when_imported(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        """Call back, guarded, once the module has run and before its importer gets it."""
        self._waiting.setdefault(name, []).append(callback)
        if name in sys.modules:
            self._announce(name)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        for callback in self.on_search:
            with guarded("an import"):
                callback(name, path)
        if name not in self._waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and hasattr(spec.loader, "__dict__") and not isinstance(spec.loader, type):
            self._follow(name, spec.loader)
        return spec

    def _follow(self, name: str, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            vars(loader).pop("exec_module", None)
            execute(module)
            self._announce(name)

        loader.exec_module = exec_module

    def _announce(self, name: str) -> None:
        if name in sys.modules:
            for callback in self._waiting.pop(name, ()):
                with guarded(f"what {name} does"):
                    callback(sys.modules[name])


def forget_shadowed(folder: str, preloaded: set[str]) -> None:
    """Let a script in this folder import its own `json.py` or `runner.py`. Our modules keep the ones they have."""
    if sys.flags.safe_path:
        return
    for name in {name.partition(".")[0] for name in sys.modules} - preloaded - set(sys.builtin_module_names):
        own = os.path.join(folder, name)
        files = (f"{own}.py", os.path.join(own, "__init__.py"))
        if any(os.path.isfile(file) and not os.path.realpath(file).startswith(PACKAGE) for file in files):
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]
