"""Limited-memory BFGS, arranged so that an iteration reads its history twice, in two matrix products."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runner import RunnerError
from runner.train.descent.problem import Point
from runner.train.descent.vectors import dot, norm


class LBFGS:
    """d = −H·g, where H is the inverse curvature that fits the last `history` steps and changes of gradient.

    It keeps 2 × `history` vectors of the parameters' size.
    """

    def __init__(self, history: int = 30) -> None:
        if not isinstance(history, int) or history < 1:
            raise RunnerError(f"LBFGS's history must be a whole number of at least 1, not {history!r}")
        self.history = history
        self._last: Point | None = None
        self._pairs: _Pairs | None = None

    def __repr__(self) -> str:
        return f"LBFGS(history={self.history})"

    @property
    def scaled(self) -> bool:
        return self._pairs is not None and bool(self._pairs.order)

    def __call__(self, point: Point) -> Tensor:
        last, self._last = self._last, point
        if last is not None:
            self._pairs = self._pairs or _Pairs(self.history, point.x)
            self._pairs.advance(last, point)
        if self._pairs is not None and self.scaled:
            return self._pairs.direction(point.gradient)
        return point.gradient / -max(point.gradient_norm, 1.0)

    def reset(self) -> None:
        self._last = self._pairs = None


class _Pairs:
    """A ring of steps s and changes of gradient y, with their inner products.

    Each is stored at length 1, so that no product overflows, and `_ratio` keeps |s| / |y|.
    """

    def __init__(self, history: int, like: Tensor) -> None:
        self.order: list[int] = []
        self._history = history
        self._vectors = like.new_empty(history, 2, len(like))
        self._ratio = np.zeros(history)
        self._with_gradient = np.zeros((history, 2))  # [i] is s_i·g, y_i·g
        self._with_y = np.zeros((history, 2, history))  # [i, :, j] is s_i·y_j, y_i·y_j, for i no newer than j

    def advance(self, last: Point, point: Point) -> None:
        s, y = point.x - last.x, point.gradient - last.gradient
        s_norm, y_norm, curvature = norm(s), norm(y), dot(s, y)
        earlier = self._with_gradient.copy()
        slot = None
        # Without upward curvature, H would stop being positive definite.
        if curvature > torch.finfo(s.dtype).eps * s_norm * y_norm > 0:
            slot = self.order.pop(0) if len(self.order) == self._history else len(self.order)
            self.order.append(slot)
            torch.div(s, s_norm, out=self._vectors[slot, 0])
            torch.div(y, y_norm, out=self._vectors[slot, 1])
            self._ratio[slot] = s_norm / y_norm / _sharpening(last, point, s, curvature)
        products = self._rows() @ point.gradient
        self._with_gradient[: len(self.order)] = products.cpu().numpy().reshape(-1, 2)
        if slot is not None:
            # Since y = g − g_old, its products with the older pairs need no pass of their own.
            self._with_y[:, :, slot] = (self._with_gradient - earlier) / y_norm
            self._with_y[slot, :, slot] = curvature / s_norm / y_norm, 1.0

    def direction(self, gradient: Tensor) -> Tensor:
        """The two-loop recursion, on the coefficients of s and y instead of on whole vectors."""
        order = self.order
        sg, yg = self._with_gradient[order].T
        sy, yy = (np.triu(self._with_y[:, side][np.ix_(order, order)]) for side in (0, 1))
        yy += np.triu(yy, 1).T
        ratio = self._ratio[order]
        scale = float(ratio[-1] * sy[-1, -1])
        alpha = _substitute(sy[::-1, ::-1], sg[::-1])[::-1]
        beta = _substitute(sy.T, ratio * sy.diagonal() * alpha + scale * (yy @ alpha - yg))
        weights = np.empty((len(order), 2))
        weights[order] = np.stack([-beta, scale * alpha], axis=1)
        return torch.addmv(gradient, self._rows().T, gradient.new_tensor(weights.ravel()), beta=-scale)

    def _rows(self) -> Tensor:
        return self._vectors[: len(self.order)].flatten(0, 1)


def _sharpening(last: Point, point: Point, s: Tensor, curvature: float) -> float:
    """The factor on y that turns the step's mean curvature into the curvature at its end.

    It comes from the cubic through both values and slopes (Zhang, Deng and Chen, 1999): 1 for a quadratic.
    """
    if curvature < 1000 * last.rounding:
        return 1.0
    slopes = dot(last.full_gradient, s) + dot(point.full_gradient, s)
    factor = 1 + 3 * (2 * (last.value - point.value) + slopes) / curvature
    return min(max(factor, 0.1), 10.0) if math.isfinite(factor) else 1.0


def _substitute(lower: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """Solve a lower triangular system."""
    matrix, column = torch.from_numpy(lower.copy()), torch.from_numpy(right.copy())[:, None]
    return np.asarray(torch.linalg.solve_triangular(matrix, column, upper=False))[:, 0]
