import itertools

import pytest
import torch

from benchmarks.minimize import SOLVERS, evaluations
from benchmarks.minimize_problems import OTHERS, TARGET
from runner.train import LBFGS, FixedStep, Momentum, minimize
from tests.train.descent.support import Watched, bowl, vector


@pytest.mark.parametrize("history", [1, 3, 30])
def test_lbfgs_equals_the_dense_bfgs_update_on_a_quadratic(history):
    lbfgs, points, directions = LBFGS(history), [], []

    def direction(point):
        points.append(point)
        directions.append(lbfgs(point))
        return directions[-1]

    x = vector(*[0] * 12)
    minimize(lambda: bowl(x), x, direction=direction, max_iterations=9)
    pairs = [(b.x - a.x, b.gradient - a.gradient) for a, b in itertools.pairwise(points)]
    identity = torch.eye(12, dtype=torch.float64)
    assert len(pairs) == 8
    for count, (s, y) in enumerate(pairs, 1):
        inverse = identity * s.dot(y) / y.dot(y)
        for s, y in pairs[:count][-history:]:
            left = identity - s.outer(y) / s.dot(y)
            inverse = left @ inverse @ left.T + s.outer(s) / s.dot(y)
        torch.testing.assert_close(directions[count], -inverse @ points[count].gradient)


def test_momentum_with_a_fixed_step_equals_sgd_with_momentum():
    ours, theirs = vector(0, 0, 0), vector(0, 0, 0)
    minimize(lambda: bowl(ours), ours, direction=Momentum(0.5), search=FixedStep(0.01), max_iterations=10)
    optimizer = torch.optim.SGD([theirs], lr=0.01, momentum=0.5)
    for _ in range(10):
        optimizer.zero_grad()
        bowl(theirs).backward()
        optimizer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("problem", TARGET + OTHERS[1:], ids=lambda problem: problem.name)
def test_the_defaults_solve_the_standard_problems(problem):
    x = problem.parameters()
    assert minimize(Watched(problem, x), x).value <= 1e-10


def test_the_ten_take_no_more_evaluations_than_with_torch_or_scipy():
    totals = {name: sum(evaluations(solver, each) for each in TARGET) for name, solver in SOLVERS.items()}
    assert totals["runner"] <= min(totals["torch"], totals["SciPy"], 398)
