"""Tells the folders of a script's output from those of caches, trackers and our own runs."""

import os
import re

from runner.basics.paths import is_library
from runner.journal.folder import RunFolder
from runner.record.recorder import Recorder

_ANYWHERE = re.compile(r"/(\.[^/]+|__pycache__|wandb|mlruns|mlartifacts)/")
_OUTSIDE_THE_PROJECT = re.compile(
    r"/(dev|proc|sys)/|.*/(cache|matplotlib|torchinductor_[^/]*|pymp-[^/]*|tmp\w{8}(wandb-\w+)?)/"
)


def output_folder(recorder: Recorder, folder: str) -> str | None:
    """Its absolute path with the numbers masked, or None if its files are no output of the script's."""
    folder, root = f"{folder}/", os.path.join(recorder.project.root, "")
    reports = recorder.folder.path.parent
    run = folder.removeprefix(f"{reports}/").partition("/")[0]
    is_other = (
        is_library(folder)
        or (run and RunFolder(reports / run).is_run())
        or (recorder.link.scratch and folder.startswith(f"{recorder.link.scratch}/"))
        or _ANYWHERE.search("/" + folder.removeprefix(root))
        or (not folder.startswith(root) and _OUTSIDE_THE_PROJECT.match(folder))
    )
    return None if is_other else re.sub(r"\d+", "#", folder)
