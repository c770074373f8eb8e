"""Test problems from Moré, Garbow and Hillstrom, "Testing unconstrained optimization software" (1981).

Each is a sum of squared residuals whose minimum is 0. `TARGET` has the ten of the stated target.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Problem:
    name: str
    residuals: Callable[[Tensor], Sequence[Tensor]]
    start: Sequence[float]

    def __call__(self, x: Tensor) -> Tensor:
        return torch.cat([each.reshape(-1) for each in self.residuals(x)]).square().sum()

    def parameters(self, dtype: torch.dtype = torch.float64) -> Tensor:
        return torch.tensor(self.start, dtype=dtype, requires_grad=True)


def count(x: Tensor, last: int | None = None) -> Tensor:
    return torch.arange(1, (last or len(x)) + 1, dtype=x.dtype)


def neighbours(x: Tensor) -> tuple[Tensor, Tensor]:
    padded = torch.nn.functional.pad(x, (1, 1))
    return padded[:-2], padded[2:]


def rosenbrock(x: Tensor) -> list[Tensor]:
    return [10 * (x[1::2] - x[::2] ** 2), 1 - x[::2]]


def beale(x: Tensor) -> list[Tensor]:
    return [y - x[0] * (1 - x[1] ** power) for power, y in enumerate((1.5, 2.25, 2.625), 1)]


def helical_valley(x: Tensor) -> list[Tensor]:
    turn = torch.atan(x[1] / x[0]) / (2 * math.pi) + (0.5 if x[0] < 0 else 0)
    return [10 * (x[2] - 10 * turn), 10 * (x[:2].norm() - 1), x[2]]


def powell_singular(x: Tensor) -> list[Tensor]:
    a, b, c, d = x.view(-1, 4).T
    return [a + 10 * b, 5**0.5 * (c - d), (b - 2 * c) ** 2, 10**0.5 * (a - d) ** 2]


def wood(x: Tensor) -> list[Tensor]:
    a, b, c, d = x
    return [10 * (b - a**2), 1 - a, 90**0.5 * (d - c**2), 1 - c, 10**0.5 * (b + d - 2), (b - d) / 10**0.5]


def brown_badly_scaled(x: Tensor) -> list[Tensor]:
    return [x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2]


def box(x: Tensor) -> list[Tensor]:
    t = count(x, 10) / 10
    return [(-t * x[0]).exp() - (-t * x[1]).exp() - x[2] * ((-t).exp() - (-10 * t).exp())]


def variably_dimensioned(x: Tensor) -> list[Tensor]:
    total = (count(x) * (x - 1)).sum()
    return [x - 1, total, total**2]


def powell_badly_scaled(x: Tensor) -> list[Tensor]:
    return [1e4 * x[0] * x[1] - 1, (-x).exp().sum() - 1.0001]


def gulf(x: Tensor) -> list[Tensor]:
    t = count(x, 99) / 100
    return [(-((25 + (-50 * t.log()) ** (2 / 3) - x[1]).abs() ** x[2]) / x[0]).exp() - t]


def brown_almost_linear(x: Tensor) -> list[Tensor]:
    return [x[:-1] + x.sum() - len(x) - 1, x.prod() - 1]


def boundary_value(x: Tensor) -> list[Tensor]:
    h = 1 / (len(x) + 1)
    return [2 * x - sum(neighbours(x)) + h**2 * (x + count(x) * h + 1) ** 3 / 2]


def integral_equation(x: Tensor) -> list[Tensor]:
    h = 1 / (len(x) + 1)
    t = count(x) * h
    kernel = torch.minimum(t[:, None], t) * (1 - torch.maximum(t[:, None], t))
    return [x + h / 2 * kernel @ (x + t + 1) ** 3]


def broyden_tridiagonal(x: Tensor) -> list[Tensor]:
    before, after = neighbours(x)
    return [(3 - 2 * x) * x - before - 2 * after + 1]


def chebyquad(x: Tensor) -> list[Tensor]:
    polynomials = [torch.ones_like(x), 2 * x - 1]
    while len(polynomials) <= len(x):
        polynomials.append(2 * polynomials[1] * polynomials[-1] - polynomials[-2])
    return [each.mean() + (0 if i % 2 else 1 / (i * i - 1)) for i, each in enumerate(polynomials) if i]


def _parabola(n: int) -> list[float]:
    return [i / (n + 1) * (i / (n + 1) - 1) for i in range(1, n + 1)]


TARGET = (
    Problem("Rosenbrock", rosenbrock, [-1.2, 1]),
    Problem("Beale", beale, [1, 1]),
    Problem("helical valley", helical_valley, [-1, 0, 0]),
    Problem("Powell singular", powell_singular, [3, -1, 0, 1]),
    Problem("Wood", wood, [-3, -1, -3, -1]),
    Problem("Brown badly scaled", brown_badly_scaled, [1, 1]),
    Problem("Box 3D", box, [0, 10, 20]),
    Problem("variably dimensioned, 20", variably_dimensioned, [1 - j / 20 for j in range(1, 21)]),
    Problem("extended Rosenbrock, 1000", rosenbrock, [-1.2, 1] * 500),
    Problem("extended Powell, 100", powell_singular, [3, -1, 0, 1] * 25),
)
OTHERS = (
    Problem("Powell badly scaled", powell_badly_scaled, [0, 1]),
    Problem("Gulf", gulf, [5, 2.5, 0.15]),
    Problem("Brown almost-linear, 10", brown_almost_linear, [0.5] * 10),
    Problem("boundary value, 20", boundary_value, _parabola(20)),
    Problem("integral equation, 50", integral_equation, _parabola(50)),
    Problem("Broyden tridiagonal, 100", broyden_tridiagonal, [-1] * 100),
    Problem("Chebyquad, 7", chebyquad, [j / 8 for j in range(1, 8)]),
)
