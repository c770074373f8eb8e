"""Takes secrets that were learned late out of what a run has already recorded."""

from collections.abc import Iterator
from pathlib import Path

from runner.journal.folder import RunFolder
from runner.masking.masker import Masker

_TEXT_ASSETS = (".txt", ".csv", ".diff", ".html")


def scrub(folder: RunFolder, masker: Masker) -> None:
    if masker.known:
        masker.scrub(_recorded_text(folder))


def _recorded_text(folder: RunFolder) -> Iterator[Path]:
    """The files that may hold a secret which was learned late. Attachments are the user's, and stay."""
    assets = (path for path in folder.path.glob("assets/*") if path.suffix in _TEXT_ASSETS)
    for path in (folder.console, *folder.journal.iterdir(), *folder.path.glob("source/**/*"), *assets):
        if path.is_file() and folder.inside(path.relative_to(folder.path).as_posix()):
            yield path
