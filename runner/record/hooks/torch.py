"""Lists the files that `torch.save` writes. None is ever copied."""

import os
from dataclasses import replace
from typing import Any

from runner.journal.events.content import Checkpoint
from runner.journal.events.run import Note
from runner.record.hooks.files import path_of
from runner.record.hooks.listening import Hook, Listener, recording
from runner.record.imports import ImportWatcher
from runner.record.recorder import Recorder

MOST_CHECKPOINTS = 1000


class _Checkpoints:
    def __init__(self) -> None:
        self._count = 0
        self._latest: tuple[Recorder, Checkpoint] | None = None

    def on_save(self, obj: object, f: Any, *_: Any, **options: Any) -> Hook:
        yield None
        path, recorder = path_of(f), recording()
        if path is None or recorder is None or not os.path.isfile(path):
            return
        size = f.tell() if hasattr(f, "tell") else os.path.getsize(path)
        checkpoint = Checkpoint(file=recorder.project.shorten(path), bytes=size)
        self._count += 1
        if self._count <= MOST_CHECKPOINTS:
            recorder.add(checkpoint)
            return
        self._latest = recorder, replace(checkpoint, **recorder.place())
        if self._count == MOST_CHECKPOINTS + 1:
            note = f"After {MOST_CHECKPOINTS:,} checkpoints, only the last of each block is listed."
            recorder.journal.write(Note(message=note))

    def catch_up(self) -> None:
        latest, self._latest = self._latest, None
        if latest is not None and latest[0].active:
            latest[0].journal.write(latest[1])


def install(recorder: Recorder, watcher: ImportWatcher) -> None:
    checkpoints = _Checkpoints()
    # `torch` takes its `save` from this module afterwards, so both names have the one function.
    Listener("a checkpoint", watcher).listen("torch.serialization", "save", checkpoints.on_save)
    recorder.on_boundary.append(checkpoints.catch_up)
