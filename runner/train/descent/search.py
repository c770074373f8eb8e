"""What a search is, and the simplest one."""

import math
from dataclasses import dataclass
from typing import Protocol

from runner import RunnerError
from runner.train.descent.path import SearchPath, Trial


class Search(Protocol):
    """A function or object that chooses how far to go. None, or a trial no lower, is a failed step."""

    def __call__(self, path: SearchPath, /) -> Trial | None: ...


@dataclass(frozen=True)
class FixedStep:
    """Always the same step size, as with a learning rate."""

    size: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.size < math.inf:
            raise RunnerError(f"FixedStep's size must be a number above 0, not {self.size!r}")

    def __call__(self, path: SearchPath) -> Trial:
        return path(self.size)
