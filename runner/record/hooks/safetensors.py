"""The files that safetensors writes, which is how Hugging Face's libraries save weights."""

from typing import Any

from runner.record.capture import checkpoints
from runner.record.capture.wrapping import Hook, Listener
from runner.record.imports import ImportWatcher


def install(watcher: ImportWatcher) -> None:
    Listener("a safetensors checkpoint", watcher).listen("safetensors.torch", "save_file", _on_save)


def _on_save(tensors: Any, filename: Any, *_: Any, **options: Any) -> Hook:
    return checkpoints.saving(filename)
