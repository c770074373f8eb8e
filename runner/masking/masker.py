"""Keeps known secrets out of everything that is written to a run's folder."""

import json
import mmap
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from runner.masking import secrets
from runner.masking.secrets import MASK

# A shorter value is masked where its name stands beside it, but not searched for: it would match by chance.
SHORTEST_SEARCHED = 8

_COLOUR = rb"\x1b\[[0-9;]*m"
_URL_TEXT = re.compile(secrets.URL_CREDENTIALS)
_URL_BYTES = re.compile(secrets.URL_CREDENTIALS.encode())
_OPEN_URL = re.compile(rb":(?:/(?:/[^\s/?#]{0,512})?)?\Z")
_VISIBLE = re.compile(_COLOUR + rb"|\x1b(?:\[[0-9;]*)?\Z|(.)", re.DOTALL)


class Masker:
    """The secrets known so far. `on_learn` hears of each new one."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known: tuple[str, ...] = ()
        self.encoded: tuple[bytes, ...] = ()
        self.on_learn: Callable[[str], None] = lambda secret: None
        self.learn(known)

    @classmethod
    def for_command(cls, arguments: Sequence[str]) -> "Masker":
        """Knows the secrets in this process's environment and in a command line."""
        masker = cls(secrets.in_environment(os.environ))
        masker.learn(value for _, value in secrets.in_arguments(arguments))
        masker.learn(secrets.in_urls(" ".join(arguments)))
        return masker

    def learn(self, values: Iterable[str]) -> None:
        # Each line counts alone, since output and diffs change line ends and indent.
        for line in (line.strip().removeprefix("Bearer ") for value in values for line in value.splitlines()):
            if len(line) >= SHORTEST_SEARCHED and line not in self.known and MASK not in line:
                # Longest first, in case one holds another. New tuples, since other threads read them.
                self.known = tuple(sorted((*self.known, line), key=len, reverse=True))
                self.encoded = tuple(map(os.fsencode, self.known))
                self.on_learn(line)

    def text(self, text: str) -> str:
        for secret in self.known:
            text = text.replace(secret, MASK)
        return _URL_TEXT.sub(MASK, text) if "://" in text else text

    def output(self, data: bytes) -> bytes:
        for secret in self.encoded:
            data = data.replace(secret, MASK.encode())
        if self.encoded and b"\x1b" in data:
            data = self._rejoined(data)
        return _URL_BYTES.sub(MASK.encode(), data) if b"://" in data else data

    def _rejoined(self, data: bytes) -> bytes:
        """Mask the secrets that colour codes interrupt, which would be whole in the report."""
        plain = re.sub(_COLOUR, b"", data)
        for secret in self.encoded:
            if secret in plain:
                pattern = (b"(?:%b)*" % _COLOUR).join(re.escape(bytes([byte])) for byte in secret)
                data = re.sub(pattern, MASK.encode(), data)
        return data

    def source(self, text: str, *, settings: bool = False) -> str:
        """Mask code or a diff, and learn the secrets that it spells out."""
        self.learn(secrets.in_urls(text))
        for start, end in reversed(secrets.in_source(text, settings=settings)):
            self.learn([text[start:end]])
            text = text[:start] + MASK + text[end:]
        return self.text(text)

    def command(self, arguments: Sequence[str]) -> tuple[str, ...]:
        masked = list(arguments)
        for index, value in secrets.in_arguments(arguments):
            before, _, after = masked[index].rpartition(value)
            masked[index] = before + MASK + after
        return tuple(map(self.text, masked))

    def named(self, name: str, value: object) -> object:
        """Mask a parameter's value, and learn the secrets in it."""
        if isinstance(value, dict):
            return {key: self.named(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.named(name, item) for item in value]
        if secrets.is_secret(name, value):
            self.learn([str(value)])
            return MASK
        if isinstance(value, str):
            self.learn(secrets.in_urls(value))
        return value

    def unfinished(self, data: bytes) -> int:
        """How many bytes at the end of some output could be the start of a secret."""
        tail = data[-8192:].rpartition(b"\n")[2]
        if not tail:
            return 0
        url = _OPEN_URL.search(tail[-520:])
        plain = re.sub(_COLOUR + rb"|\x1b(?:\[[0-9;]*)?\Z", b"", tail)
        count = max((_overlap(plain, secret) for secret in self.encoded), default=0)
        if count and len(plain) != len(tail):
            count = len(tail) - [match.start() for match in _VISIBLE.finditer(tail) if match[1]][-count]
        return max(count, len(url[0]) if url else 0)

    def scrub(self, files: Iterable[Path]) -> None:
        """Overwrite known secrets in place. Lengths stay, so offsets hold and a full disk is no obstacle."""
        escaped = (json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self.known)
        spellings = sorted({*self.encoded, *map(os.fsencode, escaped)}, key=len, reverse=True)
        for path in files:
            if path.stat().st_size:
                with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
                    for secret in spellings:
                        _overwrite(content, secret, is_json=path.suffix == ".jsonl")


def _overwrite(content: mmap.mmap, secret: bytes, *, is_json: bool) -> None:
    position = 0
    while (position := content.find(secret, position)) >= 0:
        # A secret of digits may also be part of a number, which must stay one.
        before = content[content.rfind(b"\n", 0, position) + 1 : position] if is_json else b'"'
        if re.sub(rb"\\.", b"", before).count(b'"') % 2:
            content[position : position + len(secret)] = MASK.encode().ljust(len(secret), b"*")
        position += len(secret)


def _overlap(text: bytes, secret: bytes) -> int:
    """The length of the longest end of `text` that begins `secret`."""
    position = max(0, len(text) - len(secret) + 1)
    while (position := text.find(secret[:1], position)) >= 0:
        if secret.startswith(text[position:]):
            return len(text) - position
        position += 1
    return 0
