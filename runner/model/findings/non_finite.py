"""`non-finite`: a value became NaN or infinite. One such value soon spreads to the rest, so all are one finding.

What was heard of torch has the exact step and the cause, so it outranks the curves. Infinities with which a
metric only starts out are no fault: `best = math.inf` is how a best value is begun.
"""

from collections.abc import Iterator
from math import isfinite, isinf
from typing import NamedTuple

from runner.basics.quoting import some_of
from runner.basics.units import number
from runner.journal.events.training import NonFiniteStep
from runner.model.metrics import Metric, words
from runner.model.run import Finding, Run
from runner.model.training import Optimizer

EXPLAINS = ("diverged", "not-learning", "overfitting", "dead-units", "vanishing-gradients")

_STEEP_RISE = 10
_TOO_FAST = "The loss was growing fast, as it does at too high a learning rate. Lower it tenfold, or clip the gradients."
_BAD_GRADIENT = (
    "sqrt, norm, log and division have no finite gradient at 0: add a small epsilon. "
    "torch.autograd.set_detect_anomaly(True) names the operation."
)
_ADVICE = {
    "batch": "Check the data for missing values, and its normalisation for a division by zero.",
    "loss": "Look for the log or square root of 0 or less, a division by zero, or an exp that overflows. Prefer the "
    "losses that take logits.",
    "update": _BAD_GRADIENT,
    "weights": _BAD_GRADIENT,
    "gradient": _BAD_GRADIENT,
}
_ANY_CAUSE = (
    "The usual causes are too high a learning rate, NaN in the data, and the log of 0 or a division by it."
)


class _BadPoint(NamedTuple):
    metric: Metric
    seconds: float
    step: float
    value: float


def find(run: Run) -> Iterator[Finding]:
    firsts = sorted(filter(None, map(_first, run.metrics.values())), key=lambda each: each.seconds)
    metrics = [each.metric for each in firsts]
    heard = [(seen, each) for each in run.training.optimizers if (seen := each.seen(NonFiniteStep))]
    if heard:
        seen, optimizer = min(heard, key=lambda each: each[0].time)
        yield _from_torch(run, seen, optimizer, [each for each in metrics if each.origin != "torch"])
    elif firsts:
        metric, seconds, step, value = firsts[0]
        message = (
            f"{metric.name} first became {number(value)} at {metric.axis} {number(step)}.{_also(metrics[1:])}"
        )
        # A printed line is dated only roughly, by when the supervisor read it.
        block = None if metric.sample else run.block_at(seconds)
        yield Finding("non-finite", "error", message, step, block, advice=_ANY_CAUSE, curves=(metric.name,))


def _from_torch(run: Run, seen: NonFiniteStep, optimizer: Optimizer, others: list[Metric]) -> Finding:
    step, losses = seen.step, seen.losses
    whose = f" of {optimizer.subject}" if len(run.training.optimizers) > 1 else ""
    message = f"The loss{whose} first became {number(float(seen.value))} at step {step:,}."
    # Backward reaches the last layer first.
    before = seen.layer_count - 1
    layers = "".join(seen.layers[-1:]) + (
        f" and {before:,} layer{'s' * (before > 1)} before it" if before > 0 else ""
    )
    if seen.source == "gradient":
        message = (
            f"The gradient of {layers} became NaN at step {step:,}, while the loss{whose} was still finite."
        )
    elif seen.source == "update":
        message += f" The gradient or update of {layers} came first, at step {step - 1:,}."
        step -= 1
    elif seen.source == "weights":
        message += f" The gradient or update of {layers} came first: their weights were already not finite."
    elif seen.source == "batch":
        message += " The batch came first: it held NaN, while the weights were finite."
    elif seen.source == "loss":
        message += " The weights were still finite, so it arose in the forward pass or the loss."
    if len(losses) > 1:
        message += f" The last finite losses were {', '.join(map(number, losses))}."
    starts = [
        *losses[:1],
        *(optimizer.curves["loss"].points.values[:1] if "loss" in optimizer.curves else ()),
    ]
    is_rising = len(losses) > 1 and any(losses[-1] > _STEEP_RISE * abs(each) for each in starts)
    seconds = optimizer.seconds_at(step)
    return Finding(
        "non-finite",
        "error",
        message + _also(others),
        step,
        None if seconds is None else run.block_at(seconds),
        advice=_TOO_FAST if is_rising and seen.source != "batch" else _ADVICE.get(seen.source, _ANY_CAUSE),
        line=seen.line,
        curves=optimizer.curve_names("loss", "grad_norm"),
        sections=("layers",) if seen.layers else (),
    )


def _first(metric: Metric) -> _BadPoint | None:
    if not metric.first_non_finite:
        return None
    values = metric.points.values
    start = next((index for index, value in enumerate(values) if not isinf(value)), len(values))
    if not ("best" in words(metric.name) or (start < len(values) and isfinite(values[start]))):
        start = 0
    if (index := metric.points[start:].first_non_finite()) is None:
        return None
    index += start
    return _BadPoint(metric, metric.points.seconds[index], metric.steps[index], values[index])


def _also(metrics: list[Metric]) -> str:
    return f" Also not finite: {some_of([each.name for each in metrics])}." if metrics else ""
