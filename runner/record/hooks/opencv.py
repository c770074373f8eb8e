"""Images saved through OpenCV. They are read back from the file, whose colours are in the usual order."""

from typing import Any

from runner.record.capture import image_files
from runner.record.capture.wrapping import Hook, Listener
from runner.record.imports import ImportWatcher


def install(watcher: ImportWatcher) -> None:
    Listener("an image saved by OpenCV", watcher).listen("cv2", "imwrite", _on_write)


def _on_write(filename: Any, *_: Any, **options: Any) -> Hook:
    written = yield None
    if written and (path := image_files.path_of(filename)):
        image_files.capture(path)
