"""Joins still WebP pictures into an animation as they come. Pillow's own encoder holds every frame.

The layout is that of the WebP container specification: RIFF, with VP8X, ANIM and an ANMF for each frame.
"""

import io
from collections.abc import Iterable
from typing import IO

from PIL import Image

from runner.basics.errors import RunnerError

_RIFF_HEADER_BYTES = 12
_IS_ANIMATED = 0x02
_NO_BLENDING = 0x02
_LARGEST_BYTES = 2**32 - 2


def write_webp(
    file: IO[bytes], frames: Iterable[tuple[Image.Image, int]], size: tuple[int, int], *, lossless: bool
) -> None:
    """Takes RGB images of `size` with their milliseconds."""
    sides = _three_bytes(size[0] - 1) + _three_bytes(size[1] - 1)
    file.write(b"RIFF\0\0\0\0WEBP")
    file.write(_chunk(b"VP8X", bytes((_IS_ANIMATED, 0, 0, 0)) + sides))
    file.write(_chunk(b"ANIM", bytes(6)))  # No background colour, and endless loops.
    for image, milliseconds in frames:
        still = io.BytesIO()
        image.save(still, "WEBP", lossless=lossless, quality=25 if lossless else 85, method=1)
        header = bytes(6) + sides + _three_bytes(milliseconds) + bytes((_NO_BLENDING,))
        file.write(_chunk(b"ANMF", header + still.getvalue()[_RIFF_HEADER_BYTES:]))
        if file.tell() > _LARGEST_BYTES:
            raise RunnerError("a WebP file can't be larger than 4 GB: export an .mp4")
    length = file.tell() - 8
    file.seek(4)
    file.write(length.to_bytes(4, "little"))


def _chunk(kind: bytes, data: bytes) -> bytes:
    return kind + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)


def _three_bytes(number: int) -> bytes:
    return number.to_bytes(3, "little")
