"""`not-updated`: parameters that require a gradient never change. Those with one reason are one finding."""

import re
from collections import defaultdict
from collections.abc import Iterator

from runner.basics.quoting import some_of
from runner.journal.events.training import LOOSE_TENSOR, StillParameter, Unchanged
from runner.model.run import Finding, Run

EXPLAINS = ("not-learning", "vanishing-gradients")

_FEWEST_STEPS = 20
# Such a network is copied to or left alone on purpose, and so is a pretrained model's spare head.
_NOT_TRAINED = re.compile(r"(^|[._\[])(target|targ|ema|teacher|momentum|frozen|reference|ref|pooler)", re.I)
_FREEZE = "If they are meant to stay as they are, call requires_grad_(False) on them."
_REASONS = {
    "no-optimizer": (
        "they get gradients, but are in no optimiser",
        f"Make the optimiser from model.parameters(), after the last layer is added or replaced. {_FREEZE}",
    ),
    "replaced": (
        "they get gradients, but are in no optimiser. It holds others that the model no longer has",
        "A layer was replaced after the optimiser was made. Make the optimiser last, from model.parameters().",
    ),
    "unregistered": (
        "they are in a plain list or dict, so model.parameters() leaves them out of the optimiser",
        "Keep the layers in an nn.ModuleList or nn.ModuleDict.",
    ),
    "other-model": (
        "they get gradients, but their module is in no optimiser",
        f"Give the optimiser this module's parameters too. {_FREEZE}",
    ),
    "no-gradient": (
        "they are in the optimiser, but have no gradient when it steps",
        "Look for a layer that forward doesn't use, or for .detach(), .data, torch.tensor(...) or no_grad between "
        "it and the loss. If no layer has a gradient, zero_grad() may come between backward() and step(), or the "
        f"optimiser was made for another copy of the model. {_FREEZE}",
    ),
    "zero-rate": (
        "their learning rate has been 0 throughout",
        f"Check the rate of each parameter group, and that a warm-up schedule's step() is called. {_FREEZE}",
    ),
}


def find(run: Run) -> Iterator[Finding]:
    reported: set[str] = set()
    for optimizer in run.training.optimizers:
        seen = optimizer.seen(Unchanged)
        if seen is None:
            continue
        by_reason = defaultdict(list)
        for each in filter(_is_suspect, seen.parameters):
            by_reason[each.reason].append(each)
        # What a replaced layer leaves in the optimiser belongs to no model, and is the same fault.
        replaced = by_reason.get("no-gradient", ()) if "no-optimizer" in by_reason else ()
        if replaced and all(each.name.startswith(LOOSE_TENSOR) for each in replaced):
            del by_reason["no-gradient"]
            by_reason["replaced"] = by_reason.pop("no-optimizer")
        for reason, still in by_reason.items():
            if reported.issuperset(names := [each.name for each in still]):
                continue
            reported.update(names)
            cause, advice = _REASONS[reason]
            layers = list(dict.fromkeys(re.sub(r"\.(weight|bias)$", "", name) for name in names))
            count = f"{'At least ' if seen.left_out else ''}{sum(each.size for each in still):,}"
            steps = min(each.steps for each in still)
            # A library's model has parts for other tasks, and a module on the side may be a fixed one.
            is_doubtful = reason == "other-model" or (reason == "no-gradient" and not still[0].is_users)
            yield Finding(
                "not-updated",
                "info" if is_doubtful else "warning",
                f"{count} parameters in {some_of(layers)} didn't change in {steps:,} steps: {cause}.",
                advice=advice,
                line=seen.line,
                sections=("layers", "model"),
            )


def _is_suspect(still: StillParameter) -> bool:
    return still.steps >= _FEWEST_STEPS and still.reason in _REASONS and not _NOT_TRAINED.search(still.name)
