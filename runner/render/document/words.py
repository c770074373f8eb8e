"""Short ways to write the commonest nodes."""

from collections.abc import Iterator

from runner.render.document.nodes import Hyperlink, Paragraph, Phrases, Styled, Words
from runner.render.formats import plural


def strong(words: Words) -> Styled:
    return Styled(words, "strong")


def code(text: str) -> Styled:
    return Styled(text, "code")


def aside(*words: Words) -> Words:
    """Small print after other words, which Markdown puts in brackets."""
    return " ", Styled(words, "small")


def badge(status: str) -> Styled:
    return Styled(status, "status")


def hint(*words: Words) -> Paragraph:
    return Paragraph(words, "hint")


def percent(share: float) -> str:
    return f"{100 * share:.0f}%"


def left_out(count: int, noun: str, command: str = "") -> Iterator[Paragraph]:
    """Counts what there is no room for, if anything, and names the command that lists it."""
    if count > 0:
        yield hint(plural(count, f"more {noun}"), (": see ", code(command), ".") if command else " left out.")


def plain(words: Words) -> str:
    match words:
        case str():
            return words
        case Styled() | Hyperlink():
            return plain(words.words)
        case Phrases():
            return " · ".join(map(plain, filter(None, words.parts)))
        case list() | tuple():
            return "".join(map(plain, words))
    return ""
