"""Ends the sub-reports that were still open when the script's process went."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace

from runner.attempt.lifecycle import end_attempt
from runner.ipc.link import Link
from runner.journal.codec import decode
from runner.journal.events.failures import Failed
from runner.journal.events.run import End
from runner.journal.folder import RunFolder
from runner.journal.writer import JournalWriter


def end_sub_reports(parent: JournalWriter, link: Link, end: End) -> Iterator[RunFolder]:
    """Give each the parent's ending and crash, and yield its folder."""
    if end.status == "finished":  # As after `os._exit(0)`, or in a daemon thread.
        end = replace(end, status="interrupted", reason="the script ended while it was open")
    for mark in sorted(link.open_sub_reports.glob("*")):
        folder = RunFolder(link.folder.parent / mark.name)
        if folder.is_run():
            journal = JournalWriter(folder, 1, "supervisor", parent.masker)
            for failure in _failures(parent):
                if failure.full_text:
                    shutil.copyfile(parent.folder.path / failure.full_text, folder.prepare(failure.full_text))
                journal.write(failure)
            end_attempt(journal, end)
            mark.unlink()
            yield folder


def _failures(journal: JournalWriter) -> list[Failed]:
    with journal.path.open("rb") as file:
        events = [decode(json.loads(line)) for line in file if b'"kind":"failure"' in line]
    return [event for event in events if isinstance(event, Failed)]
