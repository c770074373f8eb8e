import itertools
import math
import types

import pytest
import torch

from runner.train import LBFGS, FailedStep, FixedStep, GradientDescent, Step, maximize, minimize
from runner.train.descent import loop
from tests.train.descent.support import Watched, bowl, rosenbrock, vector


def failures(events):
    return [(each.cause, each.final) for each in events if isinstance(each, FailedStep)]


def test_it_converges_at_the_first_step_that_gains_less_than_the_tolerance():
    x, events = vector(0, 0, 0, 0, 0), []
    objective = Watched(lambda x: bowl(x) + 7, x)
    result = minimize(objective, x, tolerance=1e-4, monitor=events.append)
    values = [objective.values[0], *(each.value for each in events)]
    small = [2 * abs(a - b) <= 1e-4 * (abs(a) + abs(b) + 1e-10) for a, b in itertools.pairwise(values)]
    assert small == [False] * (result.iterations - 1) + [True]
    assert (result.reason, result.value) == ("converged", values[-1])
    assert result.evaluations == len(objective.values) == events[-1].evaluations


def test_a_zero_gradient_is_converged_without_a_step():
    x = vector(1, 2)
    result = minimize(lambda: bowl(x), x)
    assert (result.reason, result.iterations, result.evaluations) == ("converged", 0, 1)


@pytest.mark.parametrize("start", [0.1, 0.7, 2.9, 11.3, -123.4])
def test_a_gradient_that_is_zero_but_for_rounding_is_converged(start):
    x = vector(start)
    assert minimize(lambda: (3 * x - 1.1).square().sum() + 5, x).reason == "converged"


def test_no_evaluation_follows_the_one_that_meets_the_target():
    x = vector(-1.2, 1)
    objective = Watched(rosenbrock, x)
    result = minimize(objective, x, target=0.01)
    assert result.reason == "target"
    assert result.value == objective.values[-1] <= 0.01 < min(objective.values[:-1])


@pytest.mark.parametrize("limit", [0, 3])
def test_max_iterations(limit):
    x = vector(-1.2, 1)
    result = minimize(lambda: rosenbrock(x), x, max_iterations=limit)
    assert (result.reason, result.iterations) == ("max-iterations", limit)


def test_a_timeout_ends_a_search_midway_and_keeps_its_best_trial(monkeypatch):
    x = vector(0)
    objective = Watched(lambda x: -x.sum(), x)
    monkeypatch.setattr(loop, "time", types.SimpleNamespace(monotonic=lambda: len(objective.values)))
    result = minimize(objective, x, timeout=3)
    assert (result.reason, result.iterations, result.evaluations) == ("timeout", 1, 3)
    assert -x.item() == result.value == min(objective.values) < 0


@pytest.mark.parametrize("search", [None, lambda path: None, lambda path: path(0.0), lambda path: path.start])
def test_a_search_that_cannot_move_is_stalled_after_one_more_try(search):
    x, events = vector(3, 4), []
    wrong_gradient = lambda: 2 * bowl(x).detach() - bowl(x)  # noqa: E731
    result = minimize(wrong_gradient, x, search=search, monitor=events.append)
    assert (result.reason, result.iterations, x.tolist()) == ("stalled", 0, [3, 4])
    assert failures(events) == [("no-decrease", False), ("no-decrease", True)]


def test_an_uphill_direction_is_reset_and_tried_again():
    class Forgetful:
        calls = 0

        def __call__(self, point):
            self.calls += 1
            return point.gradient if self.calls == 3 else -point.gradient

        def reset(self):
            self.calls = 0

    x, events = vector(0, 0, 0), []
    result = minimize(lambda: bowl(x), x, direction=Forgetful(), max_iterations=5, monitor=events.append)
    assert result.iterations == 5
    assert failures(events) == [("not-descent", False)] * 2


def test_a_failed_step_is_rolled_back_before_the_monitor_sees_it():
    x, seen = vector(3.0), []
    options = {"direction": GradientDescent(), "search": FixedStep(10)}
    result = minimize(lambda: x.log().square().sum(), x, monitor=lambda _: seen.append(x.item()), **options)
    assert (result.reason, seen, x.item()) == ("non-finite", [3, 3], 3)


@pytest.mark.parametrize("function", [torch.log, torch.sqrt, lambda x: x * math.nan, torch.reciprocal])
def test_a_start_that_is_not_finite(function):
    x = vector(0)
    result = minimize(lambda: function(x).sum(), x, target=-1)
    assert (result.reason, result.evaluations, x.item()) == ("non-finite", 1, 0)


def test_the_monitor_stops_it():
    x = vector(-1.2, 1)
    result = minimize(lambda: rosenbrock(x), x, monitor=lambda step: "stop" if step.iteration == 4 else None)
    assert (result.reason, result.iterations) == ("stopped", 4)


def test_the_monitor_goes_on_in_float64():
    def run(monitor):
        model = torch.nn.ParameterList([vector(-1.2, 1, dtype=torch.float32)])
        result = minimize(
            lambda: rosenbrock(model[0]) + 1000,
            model.parameters(),
            tolerance=1e-14,
            monitor=lambda event: monitor(event, model),
        )
        return result, (model[0] - 1).abs().max().item()

    def promote(event, model):
        if isinstance(event, FailedStep) and event.final and model[0].dtype == torch.float32:
            model.double()
            return "retry"
        return None

    (single, single_error), (_, double_error) = run(lambda *_: None), run(promote)
    assert single.reason == "stalled"
    assert double_error < 1e-6 < single_error


def test_a_change_of_dtype_counts_as_a_retry():
    x = vector(-1.2, 1, dtype=torch.float32)
    minimize(lambda: rosenbrock(x), x, monitor=lambda _: setattr(x, "data", x.data.double()))
    assert (x.dtype, x.tolist()) == (torch.float64, pytest.approx([1, 1], abs=1e-9))


def test_a_restart_from_elsewhere_does_not_lose_the_best_point():
    def restart(step):
        if step.iteration == 20:
            x.data.fill_(50)
            return "retry"
        return None

    x = vector(-1.2, 1)
    objective = Watched(rosenbrock, x)
    result = minimize(objective, x, max_iterations=21, monitor=restart)
    assert result.value == min(objective.values) < 1 < objective.values[-1]
    assert torch.equal(x, objective.best_point)


def test_a_monitor_that_always_retries_does_not_hang_it():
    x, events = vector(3), []
    result = minimize(
        lambda: bowl(x), x, search=lambda _: None, monitor=lambda event: events.append(event) or "retry"
    )
    assert (result.reason, len(events)) == ("stalled", loop.MOST_FAILURES)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("calls", [1, 2, 7, 12])
def test_the_parameters_are_at_the_best_point_after_an_exception(error, calls):
    x = vector(-1.2, 1)
    watched = Watched(rosenbrock, x)

    def objective():
        if len(watched.values) == calls:
            raise error
        return watched()

    with pytest.raises(error):
        minimize(objective, x)
    assert torch.equal(x, watched.best_point)


def test_the_best_point_may_be_one_that_the_search_passed_over():
    x = vector(0)
    search = lambda path: [path(0.5), path(0.1)][1]  # noqa: E731
    result = minimize(lambda: bowl(x), x, direction=GradientDescent(), search=search, max_iterations=1)
    assert (result.value, x.item()) == (0, 1)


def test_maximize_keeps_the_sign_of_the_objective():
    x, events = vector(0, 0), []
    result = maximize(lambda: 10 - bowl(x), x, target=9.9, monitor=events.append)
    values = [each.value for each in events if isinstance(each, Step)]
    assert (result.reason, values) == ("target", sorted(values))
    assert result.value == values[-1] == (10 - bowl(x)).item() >= 9.9


def test_a_direction_can_be_used_again():
    direction = LBFGS()
    for size in (3, 5):
        x = vector(*[0] * size)
        assert minimize(Watched(bowl, x), x, direction=direction).value < 1e-15
