"""A metric, and what its name tells about it."""

import math
import re
from array import array
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from runner.model.points import Points

_LOWER = re.compile(
    r".*loss(es)?|cost|err(or|ors)?|r?mse|mae|mape|nll|ppl|perplexity|[wc]er|fid|lpips|residual|regret|bp[cd]"
    r"|brier"
)
_HIGHER = re.compile(
    r"acc|accuracy|score|reward|returns?|f1|precision|recall|auc|auroc|m?iou|dice|psnr|snr|ssim|bleu|rouge"
    r"|map|ap|r2|top\d|hits|elbo|likelihood"
)
_MINOR = re.compile(
    r"lr|time|wall|seconds?|secs?|ms|dt|elapsed|duration|runtime|speed|throughput|fps|sps|it|mem|memory|mfu"
    r"|epoch|eta|flos|momentum"
)
_MINOR_PHRASE = re.compile(
    r"learning rate|step size|grad(ient)? norm|gnorm|\bper (s|sec|second)\b|loss scale"
)
_NO_DIRECTION = frozenset({"std", "var", "variance", "weight", "scale", "coef", "count"})
_TRAINING = frozenset({"train", "training", "fit"})
_HELD_OUT = frozenset({"val", "valid", "validation", "dev", "eval", "evaluation", "test", "holdout"})
_SPLITS = _TRAINING | _HELD_OUT


@lru_cache(2**14)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+|[^\W_]+", name))


def stem(name: str) -> tuple[str, ...]:
    """The name without the part that says which data it is of: the same for `train/loss` and `val_loss`."""
    return tuple(word for word in words(name) if word not in _SPLITS) or words(name) or (name,)


def is_held_out(name: str) -> bool:
    return not _HELD_OUT.isdisjoint(words(name))


@dataclass(frozen=True, kw_only=True)
class Metric:
    """`origin` is `log`, `tensorboard` or `printed`.

    `points` has all `count` points, but in a live report, where it is thinned and `trend` has the means of
    all, or is empty. `earlier` has those that a resumed attempt replaced. `axis` names the steps, and `sample`
    is a printed one's line.
    """

    name: str
    origin: str
    points: Points = field(repr=False)
    count: int
    earlier: tuple[Points, ...] = field(default=(), repr=False)
    trend: Points | None = field(default=None, repr=False)
    axis: str = "step"
    sample: str | None = None
    minor: bool = False

    @cached_property
    def values(self) -> tuple[float, ...]:
        return tuple(self.points.values)

    @cached_property
    def steps(self) -> tuple[float, ...]:
        return tuple(map(_tidy, self.points.steps))

    @cached_property
    def seconds(self) -> tuple[float, ...]:
        return tuple(self.points.seconds)

    @property
    def last(self) -> float:
        return self.points.values[-1]

    @property
    def last_step(self) -> float:
        return _tidy(self.points.steps[-1])

    @cached_property
    def min(self) -> float:
        """NaN only if every value is."""
        return min(self._numbers, default=math.nan)

    @cached_property
    def max(self) -> float:
        return max(self._numbers, default=math.nan)

    @cached_property
    def first_non_finite(self) -> tuple[float, float] | None:
        """The step and value of the first NaN or infinity."""
        index = self.points.first_non_finite()
        return None if index is None else (_tidy(self.points.steps[index]), self.points.values[index])

    @cached_property
    def is_minor(self) -> bool:
        """Whether it is a rate or a timing, which comes after the main curves."""
        found = words(self.name)
        if self.minor or _MINOR_PHRASE.search(" ".join(found)):
            return True
        return self._goal is None and any(map(_MINOR.fullmatch, found))

    @property
    def direction(self) -> str | None:
        """`min` or `max`, where the name tells which is better."""
        return None if self.is_minor else self._goal

    @cached_property
    def best(self) -> tuple[float, float] | None:
        """The step and value of the best finite point."""
        values = self.points.values
        finite = filter(math.isfinite, values) if self.first_non_finite else values
        best = self.direction and {"min": min, "max": max}[self.direction](finite, default=None)
        return (_tidy(self.points.steps[values.index(best)]), best) if isinstance(best, float) else None

    @cached_property
    def _goal(self) -> str | None:
        found = words(self.name)
        if _NO_DIRECTION.intersection(found) or (
            found and _MINOR.fullmatch(found[-1]) and found[-1] != "epoch"
        ):
            return None
        if "neg" in found or "negative" in found:  # `neg_loss` may be a loss negated, or that of negatives.
            return "min" if "likelihood" in found else None
        if any(map(_LOWER.fullmatch, found)):
            return "min"
        return "max" if any(map(_HIGHER.fullmatch, found)) else None

    @property
    def _numbers(self) -> "list[float] | array[float]":
        values = self.points.values
        return [value for value in values if value == value] if self.first_non_finite else values


def by_importance(metrics: dict[str, Metric]) -> list[Metric]:
    """Curves before single values, those with a direction before others, and rates and timings last."""
    return sorted(metrics.values(), key=lambda each: (each.is_minor, each.count < 2, each.direction is None))


def _tidy(step: float) -> float:
    return int(step) if step.is_integer() else step
