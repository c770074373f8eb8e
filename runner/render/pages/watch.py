"""What the pages show of dumps, sampled lines and resources."""

import itertools
import re
from dataclasses import dataclass

from runner.journal.events.failures import Frame
from runner.model import memory_growth
from runner.model.blocks import Block
from runner.model.dumps import Dump, DumpFrame, ThreadGroup
from runner.model.profile import Function, Profile, profile
from runner.model.run import Run
from runner.render.charts.resources import resource_charts

# A shorter run has too few readings to be worth the second that drawing takes.
_SHORTEST_CHARTED_SECONDS = 5.0
_SHORTEST_PROFILED_SECONDS = 0.5
_SMALLEST_SHARE = 0.02
_MOST_FUNCTIONS = 8
_MOST_LINES = 5
_MOST_LAST_FRAMES = 6
_MOST_WHOLE_DUMPS = 3
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|can't allocate memory|bad_alloc", re.IGNORECASE)


@dataclass(frozen=True)
class SlowLine:
    number: int
    share: float
    source: str


@dataclass(frozen=True)
class ShownStack:
    """A str among the `rows` stands for frames that repeat or are left out. `native` has the frames below."""

    rows: tuple[Frame | str, ...]
    native: tuple[Frame, ...]

    @property
    def parts(self) -> list[tuple[bool, list[Frame | str]]]:
        """Stretches of rows, and whether each is folded: library frames are, but for the innermost of all."""
        stretches = itertools.groupby(self.rows[:-1], lambda row: isinstance(row, Frame) and row.library)
        parts = [(is_library, list(rows)) for is_library, rows in stretches]
        return [
            *((is_library and len(rows) > 1, rows) for is_library, rows in parts),
            (False, [*self.rows[-1:]]),
        ]

    @property
    def text(self) -> str:
        lines = [line for row in self.rows for line in ([row] if isinstance(row, str) else _lines(row))]
        return "\n".join([*lines, *(f"native {frame.function} ({frame.file})" for frame in self.native)])


class WatchView:
    """The templates have it as `page.watch`. `charts` are drawn as pictures along with the curves.

    `leading` are those on the first screen, where memory may be why the run ended, and `trailing` the rest.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._profiles: dict[str, Profile | None] = {}
        fatal = next((failure for failure in run.failures if failure.fatal), None)
        has_stack = fatal is not None or any(dump.reason in ("stop", "timeout") for dump in run.dumps)
        is_abrupt = run.status in ("lost", "crashed", "interrupted")
        self.last_seen = run.watched.last_seen if is_abrupt and not has_stack else None
        self.last_stack = ShownStack(self.last_seen.stack[-_MOST_LAST_FRAMES:] if self.last_seen else (), ())
        is_killed = run.status == "lost" or (run.status == "crashed" and run.signal == "SIGKILL")
        errors = (f"{error.type} {error.message}" for error in (fatal.errors if fatal else ()))
        suspects_memory = is_killed or any(map(_OUT_OF_MEMORY.search, errors))
        self.charts = (
            resource_charts(run) if suspects_memory or run.seconds >= _SHORTEST_CHARTED_SECONDS else []
        )
        self.leading = [chart for chart in self.charts if suspects_memory and chart.unit == "bytes"]
        self.trailing = [chart for chart in self.charts if not (suspects_memory and chart.unit == "bytes")]
        growths = {
            "Memory": memory_growth.growth(run.blocks, run.watched.readings),
            "GPU memory": memory_growth.gpu_growth(run.blocks, run.watched.readings),
        }
        self.growths = {name: growth for name, growth in growths.items() if growth}
        self.suspects_memory = suspects_memory

    def profile(self, block: Block) -> Profile | None:
        if block.id not in self._profiles:
            self._profiles[block.id] = profile(block, self._run.watched.stacks) if block.count else None
        return self._profiles[block.id]

    def shading(self, block: Block) -> dict[int, float]:
        """Each line's share of the block's time, from 0 to 1, by its number."""
        found = self.profile(block)
        return found.lines if found and "\n" in block.source else {}

    def slow_lines(self, block: Block) -> list[SlowLine]:
        """For Markdown, which can't shade."""
        source = block.source.split("\n")
        shares = sorted(self.shading(block).items(), key=lambda pair: -pair[1])[:_MOST_LINES]
        return [
            SlowLine(number, share, source[number - block.line].strip())
            for number, share in sorted(shares)
            if share >= _SMALLEST_SHARE
        ]

    def slow_functions(self, block: Block) -> list[Function]:
        """None for a block that only defines them, or whose inner blocks list the same."""
        found = self.profile(block)
        inner = sum(each.seconds for each in self._run.blocks if each.parent == block.id) if found else 0.0
        if found is None or block.seconds - inner < max(_SHORTEST_PROFILED_SECONDS, block.seconds / 10):
            return []
        return [each for each in found.functions if each.share >= _SMALLEST_SHARE][:_MOST_FUNCTIONS]

    def stray_dumps(self, block: Block) -> list[Dump]:
        """Those taken in a pass through the block that isn't shown."""
        dumps = [dump for dump in self._run.dumps if dump.block == block.id]
        return [
            dump for dump in dumps if not any(item is dump for each in block.passes for item in each.items)
        ]

    def seconds(self, dump: Dump) -> float:
        return (dump.time - self._run.watched.start) / 1e9

    def is_whole(self, dump: Dump) -> bool:
        """Earlier dumps are only summed up, and linked."""
        return dump.number > len(self._run.dumps) - _MOST_WHOLE_DUMPS

    @staticmethod
    def stack(group: ThreadGroup, most: int) -> ShownStack:
        rows: list[Frame | str] = []
        for stretch in group.stack:
            rows += stretch.frames
            if stretch.repeats > 1:
                above = "frame" if len(stretch.frames) == 1 else f"{len(stretch.frames)} frames"
                rows.append(f"… the {above} above, {stretch.repeats:,} times")
        native: list[Frame] = []
        while rows and isinstance(rows[-1], DumpFrame) and rows[-1].native:
            native.insert(0, rows[-1])
            rows.pop()
        # Native frames between Python's are mostly the interpreter's own, and the full text has them.
        rows = [row for row in rows if not (isinstance(row, DumpFrame) and row.native)]
        if (extra := len(rows) - most) > 1:
            rows[most // 3 : most // 3 + extra] = [f"… {extra:,} frames left out"]
        return ShownStack(tuple(rows), tuple(native[-most:]))


def _lines(frame: Frame) -> list[str]:
    return [
        f"{frame.file}:{frame.line} in {frame.function}",
        *([f"    {frame.source}"] if frame.source else []),
    ]
