"""Waiting for a person, on a system that shows neither system calls nor stacks, as macOS doesn't."""

import threading
from types import SimpleNamespace

import pytest

from runner.journal.folder import RunFolder
from runner.supervise.watch import spy, waiting


def refuse(*arguments, **options):
    raise spy.UnreadableError("only root may trace")


@pytest.mark.parametrize(
    ("output", "on_terminal", "reading", "waits"),
    [
        (b"epoch 1\r\nOverwrite? [y/N] ", True, None, True),
        (b"x" * 5000 + b"\nName: ", True, None, True),
        (b"(Pdb) ", True, None, True),
        (b"Name: ", False, None, False),
        (b"Name: ", True, False, False),
        (b"Results:\n", True, None, False),
        (b"Loading... ", True, None, False),
        (b"\rEpoch 1: 40%|##  | 4/10 [00:01<00:02] ", True, None, False),
    ],
    ids=range(8),
)
def test_an_open_question_on_a_terminal_is_no_stall(
    tmp_path, monkeypatch, output, on_terminal, reading, waits
):
    folder = RunFolder(tmp_path)
    folder.console.write_bytes(output)
    link = SimpleNamespace(project=str(tmp_path))
    script = SimpleNamespace(pid=0, link=link, journal=SimpleNamespace(folder=folder))
    monkeypatch.setattr(waiting.tree, "members", lambda *_: [script])
    monkeypatch.setattr(waiting, "is_reading_input", lambda pid: reading)
    monkeypatch.setattr(spy, "traces", refuse)
    monkeypatch.setattr(waiting.os, "isatty", lambda descriptor: on_terminal)
    assert waiting.waits_for_person(script, threading.Event()) == waits
