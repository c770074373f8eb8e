"""The notes that a reader works out, about what a report lacks."""

from collections.abc import Iterable, Iterator

from runner.basics.units import plural
from runner.journal.events.content import Figure
from runner.journal.events.run import End
from runner.journal.reader import Writer
from runner.model.timelines import Timeline

_NOTABLE_CLIPPING = 0.01


def about_journal(writers: list[Writer], status: str, end: End | None, attempt: int) -> Iterator[str]:
    if damaged := sum(writer.damaged for writer in writers):
        yield f"The journal is damaged: {damaged:,} of its lines could not be read and were skipped."
    if status == "running":
        return
    others = [writer for writer in writers if writer.file.attempt == attempt]
    if any(writer.offset < writer.size for writer in writers) or (
        end and _bytes_besides_end(others) < end.journal_bytes
    ):
        yield "The journal is cut short, so its last events are missing."
    if status == "lost" and end is None:
        yield "No end was recorded: the process that recorded this run was killed, or its machine went down."
    if end and end.incomplete:
        yield "This report is incomplete: its folder could not be written for a time, as on a full disk."


def _bytes_besides_end(writers: list[Writer]) -> int:
    """The size of the files other than the one that holds the end, which is the first in charge."""
    in_charge = next((each for each in writers if each.file.role in ("supervisor", "script")), None)
    return sum(writer.size for writer in writers if writer is not in_charge)


def about_clipping(timelines: Iterable[Timeline], figures: Iterable[Figure]) -> Iterator[str]:
    for timeline in timelines:
        if shares := [frame.clipped for frame in timeline.frames if frame.clipped > _NOTABLE_CLIPPING]:
            yield (
                f"Up to {max(shares):.0%} of the values in {len(shares):,} of {timeline.count:,} frames of "
                f"“{timeline.name}” were out of range and clipped. Set value_range to fit them."
            )
    if shares := [figure.clipped for figure in figures if figure.clipped > _NOTABLE_CLIPPING]:
        yield f"Up to {max(shares):.0%} of the values in {plural(len(shares), 'image')} were out of range and clipped."


def about_labels(damaged: int) -> Iterator[str]:
    if damaged:
        yield f"The name, tags or comment may be out of date: {damaged:,} of their edits can't be read."
