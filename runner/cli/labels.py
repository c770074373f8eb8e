"""The flags that label a run, for `runner run`, `runner sweep` and `runner edit`."""

import argparse

_LONGEST_TAG = 100
_LONGEST_NAME = 300
_LONGEST_COMMENT = 2000


def add_labels(parser: argparse.ArgumentParser, noun: str = "run") -> None:
    add = parser.add_argument
    add("--tag", type=tag, action="append", default=[], help=f"add a tag to the {noun}; can be repeated")
    add(
        "--comment",
        metavar="TEXT",
        type=comment,
        help=f"a note that is shown at the top of the {noun}'s report",
    )


def tag(text: str) -> str:
    """One word, so that a query such as `tag=baseline` can name it."""
    if not text or " " in text or "," in text or not text.isprintable():
        raise argparse.ArgumentTypeError(
            f"{text[:_LONGEST_TAG]!r} can't be a tag: use one word with no spaces or commas, such as baseline, "
            "and repeat the flag for more tags"
        )
    return _at_most(_LONGEST_TAG, text, "tag")


def comment(text: str) -> str:
    return _at_most(_LONGEST_COMMENT, text.strip(), "comment")


def name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("a name can't be empty")
    return _at_most(_LONGEST_NAME, text.strip(), "name")


def _at_most(most: int, text: str, noun: str) -> str:
    if len(text) > most:
        raise argparse.ArgumentTypeError(
            f"a {noun} can have up to {most:,} characters, and this has {len(text):,}"
        )
    return text
