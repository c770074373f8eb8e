"""What a descent tells its caller, while it runs and when it ends. Values have the objective's own sign."""

from dataclasses import dataclass
from typing import Literal, Protocol

Reason = Literal["converged", "target", "max-iterations", "timeout", "stalled", "non-finite", "stopped"]
Cause = Literal["no-decrease", "non-finite", "not-descent"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step that was taken. Iterations count from 1."""

    iteration: int
    value: float
    step_size: float
    gradient_norm: float
    evaluations: int


@dataclass(frozen=True, kw_only=True)
class FailedStep:
    """A step that was rolled back, to `value`. If `final`, the descent ends unless it is told to retry."""

    iteration: int
    value: float
    cause: Cause
    final: bool
    evaluations: int


class Monitor(Protocol):
    """Called with the parameters at the current point. "stop" ends the descent.

    "retry" starts afresh from the parameters as the monitor leaves them. A change of dtype implies it.
    """

    def __call__(self, event: Step | FailedStep, /) -> Literal["stop", "retry"] | None: ...


@dataclass(frozen=True, kw_only=True)
class DescentResult:
    """`value` is the best one seen, and the parameters are at its point."""

    reason: Reason
    value: float
    iterations: int
    evaluations: int
