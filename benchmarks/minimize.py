"""Compares `minimize` with torch's L-BFGS and SciPy's L-BFGS-B: `python -m benchmarks.minimize`.

Exits with 1 if a target is missed.
"""

import dataclasses
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence

import numpy as np
import scipy.optimize
import torch
from rich.console import Console
from rich.table import Table
from torch import Tensor

from benchmarks.minimize_problems import OTHERS, TARGET, Problem
from runner.train import LBFGS, Clamp, minimize

Function = Callable[[Tensor], Tensor]
Solver = Callable[[Function, Tensor], object]
GOAL = 1e-10
ITERATIONS = 1000


def with_runner(function: Function, x: Tensor) -> None:
    minimize(lambda: function(x), x, max_iterations=ITERATIONS)


def with_torch(function: Function, x: Tensor, history: int = 100, iterations: int = ITERATIONS) -> None:
    optimizer = torch.optim.LBFGS(
        [x],
        max_iter=iterations,
        max_eval=25 * iterations,
        history_size=history,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        value = function(x)
        value.backward()
        return value

    optimizer.step(closure)


def with_scipy(function: Function, x: Tensor, bounds: tuple[float, float] | None = None) -> float:
    def value_and_gradient(array: np.ndarray) -> tuple[float, np.ndarray]:
        point = torch.tensor(array, requires_grad=True)
        value = function(point)
        return value.item(), torch.autograd.grad(value, point)[0].numpy()

    options = {"ftol": 0, "gtol": 0, "maxiter": ITERATIONS}
    limits = bounds and [bounds] * len(x)
    return scipy.optimize.minimize(
        value_and_gradient, x.detach().numpy(), jac=True, method="L-BFGS-B", bounds=limits, options=options
    ).fun


SOLVERS: dict[str, Solver] = {"runner": with_runner, "torch": with_torch, "SciPy": with_scipy}


class Reached(Exception):
    pass


def evaluations(solver: Solver, problem: Problem, goal: float = GOAL) -> float:
    """How many it takes to see a value at or under the goal. Infinite if the solver stops before."""
    calls = 0

    def counted(x: Tensor) -> Tensor:
        nonlocal calls
        calls += 1
        value = problem(x)
        if value <= goal:
            raise Reached
        return value

    try:
        solver(counted, problem.parameters())
    except Reached:
        return calls
    return math.inf


def compare(title: str, problems: Sequence[Problem]) -> dict[str, float]:
    """Print the evaluations, and return their totals over the problems that every solver solved."""
    rows = {each.name: [evaluations(solver, each) for solver in SOLVERS.values()] for each in problems}
    totals = np.sum([row for row in rows.values() if max(row) < math.inf], axis=0)
    table = Table("problem", *SOLVERS, title=f"{title}: evaluations to reach {GOAL}")
    for name, row in {**rows, "total where all did": totals}.items():
        table.add_row(name, *(f"{each:.0f}" if each < math.inf else "not reached" for each in row))
    Console().print(table)
    missed = any(row[0] == math.inf for row in rows.values())
    return {**dict(zip(SOLVERS, totals, strict=True)), **({"runner": math.inf} if missed else {})}


def compare_clamped(low: float, high: float) -> bool:
    table = Table("problem", "runner", "SciPy", title=f"Lowest value with Clamp({low}, {high})")
    agree = True
    for problem in TARGET + OTHERS[2:]:
        x = problem.parameters()
        theirs = with_scipy(problem, x, (low, high))
        ours = minimize(lambda: problem(x), x, region=Clamp(low, high), max_iterations=ITERATIONS).value  # noqa: B023
        agree &= ours <= theirs + 1e-6 * abs(theirs) + GOAL
        table.add_row(problem.name, f"{ours:.9g}", f"{theirs:.9g}")
    Console().print(table)
    return agree


def own_seconds(solver: Solver, size: int) -> float:
    """CPU time outside the objective's forward and backward passes."""
    weights = torch.logspace(0, 4, size)
    inside = 0.0

    class Quadratic(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            nonlocal inside
            began = time.process_time()
            context.gradient = weights * x
            value = context.gradient.dot(x) / 2
            inside += time.process_time() - began
            return value

        @staticmethod
        def backward(context, _):
            return context.gradient

    x = torch.ones(size, requires_grad=True)
    began = time.process_time()
    solver(Quadratic.apply, x)
    return time.process_time() - began - inside


def compare_time(history: int, iterations: int, size: int = 10**6) -> bool:
    def ours(function: Function, x: Tensor) -> None:
        result = minimize(lambda: function(x), x, direction=LBFGS(history), max_iterations=iterations)
        assert result.iterations == iterations, result

    solvers = (ours, lambda function, x: with_torch(function, x, history, iterations))
    rounds = [[own_seconds(solver, size) for solver in solvers] for _ in range(3)]
    mine, theirs = (1000 * statistics.median(each) / iterations for each in zip(*rounds, strict=True))
    print(f"Own CPU an iteration, {size:,} float32, history {history}: {mine:.1f} ms; torch {theirs:.1f} ms")
    return mine <= theirs


def main() -> int:
    torch.set_num_threads(1)
    os.environ["RUNNER_DISABLED"] = "1"  # Hundreds of small descents would each leave a block in a report.
    totals = compare("The ten problems", TARGET)
    compare("Other problems", OTHERS)
    farther = [dataclasses.replace(each, start=[10 * x for x in each.start]) for each in TARGET]
    compare("The ten from ten times as far", farther)
    met = {
        "evaluations": totals["runner"] <= min(totals["torch"], totals["SciPy"]),
        "Clamp": compare_clamped(-0.5, 0.8),
        "time": all([compare_time(5, 40), compare_time(20, 60), compare_time(100, 110)]),
    }
    for name, is_met in met.items():
        print(f"{name}: {'met' if is_met else 'MISSED'}")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
