"""An error's stack as it is shown: cycles folded, library frames grouped, and a long middle left out."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from runner.journal.events.failures import Frame
from runner.model.failures import Error, Failure

_HEADINGS = {
    "cause": "It directly caused",
    "context": "While it was being handled came",
    "worker": "It was raised in a worker process, and came back as",
    "member": "It is in the group",
}


@dataclass(frozen=True)
class Part:
    """Frames that are all the user's or all a library's, or a cycle, or the count of those `omitted`."""

    frames: tuple[Frame, ...] = ()
    repeats: int = 1
    omitted: int = 0

    @property
    def is_library(self) -> bool:
        return bool(self.frames) and all(frame.library for frame in self.frames)

    @property
    def cycle(self) -> str:
        frames = "this frame" if len(self.frames) == 1 else f"these {len(self.frames)} frames"
        return f"{frames}, {self.repeats:,} times" if self.repeats > 1 else ""


@dataclass(frozen=True)
class ShownStack:
    heading: str
    error: Error
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return "\n".join(line for part in self.parts for line in _lines(part))


def traces(failure: Failure, most_errors: int, most_frames: int) -> list[ShownStack]:
    """The root cause, then each error that it led to, then the others of its groups."""
    chain = [("Root cause" if len(failure.errors) > 1 else "", failure.root)]
    while (error := chain[-1][1]).of is not None:
        chain.append((_HEADINGS.get(error.relation or "", ""), failure.errors[error.of]))
    on_chain = {id(error) for _, error in chain}
    others = [(_aside(failure, error), error) for error in failure.errors if id(error) not in on_chain]
    shown = (chain + others)[:most_errors]
    return [ShownStack(heading, error, _parts(error, most_frames)) for heading, error in shown]


def _aside(failure: Failure, error: Error) -> str:
    other = failure.errors[error.of or 0].type
    headings = {"member": f"Also in the {other}", "context": f"Being handled when the {other} came"}
    return headings.get(error.relation or "", f"Behind the {other}")


def _parts(error: Error, most: int) -> tuple[Part, ...]:
    parts: list[Part] = []
    for stretch in error.stack:
        if stretch.repeats > 1:
            parts.append(Part(stretch.frames, stretch.repeats))
        else:
            parts += [Part((frame,)) for frame in stretch.frames]
    sizes = [len(part.frames) for part in parts]
    if sum(sizes) > most:
        head = sum(1 for total in itertools.accumulate(sizes) if total <= most * 2 // 3)
        tail = max(1, sum(1 for total in itertools.accumulate(reversed(sizes)) if total <= most // 3))
        if omitted := sum(len(part.frames) * part.repeats for part in parts[head:-tail]):
            parts[head:-tail] = [Part(omitted=omitted)]
    return tuple(_joined(parts))


def _joined(parts: list[Part]) -> Iterator[Part]:
    for is_plain_library, group in itertools.groupby(
        parts, lambda part: part.is_library and part.repeats == 1
    ):
        if is_plain_library:
            yield Part(tuple(frame for part in group for frame in part.frames))
        else:
            yield from group


def _lines(part: Part) -> Iterator[str]:
    if part.omitted:
        yield f"… {part.omitted:,} frames left out"
    if part.cycle:
        yield f"┌ {part.cycle}"
    margin = "│ " if part.cycle else ""
    for frame in part.frames:
        yield f"{margin}{frame.file}:{frame.line} in {frame.function}"
        if frame.source:
            yield f"{margin}    {frame.source[:160]}"
