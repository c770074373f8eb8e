"""Lists the files that `torch.save` writes. None is ever copied."""

import contextlib
import os
from dataclasses import replace
from typing import Any

from runner.journal.events.content import Checkpoint
from runner.journal.events.run import Note
from runner.record.capture.image_files import path_of
from runner.record.capture.wrapping import Hook, Listener, recording
from runner.record.imports import ImportWatcher
from runner.record.recorder import Recorder

MOST_CHECKPOINTS = 1000


class _Checkpoints:
    def __init__(self) -> None:
        self._count = 0
        self._latest: tuple[Recorder, Checkpoint] | None = None
        self._listed: tuple[Recorder, Checkpoint, str, int] | None = None

    def on_save(self, obj: object, f: Any, *_: Any, **options: Any) -> Hook:
        self._follow_renaming()
        yield None
        path, recorder = path_of(f), recording()
        if path is None or recorder is None or not os.path.isfile(path):
            return
        size = f.tell() if hasattr(f, "tell") else os.path.getsize(path)
        checkpoint = Checkpoint(file=recorder.project.shorten(path), bytes=size)
        self._count += 1
        if self._count <= MOST_CHECKPOINTS:
            recorder.add(checkpoint)
            self._listed = recorder, replace(checkpoint, **recorder.place()), path, os.stat(path).st_ino
            return
        self._latest = recorder, replace(checkpoint, **recorder.place())
        if self._count == MOST_CHECKPOINTS + 1:
            note = f"After {MOST_CHECKPOINTS:,} checkpoints, only the last of each block is listed."
            recorder.journal.write(Note(message=note))

    def _follow_renaming(self) -> None:
        """A careful script saves under a temporary name, and then gives the file its real one."""
        listed, self._listed = self._listed, None
        if listed is None or os.path.exists(listed[2]) or not listed[0].active:
            return
        recorder, checkpoint, path, inode = listed
        with contextlib.suppress(OSError), os.scandir(os.path.dirname(path)) as entries:
            for entry in entries:
                if entry.inode() == inode and entry.stat().st_size == checkpoint.bytes:
                    file = recorder.project.shorten(entry.path)
                    recorder.journal.write(replace(checkpoint, file=file, was=checkpoint.file))

    def catch_up(self) -> None:
        self._follow_renaming()
        latest, self._latest = self._latest, None
        if latest is not None and latest[0].active:
            latest[0].journal.write(latest[1])


def install(recorder: Recorder, watcher: ImportWatcher) -> None:
    checkpoints = _Checkpoints()
    # `torch` takes its `save` from this module afterwards, so both names have the one function.
    Listener("a checkpoint", watcher).listen("torch.serialization", "save", checkpoints.on_save)
    recorder.on_boundary.append(checkpoints.catch_up)
