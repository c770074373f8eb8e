"""Notebook reports for experiment scripts. A script needs none of this: `runner run train.py` is enough."""

from typing import TYPE_CHECKING, Any

from runner.journal.errors import RunnerError, RunnerWarning
from runner.journal.version import VERSION as __version__  # noqa: F401
from runner.record.api import attach, log, params, show, snapshot, text
from runner.record.explicit import block
from runner.record.standalone import notebook

if TYPE_CHECKING:
    from runner.model.loading import load

__all__ = [
    "RunnerError",
    "RunnerWarning",
    "attach",
    "block",
    "load",
    "log",
    "notebook",
    "params",
    "show",
    "snapshot",
    "text",
]


def __getattr__(name: str) -> Any:
    # Reading a run takes libraries that a training script's process is better without.
    if name == "load":
        from runner.model.loading import load

        return load
    raise AttributeError(f"module 'runner' has no attribute {name!r}")
