"""What the first screen says about how a run went."""

from collections import defaultdict
from dataclasses import dataclass

from runner.model.blocks import Block
from runner.model.failures import Failure
from runner.model.run import Run
from runner.render import formats

_SMALLEST_SHARE = 0.005
_MOST_SLICES = 40
_SIGNALS = {
    "SIGSEGV": "a segmentation fault in native code",
    "SIGABRT": "an abort in native code",
    "SIGBUS": "a bus error, often from shared memory that ran out",
    "SIGILL": "an instruction that this CPU doesn't have",
    "SIGFPE": "an arithmetic fault in native code",
    "SIGINT": "Ctrl-C",
    "SIGHUP": "its terminal closed",
}


@dataclass(frozen=True)
class Slice:
    """A block's own time, without that of the blocks inside it."""

    block: Block
    seconds: float
    share: float


def time_slices(run: Run) -> list[Slice]:
    """In the order of the blocks, without those too small to see."""
    inner: dict[str | None, float] = defaultdict(float)
    for block in run.blocks:
        inner[block.parent] += block.seconds
    own = [(block, max(0.0, block.seconds - inner[block.id])) for block in run.blocks]
    total = sum(seconds for _, seconds in own)
    largest = sorted((seconds for _, seconds in own), reverse=True)[:_MOST_SLICES]
    floor = max(total * _SMALLEST_SHARE, largest[-1]) if total else 1.0
    return [Slice(block, seconds, seconds / total) for block, seconds in own if seconds >= floor][
        :_MOST_SLICES
    ]


def ending(run: Run) -> str:
    """How a run that didn't finish came to its end, as far as no exception says so."""
    parts = [run.reason[0].upper() + run.reason[1:].rstrip(".") + "."] if run.reason else []
    if run.signal:
        meaning = f" ({_SIGNALS[run.signal]})" if run.signal in _SIGNALS else ""
        parts.append(
            f"The script {'was ended by' if run.status == 'crashed' else 'got'} {run.signal}{meaning}."
        )
    elif run.status == "failed" and run.exit_code and not any(failure.fatal for failure in run.failures):
        parts.append(f"The script exited with status {run.exit_code}.")
    return " ".join(parts)


def headline(run: Run) -> Failure | None:
    """The failure that ended the run."""
    return next((failure for failure in run.failures if failure.fatal and run.status != "finished"), None)


def last_block(run: Run) -> Block | None:
    """The innermost block that is running, or in which the run came to a bad end."""
    if run.status == "finished":
        return None
    if failure := headline(run):
        return next((block for block in run.blocks if block.id == failure.block), None)
    started = [
        block for block in run.blocks if block.passes and block.passes[-1].status in ("running", "failed")
    ]
    last = max((block for block in run.blocks if block.depth == 0 and block.count), key=_time, default=None)
    return max(
        (block for block in started if last in started and block.time >= last.time), key=_time, default=None
    )


def _time(block: Block) -> int:
    return block.time


def non_finite(run: Run) -> list[str]:
    found = sorted(
        (first[0], name, formats.number(first[1]), metric.axis)
        for name, metric in run.metrics.items()
        if (first := metric.first_non_finite)
    )
    return [
        f"{name} first became {value} at {axis} {formats.number(step)}."
        for step, name, value, axis in found[:3]
    ]


def timing_line(block: Block) -> str:
    where = f"Code from {block.file}:{block.line}"
    if block.status == "not-run":
        return f"{where} was not run"
    if block.status == "running":
        return f"{where} has been running for {block.seconds:.2f} seconds"
    if block.gc_seconds is None:
        return f"{where} ran for {block.seconds:.2f} seconds, until its process ended"
    return f"{where} executed in {block.seconds:.2f} seconds ({block.gc_seconds:.3f} gc)"


def measures(block: Block) -> list[str]:
    """What follows the timing line."""
    parts = []
    if block.count > 1:
        median, slowest = formats.duration(block.median_seconds), formats.duration(block.slowest_seconds)
        parts.append(f"{block.count:,} passes, median {median}, slowest {slowest}")
    if block.cpu_seconds is not None:
        parts.append(f"CPU {formats.duration(block.cpu_seconds)}")
    if block.peak_bytes:
        parts.append(f"peak memory {formats.size(block.peak_bytes)}")
    return parts
