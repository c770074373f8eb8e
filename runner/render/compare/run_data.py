"""All that a comparison needs of one run, as JSON. The page's script sets several side by side."""

import re
from collections import Counter
from typing import Any
from urllib.parse import quote

from runner.journal.folder import RunFolder
from runner.model.listing.summary import cause_of, main_metric
from runner.model.metrics import Metric, by_importance
from runner.model.run import Run
from runner.model.timelines import Timeline, evenly
from runner.render import formats
from runner.render.charts.chart import Chart, Line
from runner.render.document import player
from runner.render.document.links import Links

MOST_TIMELINES = 8
_MOST_METRICS = 500
_MOST_CURVES = 24
_MOST_POINTS = 1000
_MOST_FRAMES = 2000
_MOST_BLOCKS = 500
_SOURCE_BYTES = 2_000_000
_PATCH_BYTES = 500_000


class Neighbour(Links):
    """For a page in the reports folder."""

    def frame(self, path: str) -> str | None:
        return f"{quote(self.folder.id, safe='')}/{quote(path)}"


def dossier(run: Run, links: Links, most_frames: int = _MOST_FRAMES) -> dict[str, Any]:
    main = main_metric(run.metrics)
    metrics = sorted(by_importance(run.metrics), key=lambda metric: metric is not main)
    curves = [metric for metric in metrics if metric.count > 1]
    timelines = list(run.timelines.values())
    environment, git = run.environment, run.environment.git
    patch = _read(run.folder, git.diff, _PATCH_BYTES) if git and git.diff else None
    left_out = [
        f"the first {most:,} of its {len(things):,} {noun}"
        for things, most, noun in (
            (metrics, _MOST_METRICS, "metrics"),
            (curves, _MOST_CURVES, "curves"),
            (timelines, MOST_TIMELINES, "timelines"),
            (run.blocks, _MOST_BLOCKS, "blocks"),
        )
        if len(things) > most
    ]
    left_out += [
        f"{most_frames:,} of the {each.count:,} frames of {each.name}"
        for each in timelines[:MOST_TIMELINES]
        if each.count > most_frames
    ]
    if git and git.diff and patch is None:
        left_out.append(
            "those of its uncommitted changes that are in the script, its modules and its config files"
        )
    thinned = (
        Timeline(name=each.name, frames=tuple(evenly(each.frames, most_frames)))
        for each in timelines[:MOST_TIMELINES]
    )
    return {
        "id": run.id,
        "name": run.name,
        "status": run.status,
        "link": None if links.standalone or not run.folder.html.is_file() else links.frame("report.html"),
        "started": formats.moment(run.started),
        "duration": formats.duration(run.seconds),
        "command": formats.command(run.invocation),
        "commit": git.commit[:8] + (" with changes" if git.diff else "") if git else "",
        "cause": cause_of(run),
        "params": [(each.name, formats.setting(each.value)) for each in run.parameters],
        "conditions": [
            *((f"{generator} seed", seeds) for generator, seeds in environment.seeds.items()),
            *((f"${name}", formats.setting(value)) for name, value in environment.variables.items()),
            *((f"file {each.file}", f"checksum {each.digest}") for each in environment.configs),
        ],
        "metrics": [_reading(metric) for metric in metrics[:_MOST_METRICS]],
        "curves": [_curve(metric) for metric in curves[:_MOST_CURVES]],
        "tracks": player.tracks(thinned, links),
        "blocks": _blocks(run),
        "packages": list(environment.packages.items()),
        "system": list(environment.system.items()),
        "sources": _sources(run),
        "patches": _by_file(patch or ""),
        "only": left_out,
    }


def _reading(metric: Metric) -> dict[str, Any]:
    best = metric.best
    return {
        "name": metric.name,
        "direction": metric.direction,
        "last": formats.number(metric.last),
        "best": best and (best[1], formats.number(best[1]), formats.number(best[0])),
        "count": metric.count,
    }


def _curve(metric: Metric) -> dict[str, Any]:
    chart = Chart(
        key=metric.name,
        title=metric.name,
        lines=(Line("", metric.points, trend=metric.trend),),
        axis=metric.axis,
    )
    return {"name": metric.name, **chart.data(_MOST_POINTS)}


def _blocks(run: Run) -> list[dict[str, Any]]:
    """Lines move as a script is edited, so a block is known by its title, and its place among namesakes."""
    seen: Counter[str] = Counter()
    blocks = []
    for block in run.blocks[:_MOST_BLOCKS]:
        seen[block.title] += 1
        blocks.append(
            {
                "key": f"{seen[block.title]} {block.title}",
                "title": block.title,
                "depth": block.depth,
                "status": block.status,
                "seconds": block.seconds,
                "duration": formats.duration(block.seconds),
            }
        )
    return blocks


def _sources(run: Run) -> list[dict[str, Any]]:
    """The script comes first. A file that is gone, or past the allowance, has a digest but no text."""
    allowance = _SOURCE_BYTES
    sources = []
    for source in (*run.environment.sources, *run.environment.configs):
        text = _read(run.folder, source.path, allowance)
        allowance -= len(text or "")
        sources.append({"file": source.file, "role": source.role, "digest": source.digest, "text": text})
    return sources


def _read(folder: RunFolder, relative: str, most: int) -> str | None:
    path = folder.inside(relative)
    if path is None or not path.is_file() or path.stat().st_size > most:
        return None
    return path.read_text("utf-8-sig", "replace")


def _by_file(patch: str) -> list[tuple[str, str]]:
    """Each file's name, and its part of a git diff from the first hunk on."""
    parts = re.split(r'^diff --git .* "?[bw]/(.*?)"?\n', patch, flags=re.MULTILINE)
    return [
        (name, body[max(0, body.find("@@ ")) :]) for name, body in zip(parts[1::2], parts[2::2], strict=True)
    ]
