"""Sorts saved image files into series: a folder, and a name with its changing numbers masked."""

import functools
import io
import os
import re
from collections.abc import Hashable
from typing import Any

from runner.record.capture.image_series import Captures, ImageSeries, Load, captures, is_worker
from runner.record.values import images
from runner.record.values.images import Encoded

# A hash is matched whole, so that its digits aren't taken for numbers.
_HASH = r"(?<![0-9a-z])(?=[0-9-]*[a-f])[0-9a-f]{8,}(?:-[0-9a-f]{4,})*(?![0-9a-z])"
_NUMBER = re.compile(rf"{_HASH}|((?:(?<=[_=])-)?[0-9]+(?:\.[0-9]+)?)")
_COUNTER = re.compile(r"(?<![a-z])(?:it|iter|iteration|step|epoch)[-_=]?$", re.IGNORECASE)
_NAMES = (str, bytes, os.PathLike)
_LARGEST_COPY = 2**20
_COPIED = {"PNG": ".png", "JPEG": ".jpg"}
_LONGEST_STEP = 15

Label = tuple[str, list[str]]


class FileSeries(ImageSeries):
    """A label is a file's name and its numbers. Which of those change shows only as the files come."""

    def __init__(self, path: str, parts: list[str], numbers: list[str]) -> None:
        # Workers each see a few of the files, and must all arrive at one name.
        is_shared = bool(numbers) and is_worker()
        super().__init__(path, path, "timelines" if is_shared else "lone images")
        self._folder = os.path.dirname(path)
        self._parts = parts
        self._latest = numbers
        self._changing = set(range(len(numbers)) if is_shared else ())
        self._rising = list(range(len(numbers)))
        self._step: int | None = None

    def observe(self, label: Label) -> bool:
        numbers, latest = label[1], self._latest
        self._latest = numbers
        if self.offered and len(self._changing) == len(numbers) == 1 and _is_whole(numbers[0]):
            return False
        before = self.name, self._step
        self._changing.update(index for index, number in enumerate(numbers) if number != latest[index])
        self._rising = [
            index
            for index in self._rising
            if _is_whole(numbers[index]) and (numbers is latest or int(numbers[index]) > int(latest[index]))
        ]
        choices = list(self._changing) if len(self._changing) == 1 else self._rising
        choices = sorted(choices, key=lambda each: not _COUNTER.search(self._parts[each]))
        self._step = next((each for each in choices if each in self._changing), None)
        masked = ("#" if index in self._changing else number for index, number in enumerate(numbers))
        name = "".join(part + number for part, number in zip(self._parts, [*masked, ""], strict=True))
        self.name = os.path.join(self._folder, name)
        return before != (self.name, self._step)

    def describe(self, label: Label) -> tuple[int | None, str | None]:
        name, numbers = label
        number = "" if self._step is None else numbers[self._step]
        return int(number) if _is_whole(number) else None, name if self._changing else None


def _is_whole(number: str) -> bool:
    return number.isdecimal() and len(number) <= _LONGEST_STEP


def path_of(target: Any) -> str | None:
    """The absolute path of a file that is given by name or is open. None for a buffer."""
    name = target if isinstance(target, _NAMES) else getattr(target, "name", None)
    if not isinstance(name, _NAMES):
        return None
    folder, file = os.path.split(os.fsdecode(name))
    return f"{_absolute(folder, '' if folder.startswith('/') else os.getcwd())}/{file}"


@functools.lru_cache(1024)
def _absolute(folder: str, working_directory: str) -> str:
    return os.path.normpath(os.path.join(working_directory, folder)).rstrip("/")


def _split(path: str) -> tuple[Hashable, list[str], Label]:
    """A file's series, the text between the numbers in its name, and its label."""
    folder, _, name = path.rpartition("/")
    end = name.rfind(".") % (len(name) + 1)
    parts, numbers, position = [], [], 0
    for match in _NUMBER.finditer(name, 0, end):
        if match[1]:
            parts.append(name[position : match.start()])
            numbers.append(match[1])
            position = match.end()
    parts.append(name[position:])
    return (folder, *parts), parts, (name, numbers)


def capture(path: str, load: Load | None = None, kind: str | None = None) -> Hashable:
    """Offer a file that has just been written, and return the key of its series."""
    key, parts, label = _split(path)
    if kept := captures():

        def begin() -> ImageSeries:
            series = FileSeries(kept.recorder.project.shorten(path), parts, label[1])
            if kind and series.kind != "timelines":
                series.kind = kind
            return series

        kept.offer(key, begin, label, load or functools.partial(_read_file, kept, path))
    return key


def claim(value: Any) -> None:
    """The script shows a file itself. One of a series stays, or its timeline would have a gap."""
    if isinstance(value, str | os.PathLike) and (kept := captures()):
        key, _, label = _split(os.path.abspath(value))
        if (series := kept.series.get(key)) and [frame.label for frame in series.frames] == [label]:
            kept.discard(key, if_lone=True)


def _read_file(kept: Captures, path: str) -> Encoded | None:
    import PIL.Image

    try:  # Reading a pipe would take what was meant for someone else.
        return read(path) if os.path.isfile(path) else None
    except PIL.UnidentifiedImageError:
        suffix = os.path.splitext(path)[1] or "image"
        kept.note(f"Saved {suffix} files are not shown: Pillow can't read them.")
        return None


def read(source: str | io.BytesIO) -> Encoded:
    """A small file that browsers show as it is, is copied."""
    import PIL.Image

    with open(source, "rb") if isinstance(source, str) else source as file:
        data = file.read(_LARGEST_COPY + 1)
        with PIL.Image.open(io.BytesIO(data) if len(data) <= _LARGEST_COPY else file) as image:
            suffix = _COPIED.get(image.format or "")
            is_plain = image.mode in ("L", "RGB", "RGBA") and "exif" not in image.info
            if suffix and is_plain and max(image.size) <= images.LONGEST_SIDE and len(data) <= _LARGEST_COPY:
                return Encoded(data, suffix, *image.size)
        return images.compress(source)
