"""The data of the timeline player."""

from collections.abc import Iterable
from typing import Any

from runner.model.timelines import Timeline
from runner.render.document.limits import NAME
from runner.render.document.links import Links
from runner.render.document.nodes import Player
from runner.render.document.scope import PageScope
from runner.render.formats import shorten

# Past this many frames their list goes in a script of its own, which keeps the page under its limit.
MOST_LISTED_FRAMES = 4000
FRAMES_SCRIPT = "assets/frames.js"


def track(label: str, timeline: Timeline, links: Links) -> dict[str, Any]:
    """One picture of the player. Each frame is its step, its address and its caption."""
    return {
        "name": label,
        "width": max(frame.width for frame in timeline.frames),
        "height": max(frame.height for frame in timeline.frames),
        "frames": [
            [each.step, url, each.caption] for each in timeline.frames if (url := links.frame(each.path))
        ],
    }


def tracks(timelines: Iterable[Timeline], links: Links) -> list[dict[str, Any]]:
    return [each for timeline in timelines if (each := track(timeline.name, timeline, links))["frames"]]


def has_frames_script(timelines: Iterable[Timeline]) -> bool:
    return sum(timeline.count for timeline in timelines) > MOST_LISTED_FRAMES


def player(scope: PageScope) -> Player:
    """A page that stands alone has no animations, which would only repeat its frames."""
    timelines, links = scope.run.timelines.values(), scope.links
    animations = [
        (shorten(each.name, NAME), url) for each in timelines if (url := links.file(each.animation))
    ]
    if has_frames_script(timelines) and not links.standalone:
        data: dict[str, Any] = {"source": f"{FRAMES_SCRIPT}?{sum(each.count for each in timelines)}"}
    else:
        data = {"tracks": tracks(timelines, links)}
    return Player(data, animations[: scope.detail.rows])
