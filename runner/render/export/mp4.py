"""Streams frames to the `ffmpeg` on PATH."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from runner.basics.errors import RunnerError

# H.264 in 4:2:0 is what every browser and player takes, and it needs even sides. Without the colour tags
# a player guesses the matrix from the size, and tints the picture.
_ENCODING = (
    *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709"),
    *("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "iec61966-2-1"),
    *("-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"),
    *("-movflags", "+faststart", "-f", "mp4"),
)


def find_ffmpeg() -> str:
    if (ffmpeg := shutil.which("ffmpeg")) is None:
        raise RunnerError("an .mp4 needs ffmpeg, which is not on PATH: install it, or export a .webp or .gif")
    return ffmpeg


def write_mp4(path: Path, images: Iterable[Image.Image], size: tuple[int, int], fps: float) -> None:
    """Takes RGB images of `size`."""
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[0]}x{size[1]}", "-framerate", str(fps))
    # Without `file:`, a name with a colon in it is taken for a protocol.
    command = (find_ffmpeg(), "-loglevel", "error", "-y", *source, "-i", "pipe:", *_ENCODING, f"file:{path}")
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=messages, stderr=messages)
        assert process.stdin is not None
        try:
            with contextlib.suppress(BrokenPipeError):  # Its own message says why it left.
                process.stdin.writelines(image.tobytes() for image in images)
                process.stdin.close()
            status = process.wait()
        finally:
            process.kill()  # First, or closing the pipe would wait for it.
            process.wait()
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
        if status:
            messages.seek(0)
            said = messages.read(500).decode(errors="replace").strip()
            raise RunnerError(f"ffmpeg failed with status {status}: {said or 'it gave no reason'}")
