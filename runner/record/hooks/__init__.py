"""Listens to the libraries that the script imports. No hook changes what one returns or writes."""

from typing import Any

from runner.record.capture import image_files

# All now, since a module of the script's may later shadow ours or the standard library's.
from runner.record.hooks import argparse, constants, hydra, matplotlib, opencv, pillow, tensorboard, torch
from runner.record.imports import ImportWatcher
from runner.record.recorder import Recorder
from runner.record.values import images
from runner.script.launch import Launch


def install(recorder: Recorder, watcher: ImportWatcher, script: Launch, namespace: dict[str, Any]) -> None:
    """Called once, before the script's first line. `namespace` is its globals."""
    matplotlib.install(recorder, watcher, notebook=script.cells is not None)
    pillow.install(watcher)
    opencv.install(watcher)
    images.on_claim.append(image_files.claim)
    torch.install(recorder, watcher)
    tensorboard.install(watcher)
    argparse.install(recorder, watcher)
    hydra.install(recorder, watcher)
    constants.install(recorder, watcher, script, namespace)
