"""A sweep as plain data: its trials, their ranking and their failures.

An ended trial is read from the sweep's own journal. Only one with no recorded end is read from its folder.
"""

import math
import re
from array import array
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runner.basics.errors import RunnerError
from runner.journal.events.sweep import Cause, Curve, Goal, Result, Still, SweepPlan, TrialEnd, TrialStart
from runner.journal.folder import RunFolder, check_id
from runner.journal.reader import JournalReader
from runner.model.as_typed import plan_as_typed
from runner.model.collect.builder import RunBuilder
from runner.model.listing.relatives import is_child
from runner.model.points import Points
from runner.model.trial_result import result_of

__all__ = ["Cause", "Curve", "Goal", "Result", "Still", "Sweep", "SweepBuilder", "SweepPlan", "Trial"]

_NOT_RUN = Result(status="not-run")
_NOT_FINITE = {"NaN", "Infinity", "-Infinity"}
_VARYING = re.compile(r"0x[0-9a-f]+|[-+]?\d[\d.]*(?:e[-+]?\d+)?|'[^']*'|\"[^\"]*\"")


def trial_id(sweep_id: str, number: int) -> str:
    return f"{sweep_id}-{number:03}"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """`workers` has an entry for each try, which is None for one that ran on the sweep's own machine."""

    number: int
    id: str
    params: dict[str, Any]
    result: Result
    workers: tuple[str | None, ...] = ()

    @property
    def status(self) -> str:
        """A run's status, or `not-run`."""
        return self.result.status

    @property
    def label(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.params.items())

    def last(self, metric: str) -> float | None:
        curve = self.result.curves.get(metric)
        return float(curve.values[-1]) if curve else None

    def points(self, metric: str) -> Points:
        return _points(self.result.curves[metric])

    def trend(self, metric: str) -> Points | None:
        curve = self.result.trends.get(metric)
        return None if curve is None else _points(curve) if _is_sound(curve) else Points()


def _points(curve: Curve) -> Points:
    return Points(array("d", curve.steps), array("d", map(float, curve.values)), array("d", curve.seconds))


@dataclass(frozen=True, kw_only=True)
class Sweep:
    plan: SweepPlan
    trials: tuple[Trial, ...]

    def score(self, trial: Trial) -> float | None:
        """The last value of the goal's metric."""
        return trial.last(self.plan.goal.metric) if self.plan.goal else None

    @cached_property
    def ranked(self) -> tuple[Trial, ...]:
        """The finished trials with a finite score, the best first and the earlier among equals."""
        sign = -1 if self.plan.goal and self.plan.goal.direction == "max" else 1
        scores = ((self.score(trial), trial) for trial in self.trials if trial.status == "finished")
        pairs = [
            (sign * score, trial) for score, trial in scores if score is not None and math.isfinite(score)
        ]
        return tuple(trial for _, trial in sorted(pairs, key=lambda pair: pair[0]))

    @cached_property
    def leaderboard(self) -> tuple[Trial, ...]:
        """The ranked trials, then those still running, then the rest."""
        placed = {trial.number for trial in self.ranked}
        order = {"running": 0, "finished": 1, "not-run": 3}
        rest = (trial for trial in self.trials if trial.number not in placed)
        return (*self.ranked, *sorted(rest, key=lambda trial: order.get(trial.status, 2)))

    @cached_property
    def failures(self) -> tuple[tuple[Cause, tuple[Trial, ...]], ...]:
        """The commonest first. Messages that differ only in numbers and quoted values are one cause."""
        groups: dict[object, tuple[Cause, list[Trial]]] = {}
        for trial in self.trials:
            if cause := trial.result.cause:
                key = cause.type, cause.own, _VARYING.sub("_", cause.message)
                groups.setdefault(key, (cause, []))[1].append(trial)
        ordered = sorted(groups.values(), key=lambda group: -len(group[1]))
        return tuple((cause, tuple(trials)) for cause, trials in ordered)

    @cached_property
    def warning(self) -> str | None:
        """Why trials have finished and yet none is the best."""
        finished = [trial for trial in self.trials if trial.status == "finished"]
        if self.plan.goal is None or self.ranked or not finished:
            return None
        metric = self.plan.goal.metric
        if any(self.score(trial) is not None for trial in finished):
            return f"No finished trial ended with a finite value of {metric}."
        names = ", ".join(dict.fromkeys(name for trial in finished for name in trial.result.names))
        return f"No finished trial has a metric named {metric}. They have {names or 'none at all'}."


class SweepBuilder:
    """Can bring a sweep up to date by reading only what is new."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._reader = JournalReader(folder)
        self._plan = SweepPlan(grid={}, points=())
        self._workers: dict[int, list[str | None]] = {}
        self._ids: dict[int, str] = {}
        self._results: dict[int, Result] = {}
        self._open: dict[int, RunBuilder] = {}
        self._in_this_attempt: set[int] = set()

    def update(self, *, running: bool) -> Sweep:
        """`running` says whether the sweep itself is."""
        for _, event in self._reader.read():
            if isinstance(event, SweepPlan):
                self._plan = plan_as_typed(event)
                self._in_this_attempt.clear()
            elif isinstance(event, TrialStart) and _is_id(event.id):
                self._ids[event.number] = event.id  # The sweep's own folder may have been renamed since.
                self._workers.setdefault(event.number, []).append(event.worker)
                self._results.pop(event.number, None)
                self._in_this_attempt.add(event.number)
            elif isinstance(event, TrialEnd) and all(map(_is_sound, event.result.curves.values())):
                stills = {name: each for name, each in event.result.stills.items() if self._has(each)}
                self._results[event.number] = replace(event.result, stills=stills)
                self._open.pop(event.number, None)
        trials = (
            Trial(
                number=number,
                id=self._ids.get(number) or trial_id(self._folder.id, number),
                params=params,
                result=self._results.get(number) or self._unended(number, running),
                workers=tuple(self._workers.get(number, ())),
            )
            for number, params in enumerate(self._plan.points, 1)
        )
        return Sweep(plan=self._plan, trials=tuple(trials))

    def _has(self, still: Still) -> bool:
        return self._folder.inside(still.path) is not None

    def _unended(self, number: int, running: bool) -> Result:
        if number not in self._workers:
            return _NOT_RUN
        folder = RunFolder(self._folder.path.with_name(self._ids[number]))
        try:
            run = self._open.setdefault(number, RunBuilder(folder, bounded=True)).update()
            # A sweep from elsewhere must not show, and so export, a run that it only names.
            is_own = is_child(self._folder, run.parent)
            result = replace(result_of(run, self._plan.goal), stills={}) if is_own else _NOT_RUN
        except (OSError, RunnerError):
            result = _NOT_RUN
        # Its folder may not be there yet, or may still show the try before.
        is_running = running and number in self._in_this_attempt
        return replace(result, status="running", cause=None) if is_running else result


def _is_id(text: str) -> bool:
    try:
        check_id(text)
    except RunnerError:
        return False
    return True


def _is_sound(curve: Curve) -> bool:
    texts = {value for value in curve.values if isinstance(value, str)}
    return len(curve.steps) == len(curve.values) == len(curve.seconds) > 0 and texts <= _NOT_FINITE
