"""Images saved through OpenCV. They are read back from the file, whose colours are in the usual order."""

from types import ModuleType
from typing import Any

from runner.record.hooks import files
from runner.record.hooks.listening import Hook, Listener
from runner.record.imports import ImportWatcher


def install(watcher: ImportWatcher) -> None:
    listener = Listener("an image saved by OpenCV", watcher)

    def wrap(module: ModuleType) -> None:
        if hasattr(module, "imread"):  # Otherwise it is a `cv2.py` of the user's.
            listener.wrap(module, module, "imwrite", _on_write)

    listener.when_imported("cv2", wrap)


def _on_write(filename: Any, *_: Any, **options: Any) -> Hook:
    written = yield None
    if written and (path := files.path_of(filename)):
        files.capture(path)
