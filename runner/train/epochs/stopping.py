"""When training stops. But for the clock, that follows from the scores, so a resumed run decides alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from runner import RunnerError

Reason = Literal["epochs", "patience", "target", "timeout", "non-finite"]
Score = Literal["loss", "accuracy", "precision", "recall", "f1"]
CLASS_FIGURES = ("accuracy", "precision", "recall", "f1")


@dataclass(frozen=True)
class FitResult:
    """Epochs count from 1, and `scores` has one for each. `best_epoch` is 0 if none has a finite score."""

    reason: Reason
    best_epoch: int
    best_score: float
    scores: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Stopping:
    epochs: int
    patience: int | None
    min_delta: float
    score: Score
    target: float | None
    timeout: float | None

    def __post_init__(self) -> None:
        if self.score not in ("loss", *CLASS_FIGURES):
            raise RunnerError(f"score must be one of loss, {', '.join(CLASS_FIGURES)}, not {self.score!r}")
        for name, least in (("epochs", 0), ("patience", 1), ("min_delta", 0), ("timeout", 0)):
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise RunnerError(f"{name} must be at least {least}, not {value!r}")
        if self.score != "loss" and self.target is not None and not 0 <= self.target <= 1:
            raise RunnerError(f"a target for {self.score} must be from 0 to 1, not {self.target!r}")

    def reason(self, scores: Sequence[float]) -> Reason | None:
        if scores and not math.isfinite(scores[-1]):
            return "non-finite"
        costs = [self._cost(score) for score in scores]
        if costs and self.target is not None and min(costs) <= self._cost(self.target):
            return "target"
        # Against the last improvement that counted, so that small ones add up.
        mark, waited = math.inf, 0
        for cost in costs:
            mark, waited = (cost, 0) if cost < mark - self.min_delta else (mark, waited + 1)
        if self.patience is not None and waited >= self.patience:
            return "patience"
        return "epochs" if len(scores) >= self.epochs else None

    def best_epoch(self, scores: Sequence[float]) -> int:
        """The earliest of the best, whatever `min_delta` is."""
        finite = ((self._cost(score), epoch) for epoch, score in enumerate(scores, 1) if math.isfinite(score))
        return min(finite, default=(0, 0))[1]

    def result(self, reason: Reason, scores: Sequence[float]) -> FitResult:
        best = self.best_epoch(scores)
        return FitResult(reason, best, scores[best - 1] if best else math.nan, tuple(scores))

    def explain(self, reason: Reason) -> str:
        if reason == "patience":
            margin = f" by more than {self.min_delta:g}" if self.min_delta else ""
            wait = "one epoch" if self.patience == 1 else f"{self.patience} epochs"
            return f"the {self.score} did not improve{margin} for {wait}"
        return {
            "epochs": "that was the last epoch",
            "target": f"the {self.score} reached {self.target}",
            "timeout": f"{self.timeout} seconds had passed",
            "non-finite": "the loss was NaN or infinite",
        }[reason]

    def _cost(self, score: float) -> float:
        return score if self.score == "loss" else -score
