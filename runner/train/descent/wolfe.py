"""A search that brackets a minimum of the path and closes in on it with cubic fits."""

import math
from dataclasses import dataclass

from runner import RunnerError
from runner.train.descent.path import SearchPath, Trial


@dataclass(frozen=True)
class Wolfe:
    """Finds a step t with f(t) ≤ f(0) + decrease · t · f'(0) and |f'(t)| ≤ curvature · |f'(0)|.

    These are the strong Wolfe conditions. Failing both, it takes the lowest step that meets the first.
    """

    decrease: float = 1e-4
    curvature: float = 0.9
    max_evaluations: int = 30

    def __post_init__(self) -> None:
        if not (0 < self.decrease < self.curvature < 1 and self.max_evaluations >= 1):
            raise RunnerError(f"{self!r} needs 0 < decrease < curvature < 1, and at least one evaluation")

    def __call__(self, path: SearchPath) -> Trial | None:
        # `low` is the lowest acceptable trial. Once there is a `high`, a minimum lies between the two.
        low = before = path.start
        high: Trial | None = None
        step, width = path.guess, math.inf
        for _ in range(self.max_evaluations):
            trial = path(step)
            if high is None and low is path.start and self._is_too_short(path, trial):
                step = 10 * trial.step
                continue
            if not path.decreases(trial, self.decrease) or trial.value >= low.value:
                high = trial
            elif self._is_flat(path.start, trial):
                return trial
            else:
                if trial.slope * (trial.step - low.step) > 0:
                    high = low
                before, low = low, trial
            if high is None:
                if low.step >= path.longest:
                    break
                step = _beyond(before, low)
                continue
            earlier_width, width = width, abs(high.step - low.step)
            if width <= max(path.shortest, 1e-3 * low.step):
                break
            share = _between(low, high) if width < 0.66 * earlier_width else 0.5
            step = low.step + share * (high.step - low.step)
        return None if low is path.start else low

    def _is_too_short(self, path: SearchPath, trial: Trial) -> bool:
        """Whether only rounding hides a decrease, on a path that still falls steeply."""
        start = path.start
        return (
            0 <= trial.value - start.value <= 4 * start.point.rounding
            and trial.slope < self.curvature * start.slope
            and trial.step < min(path.longest, 16 * path.shortest)
        )

    def _is_flat(self, start: Trial, trial: Trial) -> bool:
        # A bent path's minimum may be at a corner, where the slope jumps over zero. So any rise will do.
        return (-trial.slope if trial.bent else abs(trial.slope)) <= -self.curvature * start.slope


def _beyond(before: Trial, low: Trial) -> float:
    share = _cubic_minimum(before, low)
    return before.step + (low.step - before.step) * (min(max(share, 2), 100) if share > 1 else 5)


def _between(low: Trial, high: Trial) -> float:
    """How far from `low` to `high` to try next."""
    if not math.isfinite(high.value):
        return 0.5 if low.step else 0.1
    share = _cubic_minimum(low, high)
    slope = low.slope * (high.step - low.step)
    excess = high.value - low.value - slope
    quadratic = -slope / (2 * excess) if excess > 0 else 0.5
    if math.isnan(share):
        share = quadratic
    elif share > quadratic:
        # A cubic is too bold in front of a steep wall, and a quadratic too shy (Moré and Thuente, 1994).
        share = (share + quadratic) / 2
    return min(max(share, 1e-3), 0.9)


def _cubic_minimum(first: Trial, second: Trial) -> float:
    """The minimum of slope·u + b·u² + a·u³ that fits both trials, at u = 0 and u = 1. NaN if it has none."""
    width = second.step - first.step
    slope, end_slope, rise = first.slope * width, second.slope * width, second.value - first.value
    a = slope + end_slope - 2 * rise
    b = rise - slope - a
    square = b * b - 3 * a * slope
    divisor = b + math.sqrt(square) if square >= 0 else 0.0
    return -slope / divisor if divisor > 0 else math.nan
