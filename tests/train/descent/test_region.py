import itertools

import pytest
import scipy.optimize
import torch

from benchmarks.minimize import with_scipy
from benchmarks.minimize_problems import TARGET
from runner.train import Clamp, MaxStep, maximize, minimize
from tests.train.descent.support import Watched, bowl, rosenbrock, vector


def least_squares(seed, size=30):
    generator = torch.Generator().manual_seed(seed)
    matrix, mixing = (torch.randn(size, size, dtype=torch.float64, generator=generator) for _ in range(2))
    matrix = matrix * torch.logspace(0, -1, size) @ mixing
    return lambda x: (matrix @ (x - mixing[0])).square().sum()


@pytest.mark.parametrize("own", [False, True], ids=["Clamp", "projection"])
@pytest.mark.parametrize(
    ("function", "start", "low", "high"),
    [
        (rosenbrock, [-1.2, 1], -2, 0.5),
        (rosenbrock, [3] * 10, 1.1, 4),
        (least_squares(0), [0.5] * 30, 0, 1),
        (least_squares(1), [0.5] * 30, 0, None),
        (least_squares(2), [5] * 30, None, 0.3),
    ],
)
def test_it_finds_what_lbfgsb_finds_and_never_leaves_the_box(function, start, low, high, own):
    def value_and_gradient(array):
        gradient, value = torch.func.grad_and_value(function)(torch.tensor(array))
        return value.item(), gradient.numpy()

    bounds = [(low, high)] * len(start)
    theirs = scipy.optimize.minimize(value_and_gradient, start, jac=True, bounds=bounds, tol=1e-14)
    x = vector(*start)
    objective = Watched(function, x)
    region = (lambda x: x.clamp_(low, high)) if own else Clamp(low, high)
    result = minimize(objective, x, region=region, max_iterations=500)
    assert result.value == pytest.approx(theirs.fun, rel=1e-6)
    assert x.tolist() == pytest.approx(theirs.x, abs=2e-3)
    assert all(torch.equal(point, point.clamp(low, high)) for point in objective.points)


@pytest.mark.parametrize("problem", TARGET[:8], ids=lambda problem: problem.name)
@pytest.mark.parametrize("bounds", [(-0.5, 0.8), (-3, 0.9)])
def test_among_several_minima_in_a_box_it_reaches_that_of_lbfgsb(problem, bounds):
    x = problem.parameters()
    theirs = with_scipy(problem, x, bounds)
    assert minimize(lambda: problem(x), x, region=Clamp(*bounds)).value == pytest.approx(
        theirs, abs=1e-9, rel=1e-6
    )


def test_a_huge_gradient_in_a_box_costs_few_evaluations():
    x = vector(*[0.5] * 50)
    wanted = torch.linspace(0.45, 0.55, 50)
    result = minimize(lambda: 1e20 * (x - wanted).square().sum(), x, region=Clamp(0, 1), target=1e5)
    assert result.reason == "target"
    assert result.evaluations < 12


def test_a_minimum_in_a_corner_is_converged():
    x = vector(0.5, 0.5)
    result = minimize(lambda: x[0] - x[1], x, region=Clamp(0, 1))
    assert (result.reason, x.tolist()) == ("converged", [0, 1])


def test_a_bound_may_hold_back_an_infinite_gradient():
    x = vector(0.1, 0)
    result = minimize(lambda: x[0].sqrt() + (x[1] - 5) ** 4, x, region=Clamp(0))
    assert (result.reason, x.tolist()) == ("converged", [0, pytest.approx(5, abs=1e-3)])


def test_bounds_broadcast_to_the_shape_of_the_parameter():
    image = torch.zeros(2, 3, requires_grad=True)
    maximize(image.sum, image, region=Clamp(None, torch.tensor([[1.0], [2.0]])))
    assert image.tolist() == [[1, 1, 1], [2, 2, 2]]


def test_max_step_caps_every_step():
    x = vector(0, 0, 0)
    points = [x.detach().clone()]
    minimize(lambda: bowl(x), x, region=MaxStep(0.25), monitor=lambda _: points.append(x.detach().clone()))
    assert max((b - a).norm().item() for a, b in itertools.pairwise(points)) == pytest.approx(0.25)
    assert x.tolist() == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("project", [lambda x: x / x.norm(), lambda x: x / x.norm().clamp(min=1)])
def test_a_curved_path_finds_the_largest_eigenvalue(project, dtype):
    factor = torch.randn(20, 20, dtype=dtype, generator=torch.Generator().manual_seed(0))
    matrix = factor @ factor.T
    x = vector(*[0.1] * 20, dtype=dtype)
    result = maximize(lambda: x @ matrix @ x, x, region=project)
    assert result.value == pytest.approx(torch.linalg.eigvalsh(matrix)[-1].item(), rel=1e-5)
    assert result.evaluations < 60
