"""Writes a run's report and brings the index up to date."""

from runner.model.loading import read
from runner.model.run import Run
from runner.model.stored import RunFolder


def publish(folder: RunFolder) -> Run:
    return read(folder)


def announcement(run: Run) -> str:
    return f"{run.status}: {run.path}/report.html"
