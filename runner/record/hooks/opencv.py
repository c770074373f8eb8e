"""Images saved through OpenCV. They are read back from the file, whose colours are in the usual order."""

from typing import Any

from runner.record.hooks import files
from runner.record.hooks.listening import Hook, Listener
from runner.record.imports import ImportWatcher


def install(watcher: ImportWatcher) -> None:
    Listener("an image saved by OpenCV", watcher).listen("cv2", "imwrite", _on_write)


def _on_write(filename: Any, *_: Any, **options: Any) -> Hook:
    written = yield None
    if written and (path := files.path_of(filename)):
        files.capture(path)
