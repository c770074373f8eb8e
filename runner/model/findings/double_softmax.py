"""`double-softmax`: a softmax feeds cross-entropy, which applies one itself."""

import math
import re
from collections.abc import Iterator

from runner.journal.events.training import LossTraced
from runner.model.run import Finding, Run

EXPLAINS = ("not-learning", "vanishing-gradients")

_KEEPS_VALUES = re.compile(
    r"\w*View|Reshape\w*|Squeeze|Unsqueeze|Permute|Transpose|T|Clone|ToCopy|Alias|Slice|Select"
)


def find(run: Run) -> Iterator[Finding]:
    for optimizer in run.training.optimizers:
        seen = optimizer.seen(LossTraced)
        if (
            seen
            and next((each for each in seen.inputs if not _KEEPS_VALUES.fullmatch(each)), None) == "Softmax"
        ):
            message = "A softmax feeds the cross-entropy loss, which applies softmax again."
            if seen.classes and seen.classes > 1:
                floor = math.log(math.e + seen.classes - 1) - 1
                message += f" With {seen.classes:,} classes the cross-entropy can't fall below {floor:.3g}."
            yield Finding(
                "double-softmax",
                "warning",
                message,
                advice="Remove the softmax at the end of the model, and give the loss the raw scores (logits). "
                "Apply softmax only where you need probabilities.",
                line=seen.line,
                curves=optimizer.curve_names("loss"),
                sections=("model",),
            )
            return
