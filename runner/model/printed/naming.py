"""Makes metrics of traces: joins those that are one curve, drops repeats, and gives each its own name."""

import itertools
import operator
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from runner.model.collect.curves import join_attempts
from runner.model.metrics import Metric, words
from runner.model.points import Points
from runner.model.printed import vocabulary
from runner.model.printed.axes import FEWEST_LINES
from runner.model.printed.traces import Trace

_MOST_NAMESAKES = 4
_MOST_SINGLES = 40


def select(namesakes: tuple[Trace, ...]) -> list[Trace]:
    """Of traces with one stem and part, those to show."""
    joined: list[Trace] = []
    for trace in sorted(namesakes, key=lambda each: not each.is_curve):
        for index, other in enumerate(joined):
            if _continues(other, trace):
                joined[index] = _joined(other, trace)
                break
        else:
            joined.append(trace)
    curves = [each for each in joined if each.is_curve]
    shown = [_without_refreshes(each) for each in curves if not _is_repeat(each, curves)]
    singles = [each for each in joined if not each.is_curve and _is_result(each)]
    singles = [each for each in singles if not (each.shape.is_bar and (curves or each is not singles[-1]))]
    # Many lines that differ only in their words are a listing, such as one score for each class.
    counts = Counter(each.name for each in singles)
    return shown + [
        _rows(each, [len(each.points) - 1]) for each in singles if counts[each.name] <= _MOST_NAMESAKES
    ]


def name_all(traces: list[Trace], taken: Collection[str]) -> dict[str, Trace]:
    """The author's name where it is enough, then with the words before it, then with a number."""
    singles = [each for each in traces if not each.is_curve]
    traces = [each for each in traces if each.is_curve] + singles[-_MOST_SINGLES:]
    namesakes: dict[tuple[str, str], list[Trace]] = defaultdict(list)
    for trace in traces:
        namesakes[trace.name, trace.part].append(trace)
    named: dict[str, Trace] = {}
    numbers: Counter[str] = Counter()
    for trace in traces:
        others = [
            each
            for each in namesakes[trace.name, trace.part]
            if each is not trace and each.is_curve >= trace.is_curve
        ]
        base = (
            f"{_qualifier(trace, others)} {trace.name}".strip()
            if others or trace.name in taken
            else trace.name
        )
        name = base = f"{base} ({trace.part})" if trace.part else base
        while name in named or name in taken:
            numbers[base] += 1
            name = f"{base} ({numbers[base] + 1})"
        named[name] = trace
    return named


def to_metric(name: str, trace: Trace) -> Metric:
    attempts = trace.attempts
    pieces = [trace.points]
    if attempts[0] != attempts[-1]:
        starts = itertools.compress(itertools.count(1), map(operator.ne, attempts, attempts[1:]))
        pieces = [trace.points.take(range(*edge)) for edge in itertools.pairwise([0, *starts, len(attempts)])]
    points, earlier = join_attempts(pieces)
    return Metric(
        name=name,
        origin="printed",
        points=points,
        count=len(points) + trace.dropped,
        earlier=earlier,
        trend=Points() if trace.dropped else None,
        axis=trace.axis,
        sample=trace.sample,
        minor=trace.is_minor,
    )


def _continues(first: Trace, second: Trace) -> bool:
    """Whether they are from one `print` that sometimes adds more to its line."""
    if first.shape == second.shape or _title(first) != _title(second):
        return False
    if first.shape.is_bar and second.shape.is_bar:
        return second.is_curve and first.is_within_epoch == second.is_within_epoch
    shorter, longer = sorted((first.shape.fields, second.shape.fields), key=len)
    return (
        longer[: len(shorter)] == shorter
        and first.axis != "line"
        and first.shape.is_bar == second.shape.is_bar
        and first.is_within_epoch == second.is_within_epoch
        and set(first.points.steps).isdisjoint(second.points.steps)
    )


def _title(trace: Trace) -> tuple[str, str, str]:
    return trace.name, trace.scope, trace.axis


def _joined(first: Trace, second: Trace) -> Trace:
    points, attempts = first.points + second.points, first.attempts + second.attempts
    is_curve = first.is_curve or (len(points) >= FEWEST_LINES and vocabulary.is_score(first.name))
    both = replace(
        first, points=points, attempts=attempts, dropped=first.dropped + second.dropped, is_curve=is_curve
    )
    return _rows(both, sorted(range(len(points)), key=lambda row: (attempts[row], points.steps[row])))


def _rows(trace: Trace, rows: list[int]) -> Trace:
    return replace(
        trace, points=trace.points.take(rows), attempts=array("d", map(trace.attempts.__getitem__, rows))
    )


def _rank(trace: Trace) -> int:
    """A plain line is a better source than a finished bar, and that than a moving one."""
    return trace.shape.is_bar * (1 + trace.is_within_epoch)


def _is_repeat(trace: Trace, curves: list[Trace]) -> bool:
    return any(_rank(each) < _rank(trace) and each.is_held_out == trace.is_held_out for each in curves)


def _without_refreshes(trace: Trace) -> Trace:
    """A bar is drawn again and again with the value that it last had."""
    if not trace.shape.is_bar:
        return trace
    values = list(map(repr, trace.points.values))
    rows = [0, *itertools.compress(itertools.count(1), map(operator.ne, values, values[1:]))]
    is_redrawn = trace.is_within_epoch or len(set(trace.points.steps)) < len(values)
    return _rows(trace, rows) if is_redrawn and len(rows) >= FEWEST_LINES else trace


def _is_result(trace: Trace) -> bool:
    """Whether a number that was printed once or twice is an outcome, and not a setting or a remark."""
    fields = trace.shape.fields
    if (
        not vocabulary.is_score(trace.name)
        or vocabulary.is_setting(trace.scope)
        or vocabulary.introduces_settings(trace.scope)
        or len(words(trace.name)) > 5
    ):
        return False
    settings = sum(vocabulary.is_setting(each.name) for each in fields)
    if settings > 1 and not any(vocabulary.counts(each.name) for each in fields):
        return False
    is_assigned = any(each.is_assigned for each in fields if each.name == trace.name)
    return not trace.points.values[-1].is_integer() or is_assigned or "%" in trace.sample


def _qualifier(trace: Trace, others: list[Trace]) -> str:
    shared = set.intersection(*(set(each.scope.split()) for each in others)) if others else set()
    own = [word for word in trace.scope.split() if word not in shared and word not in trace.name.split()]
    return " ".join([word for word in own if vocabulary.split_words(word)][-1:] or own[-3:])
