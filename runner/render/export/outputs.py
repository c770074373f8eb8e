"""What a block produced, as the outputs of a notebook's cell."""

from collections.abc import Iterator, Mapping
from typing import Any

from runner.journal.events.content import Attachment, Checkpoint, Figure, SubReport, Table, Value
from runner.model.blocks import Pass
from runner.model.dumps import Dump
from runner.model.failures import Failure
from runner.model.terminal_emulator import Output
from runner.render import formats
from runner.render.pages.flow import Gap, Strip
from runner.render.pages.stacks import traces
from runner.render.pictures import EncodedPicture
from runner.render.prose import Prose
from runner.render.sanitise import sanitise
from runner.render.templates import render

CellOutput = dict[str, Any]

_FRAME_WIDTH = 256
_MOST_ERRORS = 100
_MOST_FRAMES = 200


def outputs(item: object, pictures: Mapping[str, EncodedPicture]) -> Iterator[CellOutput]:
    match item:
        case Output():
            yield {"output_type": "stream", "name": "stdout", "text": [f"{line}\n" for line in item.lines]}
        case Failure():
            yield _error(item)
        case Prose():
            yield _display(item.markdown, {"text/markdown": item.markdown})
        case Figure():
            yield from _picture(pictures.get(item.path), item.caption)
        case Strip():
            for frame in item.frames:
                yield from _picture(pictures.get(frame.path), frame.caption, _FRAME_WIDTH)
            count = formats.plural(item.count, "frame")
            yield _display(f"{item.timeline.name}: {len(item.frames)} of {count}")
        case Table():
            text = "\n".join("\t".join(row) for row in (item.columns, *item.rows))
            yield _display(text, {"text/html": render("export/table.html.j2", table=item)})
        case Value():
            html = sanitise(item.html or "").strip()
            yield _display(item.text, {"text/html": html} if html else {})
            yield from _caption(item.caption)
        case _:
            yield from _caption(_in_words(item))


def _in_words(item: object) -> str | None:
    match item:
        case Pass():
            return f"Pass {item.number:,}, {formats.duration(item.seconds)}, {item.status}"
        case Gap():
            return f"{formats.plural(item.count, item.noun)} left out"
        case Attachment():
            return f"Attached {item.name} ({formats.size(item.bytes)}), which is in the run's folder"
        case Checkpoint():
            return f"Saved {item.file} ({formats.size(item.bytes)})"
        case SubReport():
            return f"Sub-report {item.name}, which is the run {item.id}"
        case Dump():
            stacks = [f"The stacks are in {item.full_text}, in the run's folder"] if item.full_text else []
            return "\n".join((item.title, *item.findings, *stacks))
    return None


def _error(failure: Failure) -> CellOutput:
    lines: list[str] = []
    for trace in traces(failure, _MOST_ERRORS, _MOST_FRAMES):
        error = trace.error
        message = f"{error.type}: {error.message}" if error.message else error.type
        arrays = (f"  {name}: {about}" for name, about in error.arrays.items())
        lines += [*filter(None, (trace.heading, trace.text, message, *error.notes, *arrays)), ""]
    return {"output_type": "error", "ename": failure.type, "evalue": failure.message, "traceback": lines[:-1]}


def _picture(
    picture: EncodedPicture | None, caption: str | None, width: int | None = None
) -> Iterator[CellOutput]:
    if picture is None:
        yield _display("The image is not here.")
    else:
        metadata = {picture.mime: {"width": width}} if width else {}
        yield {**_display("<image>", {picture.mime: picture.text}), "metadata": metadata}
    yield from _caption(caption)


def _caption(text: str | None) -> Iterator[CellOutput]:
    if text:
        yield _display(text)


def _display(text: str, richer: Mapping[str, str] | None = None) -> CellOutput:
    data = {"text/plain": text, **(richer or {})}
    return {"output_type": "display_data", "data": data, "metadata": {}}
