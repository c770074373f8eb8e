"""Makes a timeline of a matplotlib animation that the script saves or displays."""

import functools
import io
import itertools
import math
import os
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

from runner.record.capture import image_files
from runner.record.capture.figures import Figures, place
from runner.record.capture.forked import run_aside
from runner.record.capture.image_series import MOST_FRAMES, ImageSeries, Load, captures
from runner.record.capture.wrapping import Hook
from runner.record.capture.written_files import written_files
from runner.record.values import images

_ENDLESS_FRAMES = 100
_PLAYING_SECONDS = 60
_RASTER = ("rgba", "raw", "png", "jpeg", "jpg", "tiff")


class Animations:
    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self._unseen: weakref.WeakSet[Any] = weakref.WeakSet()
        self._saving: dict[Any, tuple[Hashable, str] | None] = {}

    def on_create(self, animation: Any, *_: Any, **options: Any) -> Hook:
        yield None
        self._unseen.add(animation)

    def on_save(self, animation: Any, filename: Any, *_: Any, **options: Any) -> Hook:
        figure, kept = animation._fig, captures()
        if kept is None:
            return
        path, key = image_files.path_of(filename) or "", object()
        # `to_jshtml` and `to_html5_video` save to a temporary file, whose name says nothing.
        is_temporary = os.path.basename(path) in ("temp.html", "temp.m4v")
        label = "" if is_temporary else kept.recorder.project.shorten(path)
        is_first = animation in self._unseen
        self._saving[figure] = (
            (key, self._figures.name(key, label, place(), "Animation")) if is_first else None
        )
        self._figures.claim(figure)
        try:
            yield None
        finally:
            del self._saving[figure]
        self._unseen.discard(animation)
        if files := written_files():
            files.saved(path)
        kept.catch_up()
        self._figures.claim(figure)

    def take_frame(self, figure: Any, form: str | None) -> bool:
        """Whether the figure has just been saved as a frame of an animation."""
        if figure not in self._saving:
            return False
        if (film := self._saving[figure]) and (kept := captures()):
            is_drawn = form in _RASTER and hasattr(figure.canvas, "buffer_rgba")
            load: Load = (
                functools.partial(_drawn_pixels, weakref.ref(figure))
                if is_drawn
                else self._figures.loader(figure)
            )
            kept.offer(film[0], lambda: ImageSeries(film[1], film[1], "figures"), None, load)
        return True

    def play(self, figure: Any) -> None:
        """Without a window nothing runs its frames, so we do, in a throwaway copy of the process."""
        animations, kept = [each for each in self._unseen if each._fig is figure], captures()
        if not animations or kept is None or not kept.has_room("timelines"):
            return
        self._unseen -= animations
        key = object()
        name = self._figures.name(key, figure.get_label(), place(), "Animation")
        try:
            for step, data in run_aside(lambda: self._frames(figure, animations), _PLAYING_SECONDS):
                load = functools.partial(image_files.read, io.BytesIO(data))
                kept.offer(key, lambda: ImageSeries(name, name, "figures"), step, load)
        except (TimeoutError, ChildProcessError) as error:
            kept.recorder.note(f"“{name}” is incomplete, since playing it {error}.")
        if key in kept.series:
            self._figures.claim(figure)

    def _frames(self, figure: Any, animations: list[Any]) -> Iterator[tuple[int, bytes]]:
        figure.canvas.draw_idle = figure.canvas.draw = lambda: None
        for animation in animations:
            animation._init_draw()
        count = min(map(_length, animations))
        stride = math.ceil(count / (MOST_FRAMES - 1))
        sequences = zip(*(animation.new_saved_frame_seq() for animation in animations), strict=False)
        for step, frames in enumerate(itertools.islice(sequences, count)):
            for animation, frame in zip(animations, frames, strict=True):
                animation._draw_next_frame(frame, blit=False)
            if step % stride == 0 or step == count - 1:
                yield step, self._figures.draw_in_place(figure).getvalue()


def _length(animation: Any) -> int:
    count = getattr(animation, "_save_count", None) or len(getattr(animation, "_framedata", None) or ())
    return count or _ENDLESS_FRAMES


def _drawn_pixels(reference: weakref.ref[Any]) -> images.Encoded | None:
    import numpy

    figure = reference()
    return None if figure is None else images.compress(numpy.asarray(figure.canvas.buffer_rgba()))
