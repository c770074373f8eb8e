"""Finds the file that `python -m` would run, without importing anything."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

from runner.basics.errors import RunnerError


def module_file(module: str) -> str:
    spec = _find(module)
    if spec is not None and spec.submodule_search_locations is not None:
        spec = _find(f"{module}.__main__")
        if spec is None:
            raise RunnerError(f"{module} is a package with no __main__.py, so it can't be run")
    if spec is None:
        raise RunnerError(f"no module named {module}")
    # A frozen module names its source in its loader's state.
    file = getattr(spec.loader_state, "filename", None) or spec.origin
    if not file or not file.endswith(".py"):
        raise RunnerError(f"the module {module} has no Python source to run")
    return file


def _find(module: str) -> ModuleSpec | None:
    top, *rest = module.split(".")
    spec = PathFinder.find_spec(top, [os.getcwd(), *sys.path])
    if spec is None or spec.origin is None:
        # An editable install has a finder of its own.
        spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), spec)
    for name in rest:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return spec
