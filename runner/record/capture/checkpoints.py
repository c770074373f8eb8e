"""Lists the files of weights that a script saves. None is ever copied."""

import contextlib
import os
from dataclasses import replace
from typing import Any

from runner.journal.events.content import Checkpoint
from runner.journal.events.run import Note
from runner.record.capture.image_files import path_of
from runner.record.capture.wrapping import Hook, recording
from runner.record.recorder import Recorder

MOST_CHECKPOINTS = 1000


class _Checkpoints:
    """Those of one run in one process."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._count = 0
        self._latest: Checkpoint | None = None
        self._listed: tuple[Checkpoint, str, int] | None = None
        recorder.on_boundary.append(self._catch_up)

    def add(self, path: str, size: int) -> None:
        recorder = self._recorder
        checkpoint = Checkpoint(file=recorder.project.shorten(path), bytes=size, **recorder.place())
        self._count += 1
        if self._count <= MOST_CHECKPOINTS:
            recorder.add(checkpoint)
            self._listed = checkpoint, path, os.stat(path).st_ino
            return
        self._latest = checkpoint
        if self._count == MOST_CHECKPOINTS + 1:
            note = f"After {MOST_CHECKPOINTS:,} checkpoints, only the last of each block is listed."
            recorder.journal.write(Note(message=note))

    def follow_renaming(self) -> None:
        """A careful script saves under a temporary name, and then gives the file its real one."""
        listed, self._listed = self._listed, None
        if listed is None or os.path.exists(listed[1]):
            return
        checkpoint, path, inode = listed
        with contextlib.suppress(OSError), os.scandir(os.path.dirname(path)) as entries:
            for entry in entries:
                if entry.inode() == inode and entry.stat().st_size == checkpoint.bytes:
                    file = self._recorder.project.shorten(entry.path)
                    self._recorder.journal.write(replace(checkpoint, file=file, was=checkpoint.file))

    def _catch_up(self) -> None:
        self.follow_renaming()
        latest, self._latest = self._latest, None
        if latest is not None:
            self._recorder.journal.write(latest)


_lists: dict[Recorder, _Checkpoints] = {}


def saving(target: Any) -> Hook:
    """The hook for a call that writes a checkpoint to a path or an open file."""
    path = path_of(target)
    if path is None or (recorder := recording()) is None:
        return
    listed = _lists.get(recorder) or _lists.setdefault(recorder, _Checkpoints(recorder))
    listed.follow_renaming()
    yield None
    if os.path.isfile(path):
        listed.add(path, target.tell() if hasattr(target, "tell") else os.path.getsize(path))
