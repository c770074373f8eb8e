"""Draws a matplotlib figure, and leaves it so that the script's own next drawing comes out the same."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any


def draw(figure: Any, *, compression: int, tight: bool = False) -> io.BytesIO:
    """A PNG file. Naming a backend gets us a canvas of our own, so the script's keeps its pixels."""
    file = io.BytesIO()
    options = {"bbox_inches": "tight"} if tight else {}
    with ignoring_warnings(), _layout_kept(figure):
        figure.canvas.print_figure(
            file,
            format="png",
            backend="agg",
            dpi="figure",
            pil_kwargs={"compress_level": compression},
            **options,
        )
    file.seek(0)
    return file


@contextlib.contextmanager
def ignoring_warnings() -> Iterator[None]:
    """`warnings.catch_warnings` would make Python forget which of the script's warnings it has shown."""
    filters: Any = warnings.filters
    ignore = ("ignore", re.compile(""), Warning, None, 0)
    filters.insert(0, ignore)
    try:
        yield
    finally:
        filters[:] = [each for each in filters if each is not ignore]


@contextlib.contextmanager
def _layout_kept(figure: Any) -> Iterator[None]:
    """A layout engine starts from where its last pass ended, so one more pass would shift later pictures."""
    boxes = [box for axes in figure.axes for box in (axes._position, axes._originalPosition)]
    points = [box.get_points().copy() for box in boxes]
    margins = dict(vars(figure.subplotpars))
    try:
        yield
    finally:
        if figure.get_layout_engine() is not None:
            vars(figure.subplotpars).update(margins)
            for box, earlier in zip(boxes, points, strict=True):
                box.set_points(earlier)
