"""Short ways to write the commonest nodes."""

from collections.abc import Iterable, Iterator

from runner.render.document.nodes import Box, Node, Paragraph, Phrases, Styled, Words
from runner.render.formats import plural


def strong(words: Words) -> Styled:
    return Styled(words, "strong")


def code(text: str) -> Styled:
    return Styled(text, "code")


def link(words: Words, target: str | None) -> Styled:
    return Styled(words, target=target)


def aside(*words: Words) -> Words:
    """Small print after other words, which Markdown puts in brackets."""
    return " ", Styled(words, "small")


def badge(status: str) -> Styled:
    return Styled(status, "status")


def hint(*words: Words) -> Paragraph:
    return Paragraph(words, "hint")


def alert(tone: str, anchor: str, children: Iterable[Node]) -> Box:
    """`tone` is `error`, `warning`, `info` or `good`."""
    return Box(f"alert {tone}", list(children), anchor)


def left_out(count: int, noun: str, command: str = "runner show --json") -> Iterator[Paragraph]:
    """Counts what there is no room for, if anything, and names the command that lists it."""
    if count > 0:
        yield hint(plural(count, f"more {noun}"), (": see ", code(command), ".") if command else " left out.")


def plain(words: Words) -> str:
    match words:
        case str():
            return words
        case Styled():
            return plain(words.words)
        case Phrases():
            return " · ".join(map(plain, filter(None, words.parts)))
        case list() | tuple():
            return "".join(map(plain, words))
    return ""
