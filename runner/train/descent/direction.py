"""What a direction is, and the two that need only the gradient."""

from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from runner import RunnerError
from runner.train.descent.problem import Point
from runner.train.descent.vectors import dot


class Direction(Protocol):
    """A function or object that is given each point in turn, and returns the flat vector to move along.

    An object that keeps a history has a method `reset()` that forgets it. Searches try a step of 1 first,
    unless it has an attribute `scaled` that is false: then its length says nothing of how far to go.
    """

    def __call__(self, point: Point, /) -> Tensor: ...


@dataclass(frozen=True)
class GradientDescent:
    """d = −g"""

    scaled = False

    def __call__(self, point: Point) -> Tensor:
        return -point.gradient


@dataclass
class Momentum:
    """d = beta · d_old − g, starting again from −g when that sum has turned too far from downhill."""

    beta: float = 0.9
    _velocity: Tensor | None = field(default=None, init=False, repr=False, compare=False)
    scaled = False

    def __post_init__(self) -> None:
        if not 0 <= self.beta < 1:
            raise RunnerError(f"Momentum's beta must be at least 0 and under 1, not {self.beta!r}")

    def __call__(self, point: Point) -> Tensor:
        velocity = -point.gradient
        if self._velocity is not None:
            carried = velocity.add(self._velocity, alpha=self.beta)
            # A direction nearly along a contour gains so little that it would pass for convergence.
            if dot(carried, velocity) / point.gradient_norm > 0.1 * point.gradient_norm:
                velocity = carried
        self._velocity = velocity
        return velocity

    def reset(self) -> None:
        self._velocity = None
