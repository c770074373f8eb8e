"""A comparison as one file that needs no other."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence

from PIL import Image

from runner.model.run import Run
from runner.render.charts.chart import COLOURS
from runner.render.dossier import MOST_TIMELINES, dossier
from runner.render.pages.links import Links
from runner.render.templates import render

_FRAMES_A_PAGE = 600
_FRAMES_A_TIMELINE = 120
_LONGEST_SIDE = 480
_SMALL_SIDE = 160


class _Embedded(Links):
    standalone = True

    def frame(self, path: str) -> str | None:
        file = self.folder.inside(path)
        if file is None or not file.is_file():
            return None
        try:
            with Image.open(file, formats=("JPEG", "PNG", "WEBP", "GIF")) as image:
                image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                data = io.BytesIO()
                image.convert("RGBA").save(data, "WEBP", lossless=max(image.size) <= _SMALL_SIDE, method=0)
        except (OSError, ValueError, Image.DecompressionBombError):
            return None
        return f"data:image/webp;base64,{base64.b64encode(data.getvalue()).decode()}"


def comparison(runs: Sequence[Run], progress: Callable[[Sequence[Run]], Iterable[Run]] = iter) -> str:
    timelines = sum(min(len(run.timelines), MOST_TIMELINES) for run in runs)
    frames = min(_FRAMES_A_TIMELINE, max(2, _FRAMES_A_PAGE // max(1, timelines)))
    dossiers = [dossier(run, _Embedded(run.folder), frames) for run in progress(runs)]
    ids = [run.id for run in runs]
    for number, each in enumerate(dossiers, 1):
        if ids.count(each["id"]) > 1:  # They are from different reports folders.
            each["id"] += f" ({number})"
    return render("compare/page.html.j2", dossiers=dossiers, colours=COLOURS)
