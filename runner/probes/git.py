"""Asks git about a checkout. Raises OSError without git, and TimeoutExpired when it is too slow."""

import subprocess
from collections.abc import Sequence

_GIT_SECONDS = 10


def head(root: str) -> tuple[str, str | None] | None:
    """The commit and its branch, or None if nothing is committed yet."""
    words = _git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
    if len(words) != 2 or words[0] == "HEAD":
        return None
    return words[0], None if words[1] == "HEAD" else words[1]


def uncommitted(root: str, excluded: Sequence[str]) -> str:
    skip = [f":(exclude,literal){path}" for path in excluded]
    plain = [
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--unified=3",
    ]
    return _git(root, "diff", *plain, "HEAD", "--", ".", *skip)


def _git(root: str, *arguments: str) -> str:
    return subprocess.run(
        ["git", "--no-optional-locks", "-C", root, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_SECONDS,
        start_new_session=True,  # Cut short by Ctrl-C, it would seem to have found no changes.
    ).stdout.decode(errors="replace")  # Not in text mode, which would change the line ends of a diff.
