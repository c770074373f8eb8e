"""A search that only shortens its step, by fitting polynomials to the values that it has seen."""

import math
from dataclasses import dataclass

from runner import RunnerError
from runner.train.descent.path import SearchPath, Trial


@dataclass(frozen=True)
class Backtracking:
    """Takes the first step t with f(t) ≤ f(0) + decrease · t · f'(0).

    The second try is at a quadratic fit's minimum, and later ones at a cubic's, each 0.1 to 0.5 of the last.
    """

    decrease: float = 1e-4
    max_evaluations: int = 30

    def __post_init__(self) -> None:
        if not (0 < self.decrease < 1 and self.max_evaluations >= 1):
            raise RunnerError(f"{self!r} needs 0 < decrease < 1, and at least one evaluation")

    def __call__(self, path: SearchPath) -> Trial | None:
        step, earlier = path.guess, None
        for _ in range(self.max_evaluations):
            trial = path(step)
            if path.decreases(trial, self.decrease):
                return trial
            step = trial.step * min(max(_fitted_share(path.start, trial, earlier), 0.1), 0.5)
            if step <= path.shortest:
                break
            earlier = trial if math.isfinite(trial.value) else None
        return None


def _fitted_share(start: Trial, last: Trial, earlier: Trial | None) -> float:
    """The minimum of f(0) + slope·u + b·u² + a·u³ through the trials, where u = step / last.step."""
    if not math.isfinite(last.value):
        return 0.0
    slope = start.slope * last.step
    excess = last.value - start.value - slope
    a = 0.0
    if earlier is not None:
        u = earlier.step / last.step
        a = ((earlier.value - start.value - slope * u) / (u * u) - excess) / (u - 1)
    b = excess - a
    square = b * b - 3 * a * slope
    divisor = b + math.sqrt(square) if square >= 0 else 0.0
    return -slope / divisor if divisor > 0 else 1.0
