"""Draws a timeline's frames on one canvas, each with its step, and makes the looping GIF of them."""

import io
from collections.abc import Iterator, Sequence
from typing import IO

from PIL import Image, ImageDraw, ImageFont

from runner.model.stored import RunFolder
from runner.model.timelines import Timeline, TimelineFrame, evenly

MOST_FRAMES = 60
LONGEST_SIDE = 480
LARGEST_BYTES = 10_000_000
LABEL_HEIGHT = 22
_SMALLEST_SIDE = 256
_NARROWEST = 120
_LOOP_MILLISECONDS = 4000
_LAST_MILLISECONDS = 1500
_BACKGROUND = (24, 26, 31)


def write_animation(folder: RunFolder, timeline: Timeline) -> bool:
    """False if none of its frames can be read."""
    frames = evenly(timeline.frames, MOST_FRAMES)
    delay = min(500, _LOOP_MILLISECONDS // len(frames))
    for side in (LONGEST_SIDE, 360, 240):  # Noise doesn't compress.
        images = [reduce_colours(image) for image in canvases(folder, frames, canvas_size(frames, side))]
        if not images:
            return False
        file = io.BytesIO()
        save_gif(file, images, [*[delay] * (len(images) - 1), _LAST_MILLISECONDS])
        if file.tell() <= LARGEST_BYTES:
            break
    folder.write(timeline.animation_path, file.getvalue())
    return True


def canvas_size(frames: Sequence[TimelineFrame], longest: int) -> tuple[int, int]:
    """Room for the largest frame and its label within `longest`. Tiny frames are enlarged."""
    width, height = (
        max(1, *sides) for sides in zip(*((each.width, each.height) for each in frames), strict=True)
    )
    scale = min(
        max(1, _SMALLEST_SIDE // max(width, height)), longest / width, (longest - LABEL_HEIGHT) / height
    )
    return max(_NARROWEST, int(width * scale)), max(1, int(height * scale)) + LABEL_HEIGHT


def canvases(
    folder: RunFolder, frames: Sequence[TimelineFrame], size: tuple[int, int]
) -> Iterator[Image.Image]:
    """Each frame fitted into `size`, never cropped. One whose file is missing or damaged is skipped."""
    font = ImageFont.load_default(14)
    room = (size[0], size[1] - LABEL_HEIGHT)
    for frame in frames:
        try:
            image = _fitted(folder, frame, room)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            continue
        canvas = Image.new("RGB", size, _BACKGROUND)
        canvas.paste(image, ((room[0] - image.width) // 2, (room[1] - image.height) // 2))
        ImageDraw.Draw(canvas).text((6, room[1] + 3), f"step {frame.step:,}", (235, 235, 235), font)
        yield canvas


def reduce_colours(image: Image.Image) -> Image.Image:
    """Pillow's default way takes twenty times as long."""
    return image.quantize(256, Image.Quantize.FASTOCTREE)


def save_gif(file: IO[bytes], images: Sequence[Image.Image], milliseconds: list[int] | int) -> None:
    duration = milliseconds[0] if isinstance(milliseconds, list) and len(images) == 1 else milliseconds
    images[0].save(
        file, "GIF", save_all=True, append_images=images[1:], duration=duration, loop=0, optimize=False
    )


def _fitted(folder: RunFolder, frame: TimelineFrame, room: tuple[int, int]) -> Image.Image:
    path = folder.inside(frame.path)
    if path is None:
        raise ValueError("the frame lies outside the run's folder")
    with Image.open(path, formats=("PNG", "JPEG")) as opened:
        opened.draft("RGB", room)
        image = opened.convert("RGBA" if opened.has_transparency_data else "RGB")
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    scale = min(room[0] / image.width, room[1] / image.height)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.BILINEAR)
