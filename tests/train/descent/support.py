"""Small objectives that the tests share."""

import torch


def vector(*values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def bowl(x):
    """Lowest at 1, 2, 3 and so on, where it is 0."""
    centre = torch.arange(1, len(x) + 1, dtype=x.dtype)
    return (centre * (x - centre) ** 2).sum()


class Watched:
    """An objective that keeps every point that it was called at, with its value."""

    def __init__(self, function, x):
        self.function, self.x = function, x
        self.points, self.values = [], []

    def __call__(self):
        value = self.function(self.x)
        self.points.append(self.x.detach().clone())
        self.values.append(value.item())
        return value

    @property
    def best_point(self):
        return self.points[self.values.index(min(self.values))]
