"""Stores figures and the frames of timelines."""

from collections.abc import Callable
from typing import Any

from runner.journal.events.content import Figure, Snapshot
from runner.record.recorder import Recorder
from runner.record.values.images import Encoded

presenters: list[Callable[[Any], bool]] = []
"""Hooks that can show some displayed values better than as one picture. Each says whether it did."""


def present(value: Any) -> bool:
    return any(presenter(value) for presenter in presenters)


def add_figure(recorder: Recorder, image: Encoded, caption: str | None = None) -> None:
    if path := recorder.save("figure", image.suffix, image.data):
        recorder.add(Figure(**_fields(image, path, caption)))


def add_frame(
    recorder: Recorder, image: Encoded, name: str, step: int, caption: str | None, *, counted: bool
) -> None:
    """Add a frame to this run and to those that it is a sub-report of.

    Each gets its own copy, so that any of their folders can be moved alone.
    """
    for run in recorder.lineage():
        if path := run.save(f"{name:.24}-{step}", image.suffix, image.data, "frames"):
            stage = None if run is recorder else recorder.name
            run.add(
                Snapshot(name=name, step=step, stage=stage, counted=counted, **_fields(image, path, caption))
            )


def _fields(image: Encoded, path: str, caption: str | None) -> dict[str, Any]:
    return {
        "path": path,
        "width": image.width,
        "height": image.height,
        "caption": None if caption is None else str(caption),
        "clipped": round(image.clipped, 4),
    }
