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
    recorder: Recorder, image: Encoded, name: str, step: int, caption: str | None = None, **flags: Any
) -> str | None:
    """Add a frame to this run and to those that it is a sub-report of. Return its path in this one.

    Each gets its own copy, so that any of their folders can be moved alone.
    """
    paths = []
    stage = None
    target: Recorder | None = recorder
    while target is not None:
        paths.append(path := target.save(f"{name:.24}-{step}", image.suffix, image.data, "frames"))
        if path:
            target.add(Snapshot(name=name, step=step, stage=stage, **_fields(image, path, caption), **flags))
        stage, target = recorder.name, target.outer
    return paths[0]


def _fields(image: Encoded, path: str, caption: str | None) -> dict[str, Any]:
    return {
        "path": path,
        "width": image.width,
        "height": image.height,
        "caption": None if caption is None else str(caption),
        "clipped": round(image.clipped, 4),
    }
