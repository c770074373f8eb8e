"""The script can't tell on a terminal either."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios

import pytest

from tests.support import RUNNER

PROBE = """
    import os, shutil, sys

    def main():
        # The terminal
        print(sys.stdin.isatty(), sys.stdout.isatty(), sys.stderr.isatty())
        print(tuple(os.get_terminal_size()), tuple(shutil.get_terminal_size()))
        print("\\x1b[31mred\\x1b[0m" if sys.stdout.isatty() else "plain")

        for prompt in ["name? "]:
            name = input(prompt)

        # The debugger
        breakpoint()
        print("hello", name)

    def finish():
        total = 0

        for number in range(3):
            total += number
        print(total)
        breakpoint()

    main()
    finish()
    sys.exit(3)
"""
DIALOGUE = [
    (b"name? ", b"Ada\n"),
    (b"(Pdb) ", b"p name\n"),
    (b"(Pdb) ", b"p 1\n" if sys.version_info[:2] == (3, 12) else b"next\n"),  # See docs/blocks.md.
    (b"(Pdb) ", b"continue\n"),
]
DIALOGUE += [(b"(Pdb) ", b"p total\n"), (b"(Pdb) ", b"continue\n")]


def converse(project, program, arguments):
    """What the terminal showed, and the exit status."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 31, 117, 0, 0))
    for name in ("COLUMNS", "LINES"):
        project.environment.pop(name, None)
    process = project.start(
        *arguments,
        program=program,
        env={"TERM": "dumb"},
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
    )
    os.close(theirs)
    shown, answered, dialogue = b"", 0, list(DIALOGUE)
    with open(ours, "r+b", buffering=0) as terminal:
        while data := _read(terminal):
            shown += data
            if dialogue and shown[answered:].endswith(dialogue[0][0]):
                answered = len(shown)
                terminal.write(dialogue.pop(0)[1])
        return shown.decode().partition("runner: ")[0], process.wait(60)


def _read(terminal):
    assert select.select([terminal], [], [], 90)[0], "the script went silent"
    try:
        return terminal.read(4096)
    except OSError:  # The last writer has gone.
        return b""


@pytest.mark.parametrize("form", [["probe.py"], ["-m", "probe"]], ids=["file", "module"])
def test_width_colours_input_and_debugger(project, form):
    project.write("probe.py", PROBE)
    expected = converse(project, [sys.executable], form)
    assert converse(project, [*RUNNER, "run"], form) == expected
    assert expected[0].startswith("True True True\r\n(117, 31) (117, 31)\r\n\x1b[31mred")
    assert ("'Ada'" in expected[0], "hello Ada" in expected[0], expected[1]) == (True, True, 3)
