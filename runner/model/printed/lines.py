"""Cuts raw output into plain lines. Each overwrite of a line is a line of its own."""

import re

from runner.model.printed.line_templates import HIDDEN, MARK

LONGEST_LINE = 4000

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,32}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_OVERWRITE = re.compile(r"\x08+|\x1b\[[0-9]{0,4}[AFG]")
# What is printed while a tqdm bar is up lands right behind the bar, and a warning behind a half line.
_BAR_END = re.compile(r"(\[\d\d:\d\d[^\[\]\n]{0,40}?(?:/s|s/)[^\[\]\n]{0,400}+\])(?=[^\n,\]])")
_WARNING = re.compile(r" (?=[^ :\n]{1,300}+:\d{1,6}: \w{0,60}Warning: )")
_OTHER_RANK = re.compile(r"^\[rank:? [1-9]\d*\] .*", re.MULTILINE)
_RICH_BAR = "━"
_TOO_LONG = "\0" * (LONGEST_LINE + 1)


class LineSplitter:
    """One stream. It holds at most one line's worth of text, and leaves out longer lines."""

    def __init__(self) -> None:
        self._held = ""
        self._margin = 0
        self.seconds = 0.0

    def feed(self, text: str, seconds: float) -> list[str]:
        """The lines that `text` completes."""
        text = self._held + text
        end = max(map(text.rfind, "\n\r\x08")) + 1
        self._held = text[end:] if len(text) - end <= LONGEST_LINE else _TOO_LONG
        self.seconds = seconds
        lines = _split(text[:end])
        if self._margin or _RICH_BAR in text:
            lines, self._margin = _without_wrapped_ends(lines, self._margin)
        return lines

    def unfinished(self) -> list[str]:
        return _without_wrapped_ends(_split(self._held), self._margin)[0]


def _without_wrapped_ends(lines: list[str], margin: int) -> tuple[list[str], int]:
    """rich wraps the values beside a bar in their own column, which parts them from their names.

    `margin` is where the bar above ends, or 0 with none there.
    """
    kept = []
    for line in lines:
        if not (margin and line.startswith(" " * margin)):
            kept.append(line)
            margin = line.rfind(_RICH_BAR) + 1
    return kept, margin


def _split(text: str) -> list[str]:
    text = text.replace("\r", "\n").replace(MARK, " ").replace(HIDDEN, " ")
    if "\x1b" in text or "\x08" in text:
        text = _ESCAPE.sub("", _OVERWRITE.sub("\n", text))
    if "/s" in text or "s/" in text:
        text = _BAR_END.sub("\\1\n", text)
    if "Warning: " in text:
        text = _WARNING.sub("\n", text)
    if "[rank" in text:
        text = _OTHER_RANK.sub("", text)
    return [line for line in text.split("\n") if 0 < len(line) <= LONGEST_LINE]
