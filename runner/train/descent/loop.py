"""The loop: ask for a direction, search along it, then take the step or roll it back."""

import math
import time
from dataclasses import dataclass

from torch import Tensor

from runner import RunnerError
from runner.train.descent.direction import Direction
from runner.train.descent.monitor import Cause, DescentResult, FailedStep, Monitor, Reason, Step
from runner.train.descent.path import SearchPath, Trial
from runner.train.descent.problem import Point, Problem
from runner.train.descent.report import Report
from runner.train.descent.search import Search
from runner.train.descent.vectors import norm

# In a row. It ends a descent whose monitor always asks for another try.
MOST_FAILURES = 10


@dataclass(frozen=True, kw_only=True)
class Settings:
    direction: Direction
    search: Search
    monitor: Monitor | None
    max_iterations: int
    timeout: float | None
    target: float | None
    tolerance: float


class _Ended(BaseException):
    """Not an `Exception`, since it passes through users' searches, which may catch those."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Descent:
    _point: Point

    def __init__(self, problem: Problem, settings: Settings, report: Report) -> None:
        self._problem = problem
        self._settings = settings
        self._report = report
        self._deadline = math.inf if settings.timeout is None else time.monotonic() + settings.timeout
        self._iterations = 0
        self._failures = 0
        self._last: tuple[Trial, Trial] | None = None  # Both ends of the last step, if since a reset.

    def run(self) -> DescentResult:
        problem = self._problem
        try:
            self._begin()
            self._report.start(self._point)
            while True:
                self._iterate()
        except _Ended as ended:
            reason = ended.reason
        finally:
            problem.restore_best()
            self._reset()
            self._report.end(self._iterations)
        assert problem.best is not None
        result = DescentResult(
            reason=reason,
            value=problem.sign * problem.best.value,
            iterations=self._iterations,
            evaluations=problem.evaluations,
        )
        self._report.result(result)
        return result

    def _begin(self) -> None:
        self._reset()
        self._point = self._problem.begin()

    def _reset(self) -> None:
        self._last = None
        if reset := getattr(self._settings.direction, "reset", None):
            reset()

    def _iterate(self) -> None:
        self._check_target()
        if not self._point.is_finite:
            return self._fail("non-finite", final=True)
        if self._point.gradient_norm == 0:
            raise _Ended("converged")
        if self._iterations >= self._settings.max_iterations:
            raise _Ended("max-iterations")
        path = self._path()
        if not -math.inf < path.start.slope < 0:
            return self._fail("not-descent" if math.isfinite(path.start.slope) else "non-finite")
        trial = self._search(path)
        if trial is None or not trial.value < path.start.value:
            return self._fail("no-decrease" if math.isfinite(path.latest.value) else "non-finite")
        return self._take(path.start, trial)

    def _path(self) -> SearchPath:
        point = self._point
        direction = self._settings.direction(point)
        if not isinstance(direction, Tensor) or direction.numel() != len(point.x):
            found = tuple(direction.shape) if isinstance(direction, Tensor) else type(direction).__name__
            raise RunnerError(f"a direction must return a tensor of {len(point.x)} elements, not {found}")
        direction = direction.detach().to(point.x).reshape(-1)
        path = SearchPath(self._problem, point, direction, self._check_limits)
        if -math.inf < path.start.slope < 0:
            path.guess = min(self._guess(path, direction), path.longest)
        return path

    def _guess(self, path: SearchPath, direction: Tensor) -> float:
        if getattr(self._settings.direction, "scaled", True):
            return 1.0
        visible = 50 * self._point.rounding
        if self._last is not None:
            # Hope for somewhat more than the last step gained, so that steps can grow again.
            start, end = self._last
            return max(4 * (start.value - end.value), visible) / -path.start.slope
        # A step of length 1, unless that would be lost in the rounding of the parameters or of the value.
        length = max(1.0, 4 * self._problem.parameters.epsilon * norm(self._point.x))
        if (
            self._iterations == self._failures == 0
            and (diameter := self._problem.region.diameter()) < math.inf
        ):
            # In a closed box L-BFGS-B starts with the whole gradient, which decides between local minima.
            length = max(length, min(self._point.gradient_norm, 10 * diameter))
        return max(length / (norm(direction) or 1.0), visible / -path.start.slope)

    def _search(self, path: SearchPath) -> Trial | None:
        try:
            trial = self._settings.search(path)
        except _Ended:
            if path.lowest is not path.start:
                self._move(path.lowest)
            raise
        if not isinstance(trial, Trial | None):
            raise RunnerError(f"a search must return what path(step) gave it, or None, not {trial!r:.60}")
        return trial

    def _take(self, start: Trial, trial: Trial) -> None:
        self._last = start, trial
        if self._move(trial) == "retry":
            return self._begin()
        self._check_target()
        if self._is_negligible(start.value - trial.value, trial.value):
            raise _Ended("converged")
        return None

    def _is_negligible(self, gain: float, value: float) -> bool:
        return 2 * gain <= self._settings.tolerance * (abs(value) + abs(value + gain) + 1e-10)

    def _gradient_has_vanished(self) -> bool:
        """Whether the last step landed on the minimum, where the gradient is zero but for rounding.

        Near a minimum, what is left to gain goes with the square of the gradient.
        """
        if self._last is None or self._problem.epsilon > self._settings.tolerance:
            return False
        start, end = self._last
        share = end.point.gradient_norm / start.point.gradient_norm
        return share < 0.01 and self._is_negligible((start.value - end.value) * share**2, end.value)

    def _move(self, trial: Trial) -> str | None:
        self._point = point = trial.point
        self._iterations += 1
        self._failures = 0
        self._problem.hold(point)
        step = Step(
            iteration=self._iterations,
            value=self._problem.sign * point.value,
            step_size=trial.step,
            gradient_norm=point.gradient_norm,
            evaluations=self._problem.evaluations,
        )
        self._report.step(step, point)
        return self._ask(step)

    def _fail(self, cause: Cause, *, final: bool = False) -> None:
        self._problem.hold(self._point)
        if cause == "no-decrease" and self._gradient_has_vanished():
            raise _Ended("converged")
        self._failures += 1
        failure = FailedStep(
            iteration=self._iterations + 1,
            value=self._problem.sign * self._point.value,
            cause=cause,
            final=final or self._failures > 1,
            evaluations=self._problem.evaluations,
        )
        self._report.failure(failure)
        if self._ask(failure) == "retry" and self._failures < MOST_FAILURES:
            self._begin()
        elif failure.final:
            raise _Ended("non-finite" if cause == "non-finite" else "stalled")
        else:
            self._reset()

    def _ask(self, event: Step | FailedStep) -> str | None:
        if self._settings.monitor is None:
            return None
        precision = self._problem.parameters.epsilon
        answer = self._settings.monitor(event)
        if answer not in (None, "stop", "retry"):
            raise RunnerError(f'a monitor must return "stop", "retry" or None, not {answer!r:.60}')
        if answer == "stop":
            raise _Ended("stopped")
        return answer if self._problem.parameters.epsilon == precision else "retry"

    def _check_target(self) -> None:
        best, target = self._problem.best, self._settings.target
        if best is not None and target is not None and -math.inf < best.value <= self._problem.sign * target:
            raise _Ended("target")

    def _check_limits(self) -> None:
        self._check_target()
        if time.monotonic() >= self._deadline:
            raise _Ended("timeout")
