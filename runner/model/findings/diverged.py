"""`diverged`: the training loss ends far above its best, and is not on its way back."""

import itertools
import math
from collections.abc import Iterator, Sequence

from runner.basics.units import number
from runner.model import losses
from runner.model.losses import Course
from runner.model.run import Finding, Run

EXPLAINS = ("not-learning", "overfitting", "dead-units", "vanishing-gradients")

_FEWEST_STEPS = 20
_FAR = 4
_FAR_WHILE_UNFINISHED = 10
# No loss of any kind grows so much for a good reason, though that of a Q-function grows tenfold.
_EXPLODED = 100


def find(run: Run) -> Iterator[Finding]:
    course = losses.training_loss(run)
    if not course or losses.steps_taken(run, course.metric) < _FEWEST_STEPS or losses.is_warming_up(run):
        return
    levels, first = course.levels, course.metric.points.values[0]
    start, best, end = levels[0], min(levels), levels[-1]
    step = course.step_of(levels.index(best))
    if min(course.points.values) < 0 or _is_a_running_sum(levels):
        return
    classes = losses.classes_of(run)
    # Far too high a rate does its harm within the first stretch. One value may be luck, but not one at chance.
    is_chance = classes and math.isclose(first, math.log(classes), rel_tol=0.25)
    if course.metric.origin == "torch" and (is_chance or 0 < first < best / _EXPLODED):
        start = first
        if first < best:
            best, step = first, course.metric.points.steps[0]
    has_labels = classes or losses.whole_losses(run, held_out=True)
    is_far = end >= _EXPLODED * start > 0 or (has_labels and _stays_high(run, course, start, best))
    if is_far and not _is_recovering(run, course):
        rate = losses.learning_rate(run)
        now = "ended" if run.status == "finished" else "was last"
        yield Finding(
            "diverged",
            "error" if end >= _FAR * start else "warning",
            f"The loss diverged: {course.metric.name} was about {best:.3g} at {course.at(step)}, "
            f"and {now} at about {number(float(f'{end:.3g}'))}.",
            step,
            advice="The usual cause is too high a learning rate"
            + (f", here {number(rate.max)}" if rate else "")
            + ". Divide it by 10 until the loss falls. If it still rises, clip the gradients and scale the inputs.",
            curves=(course.metric.name, *([rate.name] if rate and rate.min < rate.max else [])),
        )


def _stays_high(run: Run, course: Course, start: float, best: float) -> bool:
    """Whether the last three levels have lost all that was learned, which a schedule's restart doesn't."""
    end = min(course.levels[-3:])
    far = _FAR if run.status == "finished" else _FAR_WHILE_UNFINISHED
    has_recovered_before = losses.comes_back(course.levels, best + (end - best) / 4, (best + end) / 2)
    is_beyond_noise = end - best > 4 * course.level_noise
    return end >= max(far * best, 0.9 * start) and is_beyond_noise and not has_recovered_before


def _is_recovering(run: Run, course: Course) -> bool:
    """Whether it falls as that of a new model or task does. One that ends far above its start has not recovered."""
    *_, earlier, _, end = course.levels
    is_hopeless = run.status == "finished" and end >= _FAR * course.metric.points.values[0]
    return end < 0.95 * earlier and not is_hopeless


def _is_a_running_sum(levels: Sequence[float]) -> bool:
    """A total that is never reset rises all the time, and no faster at the end than at the start."""
    rises = [later - earlier for earlier, later in itertools.pairwise(levels)]
    half = len(rises) // 2
    return min(rises) > 0 and sum(rises[-half:]) < 1.5 * sum(rises[:half])
