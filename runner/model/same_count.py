"""Whether a timeline's steps and a curve's are the same count, and not, say, batches and epochs."""

import bisect
from collections.abc import Sequence

from runner.model.points import Points
from runner.model.timelines import Taken, evenly

_CHECKED_FRAMES = 20
_FEWEST_FRAMES = 2
_SLACK = 0.01  # Of the curve's steps. Printed lines are heard a little late.


def is_same_count(frames: Sequence[Taken], points: Points) -> bool:
    """Only if each frame that was taken while the curve grew has about the step that the curve had then."""
    if len(points) < 2 or any(frame.counted for frame in (frames[0], frames[-1])):
        return False
    checked = 0
    for frame in evenly(frames, _CHECKED_FRAMES):
        after = bisect.bisect_left(points.seconds, frame.seconds)
        if 0 < after < len(points):
            gap = points.steps[after] - points.steps[after - 1]
            then = points.step_at(frame.seconds) if gap >= 0 else points.steps[after - 1]
            if abs(frame.step - then) > max(gap / 2, _SLACK * abs(points.steps[-1] - points.steps[0])):
                return False
            checked += 1
    return checked >= _FEWEST_FRAMES
