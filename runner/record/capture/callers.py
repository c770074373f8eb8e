"""Tells on whose behalf a library's function was called."""

import enum
import sys
import traceback

from runner.basics.paths import is_library, is_ours


class Caller(enum.IntEnum):
    NOT_THE_SCRIPT = 0
    """A library did it for itself, as while it was imported."""
    THROUGH_A_LIBRARY = 1
    THE_SCRIPT = 2


def caller_of(*packages: str, apart: tuple[str, ...] = ()) -> Caller:
    """For a hook of these packages. Modules whose names begin as in `apart` call them only for themselves."""
    found = Caller.THE_SCRIPT
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module, code = f"{frame.f_globals.get('__name__')}.", frame.f_code
        if is_ours(code.co_filename):
            continue
        if module == "__main__." or not is_library(code.co_filename):
            break
        if code.co_name == "<module>" or module.startswith(apart):
            return Caller.NOT_THE_SCRIPT
        if module.partition(".")[0] not in packages:
            found = Caller.THROUGH_A_LIBRARY
    return found
