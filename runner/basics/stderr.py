"""Our own few lines, which go to stderr."""

import contextlib
import os


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # Nobody is reading any more.
        os.write(2, f"runner: {message}\n".encode(errors="replace"))
