"""Where the main thread's time went, by line and by function, from the samples of its stack."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from runner.journal.events.failures import Frame
from runner.model.blocks import Block

# Fewer samples than this say more about chance than about the code.
FEWEST_SAMPLES = 15


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...]
    samples: int
    seconds: float


@dataclass(frozen=True)
class Function:
    """`share` of a block's time was spent in it and in what it calls, and `own_share` in itself."""

    name: str
    file: str
    library: bool
    share: float
    own_share: float

    @property
    def label(self) -> str:
        return "import" if self.name == "<module>" else self.name


@dataclass(frozen=True)
class Profile:
    """The samples with one of a block's lines on their stack. `lines` has each line's share of their time.

    A line's time includes what it calls, so shares can add up to more than 1 where one line calls another.
    """

    samples: int
    seconds: float
    lines: dict[int, float]
    functions: tuple[Function, ...]


def profile(block: Block, stacks: Sequence[Stack]) -> Profile | None:
    """None for a block with too few samples. The slowest function comes first."""
    shown = set(range(block.line, block.line + block.source.count("\n") + 1))
    shown = {line for line in shown if not any(first <= line <= last for first, last in block.opened)}
    samples, seconds = 0, 0.0
    lines: dict[int, float] = defaultdict(float)
    total: dict[tuple[str, str, bool], float] = defaultdict(float)
    own: dict[tuple[str, str, bool], float] = defaultdict(float)
    for stack in stacks:
        inside = [each for each in stack.frames if each.line in shown and each.file == block.file]
        if not inside:
            continue
        samples, seconds = samples + stack.samples, seconds + stack.seconds
        for line in {frame.line for frame in inside}:
            lines[line] += stack.seconds
        if block.parent is None and inside[0] != stack.frames[0]:
            continue  # The block only defined this code, and the one that called it lists the functions.
        called = stack.frames[stack.frames.index(inside[0]) + 1 :]
        keys = [(frame.function, frame.file, frame.library) for frame in called]
        for key in dict.fromkeys(keys):
            total[key] += stack.seconds
        for key in keys[-1:]:
            own[key] += stack.seconds
    if samples < FEWEST_SAMPLES or seconds <= 0:
        return None
    functions = (Function(*key, total[key] / seconds, own[key] / seconds) for key in total)
    return Profile(
        samples,
        seconds,
        {line: lines[line] / seconds for line in sorted(lines)},
        tuple(sorted(functions, key=lambda function: -function.share)),
    )
