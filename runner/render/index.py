"""The list of runs in a reports folder."""

from pathlib import Path

from runner.model.run import Run


def update_index(reports: Path, run: Run | None = None) -> None:
    """Bring `index.html` and `index.md` up to date. `run` has just been rendered."""
