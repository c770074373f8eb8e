"""What a search sees: a path from step size to point, which a region may bend or cut short."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from runner.train.descent.problem import Point, Problem
from runner.train.descent.vectors import dot


@dataclass(frozen=True, eq=False)
class Trial:
    """A point of the path. `value` is infinite wherever the value or the gradient isn't finite.

    `slope` is the value's derivative by the step size, and `expected` the change in value that the gradient
    at the start foretells for this point. `bent` says that the region moved it.
    """

    step: float
    value: float
    slope: float
    expected: float
    bent: bool
    point: Point


class SearchPath:
    """Call it with a step size to evaluate the objective there.

    `start` is the trial at step 0, whose slope is negative. `guess` is a good step to try first. A step past
    `longest` is cut to it, and one under `shortest` is lost in the rounding of the value or the parameters.
    """

    def __init__(self, problem: Problem, point: Point, direction: Tensor, check: Callable[[], None]) -> None:
        """`check` is called before each evaluation, and raises to end the search."""
        self._problem = problem
        self._check = check
        region = problem.region
        self._direction = region.along_boundary(point.x, point.full_gradient, direction)
        slope = self._along(point, region.tangent(point.x, self._direction))
        self.start = self.lowest = self.latest = Trial(0.0, point.value, slope, 0.0, False, point)
        self.guess = 1.0
        self.longest = region.longest_step(self._direction)

    @cached_property
    def shortest(self) -> float:
        start = self.start
        until_change = (start.point.x / self._direction).abs().nan_to_num(math.inf).min().item()
        return max(start.point.rounding / -start.slope, self._problem.parameters.epsilon * until_change) / 4

    def __call__(self, step: float) -> Trial:
        self._check()
        step = min(step, self.longest)
        region, start = self._problem.region, self.start
        aim = start.point.x.add(self._direction, alpha=min(step, torch.finfo(self._direction.dtype).max))
        x = region.project(aim)
        bent = x is not aim and not torch.equal(x, aim)
        point = self._problem.evaluate(x)
        slope = self._along(point, region.tangent(aim, self._direction) if bent else self._direction)
        expected = self._along(start.point, x - start.point.x) if bent else step * start.slope
        self.latest = Trial(step, point.value if point.is_finite else math.inf, slope, expected, bent, point)
        if self.latest.value < self.lowest.value:
            self.lowest = self.latest
        return self.latest

    def decreases(self, trial: Trial, share: float = 1e-4) -> bool:
        """Armijo's condition: the value fell, and by at least this share of what was expected."""
        return trial.value < self.start.value and trial.value <= self.start.value + share * trial.expected

    @staticmethod
    def _along(point: Point, motion: Tensor) -> float:
        product = dot(point.full_gradient, motion)
        # A gradient can be infinite where a bound holds it back, as a square root's is at 0.
        return product if math.isfinite(product) else dot(point.gradient, motion)
