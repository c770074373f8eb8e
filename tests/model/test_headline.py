"""Which error of a failure is its headline, and how much of the message that has."""

import pytest

from runner.journal.events.failures import Failed, StoredError
from runner.model.failures import build_failure


def failure(*errors):
    event = Failed(key="k", errors=errors, frames=(), thread="MainThread")
    return build_failure(event, time=0, block=None, rank=0, full_text=None)


@pytest.mark.parametrize(
    ("kind", "message", "relation", "root"),
    [
        ("ValueError", "shapes differ", "context", "ValueError"),
        ("AssertionError", "", "context", "AssertionError"),
        ("SystemExit", "no such data set", "context", "SystemExit"),
        ("SystemExit", "1", "context", "KeyError"),
        ("RuntimeError", "'train'", "context", "KeyError"),
        ("ValueError", "shapes differ", "cause", "KeyError"),
        ("ExceptionGroup", "both", "member", "KeyError"),
    ],
)
def test_a_handled_error_is_the_root_only_behind_one_that_adds_nothing(kind, message, relation, root):
    behind = StoredError(type="KeyError", message="'train'", relation=relation, of=0)
    assert failure(StoredError(type=kind, message=message), behind).root_type == root


@pytest.mark.parametrize(
    ("message", "summary"),
    [
        ("Loading Net:\n\tsize mismatch for fc", "E: Loading Net: size mismatch for fc"),
        ("\na\n\nb\r\nc\nd\ne", "E: a b c (and 2 more lines)"),
        ("\x1b[1mbold\x1b[0m\x1b[K \x1b]8;;file:a\x07link", "E: bold link"),
        ("x" * 301, f"E: {'x' * 300}…"),
        (" \n", "E"),
    ],
)
def test_the_summary_has_the_first_lines_and_no_codes(message, summary):
    assert failure(StoredError(type="E", message=message)).root.summary == summary
