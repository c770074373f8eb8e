"""Where the parameters may go. A region works on flat vectors, and is convex if it is to work well."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from runner import RunnerError
from runner.train.descent.vectors import norm


class Region:
    """Everywhere. A method with nothing to change returns its argument itself, which callers rely on."""

    def fitted(self, x: Tensor, shape: tuple[int, ...]) -> "Region":
        """This region, ready for vectors like `x` that the user knows in `shape`."""
        return self

    def project(self, x: Tensor) -> Tensor:
        """The nearest point inside."""
        return x

    def tangent(self, x: Tensor, vector: Tensor) -> Tensor:
        """The velocity of `project(x + t * vector)` as t rises from 0."""
        return vector

    def downhill(self, x: Tensor, gradient: Tensor) -> Tensor:
        """The gradient without the part that the boundary holds back, so zero at a minimum there too."""
        return gradient

    def along_boundary(self, x: Tensor, gradient: Tensor, direction: Tensor) -> Tensor:
        """The direction without the part that would leave a boundary which the gradient presses against."""
        return direction

    def longest_step(self, direction: Tensor) -> float:
        return math.inf

    def diameter(self) -> float:
        """Infinite where it isn't known."""
        return math.inf


@dataclass(frozen=True)
class MaxStep(Region):
    """No step is longer than `norm`, measured over all parameters together."""

    norm: float

    def __post_init__(self) -> None:
        if not self.norm > 0:
            raise RunnerError(f"MaxStep's norm must be above 0, not {self.norm!r}")

    def longest_step(self, direction: Tensor) -> float:
        length = norm(direction)
        return self.norm / length if length else math.inf


class Clamp(Region):
    """Every element stays from `low` to `high`. A bound is a number, a tensor, or None for no bound."""

    def __init__(self, low: float | Tensor | None = None, high: float | Tensor | None = None) -> None:
        self.low = _bound(-math.inf if low is None else low)
        self.high = _bound(math.inf if high is None else high)

    def __repr__(self) -> str:
        low, high = (f"{each.item():g}" if each.numel() == 1 else "…" for each in (self.low, self.high))
        return f"Clamp({low}, {high})"

    def fitted(self, x: Tensor, shape: tuple[int, ...]) -> Region:
        fitted = copy.copy(self)
        try:
            low, high = (each.to(x).broadcast_to(shape).reshape(-1) for each in (self.low, self.high))
        except RuntimeError:
            raise RunnerError(
                f"Clamp's bounds have shapes {tuple(self.low.shape)} and {tuple(self.high.shape)}, "
                f"and must broadcast to the parameters' {shape}"
            ) from None
        if not (low <= high).all():
            raise RunnerError(f"{self!r} leaves no room: low must be at most high, and neither NaN")
        fitted.low, fitted.high = low, high
        return fitted

    def project(self, x: Tensor) -> Tensor:
        return x.clamp(self.low, self.high)

    def tangent(self, x: Tensor, vector: Tensor) -> Tensor:
        return vector.masked_fill(self._blocked(x, up=vector > 0, down=vector < 0), 0)

    def downhill(self, x: Tensor, gradient: Tensor) -> Tensor:
        return gradient.masked_fill(self._blocked(x, up=gradient < 0, down=gradient > 0), 0)

    def along_boundary(self, x: Tensor, gradient: Tensor, direction: Tensor) -> Tensor:
        return direction.masked_fill(self._blocked(x, up=gradient < 0, down=gradient > 0), 0)

    def diameter(self) -> float:
        return norm(self.high - self.low)

    def _blocked(self, x: Tensor, *, up: Tensor, down: Tensor) -> Tensor:
        return (up & (x >= self.high)) | (down & (x <= self.low))


def _bound(value: float | Tensor) -> Tensor:
    return value.detach() if isinstance(value, Tensor) else torch.tensor(value, dtype=torch.float64)


@dataclass(frozen=True, repr=False)
class Projection(Region):
    """The user's function from any point to the nearest allowed one. Its slopes are found by differences."""

    function: Callable[[Tensor], Tensor]
    shape: tuple[int, ...] = (-1,)

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def fitted(self, x: Tensor, shape: tuple[int, ...]) -> Region:
        return Projection(self.function, shape)

    def project(self, x: Tensor) -> Tensor:
        with torch.no_grad():
            projected = self.function(x.clone().view(self.shape))  # A copy, which it may change in place.
        if not isinstance(projected, Tensor) or projected.numel() != x.numel():
            found = f"shape {tuple(projected.shape)}" if isinstance(projected, Tensor) else repr(projected)
            raise RunnerError(
                f"the region {self!r} must return a tensor of shape {self.shape}, not {found:.60}"
            )
        return projected.detach().to(x).reshape(-1)

    def tangent(self, x: Tensor, vector: Tensor) -> Tensor:
        step = _nudge(x, vector, 1 / 2)
        if not step:
            return vector
        nudged = x.add(vector, alpha=step)
        projected = self.project(nudged)
        # Exact where the projection does nothing, as a difference is where it holds an element still.
        return torch.where(projected == nudged, vector, (projected - self.project(x)) / step)

    def downhill(self, x: Tensor, gradient: Tensor) -> Tensor:
        return -self.tangent(x, -gradient)

    def along_boundary(self, x: Tensor, gradient: Tensor, direction: Tensor) -> Tensor:
        # From a little outside, the projection stays on the boundary whichever way a point is nudged.
        outward = self.downhill(x, gradient) - gradient
        return self.tangent(x.add(outward, alpha=_nudge(x, outward, 1 / 4)), direction)


def _nudge(x: Tensor, vector: Tensor, power: float) -> float:
    """A step along the vector that changes `x` by this power of its precision. 0 if there is none."""
    length = norm(vector)
    return torch.finfo(x.dtype).eps ** power * (norm(x) or 1) / length if 0 < length < math.inf else 0
