"""Listens to the libraries that the script imports."""

from typing import Any

from runner.record.imports import ImportWatcher
from runner.record.recorder import Recorder
from runner.script.launch import Launch


def install(recorder: Recorder, watcher: ImportWatcher, script: Launch, namespace: dict[str, Any]) -> None:
    """Called once, before the script's first line. `namespace` is its globals."""
