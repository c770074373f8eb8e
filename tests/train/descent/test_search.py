import itertools

import pytest
import torch

from runner.train import (
    LBFGS,
    Backtracking,
    Clamp,
    FixedStep,
    GradientDescent,
    MaxStep,
    Momentum,
    Wolfe,
    minimize,
)
from tests.train.descent.support import Watched, bowl, rosenbrock, vector


def one_search(function, search, length):
    """The steps tried along a line from 0, starting with this length."""
    x = vector(0)
    objective = Watched(lambda x: function(x).sum(), x)
    minimize(objective, x, direction=lambda _: torch.tensor([length]), search=search, max_iterations=1)
    return [point.item() for point in objective.points[1:]]


@pytest.mark.parametrize("direction", [GradientDescent, Momentum, LBFGS])
@pytest.mark.parametrize("search", [Wolfe(), Backtracking(), FixedStep(0.1)], ids=repr)
@pytest.mark.parametrize(
    ("region", "solution"),
    [(None, [1, 2, 3]), (Clamp(0, 2.5), [1, 2, 2.5]), (MaxStep(0.5), [1, 2, 3])],
    ids=repr,
)
def test_any_direction_works_with_any_search_in_any_region(direction, search, region, solution):
    x = vector(0, 0, 0)
    minimize(lambda: bowl(x), x, direction=direction(), search=search, region=region, max_iterations=300)
    assert x.tolist() == pytest.approx(solution, abs=1e-3)


@pytest.mark.parametrize("curvature", [0.9, 0.1])
@pytest.mark.parametrize("direction", [GradientDescent, LBFGS])
def test_wolfe_meets_the_strong_conditions(curvature, direction):
    found = []

    def search(path):
        found.append((path.start, Wolfe(curvature=curvature)(path)))
        return found[-1][1]

    x = vector(-1.2, 1, -1.2, 1)
    minimize(lambda: rosenbrock(x), x, direction=direction(), search=search, max_iterations=15)
    assert len(found) == 15
    for start, trial in found:
        assert trial.value <= start.value + 1e-4 * trial.step * start.slope
        assert abs(trial.slope) <= curvature * abs(start.slope)


def test_backtracking_fits_a_quadratic_and_then_a_cubic():
    assert one_search(lambda x: (x - 1) ** 2, Backtracking(), 4.0) == pytest.approx([4, 1])
    assert one_search(lambda x: x**3 - 3 * x, Backtracking(), 40.0) == pytest.approx([40, 4, 1])


@pytest.mark.parametrize(
    "function", [lambda x: (x - 1) ** 8, lambda x: (x - 1).abs(), lambda x: x.exp() - 2 * x]
)
def test_each_backtracking_step_is_a_tenth_to_a_half_of_the_last(function):
    steps = one_search(function, Backtracking(), 1e4)
    assert len(steps) > 4
    assert all(0.1 - 1e-12 <= after / before <= 0.5 for before, after in itertools.pairwise(steps))


@pytest.mark.parametrize("search", [Wolfe(), Backtracking()], ids=repr)
def test_a_search_backs_out_of_where_the_objective_is_undefined(search):
    x = vector(0.5)
    result = minimize(lambda: (100 * x - x.log()).sum(), x, search=search)
    assert (result.reason, x.item()) == ("converged", pytest.approx(0.01, rel=1e-4))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e25])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_the_units_do_not_matter_in_float32(scale, unit):
    x = vector(-1.2 * unit, unit, dtype=torch.float32)
    minimize(lambda: scale * rosenbrock(x / unit), x)
    assert (x / unit).tolist() == pytest.approx([1, 1], abs=1e-2)


def test_a_users_own_direction_and_search():
    def newton(point):
        return -torch.linalg.solve(torch.autograd.functional.hessian(rosenbrock, point.x), point.gradient)

    def halving(path):
        trials = (path(path.guess / 2**times) for times in range(20))
        return next(filter(path.decreases, trials), None)

    x = vector(-1.2, 1)
    result = minimize(lambda: rosenbrock(x), x, direction=newton, search=halving, target=1e-20)
    assert result.reason == "target"
    assert result.iterations < 25
