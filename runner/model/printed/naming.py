"""Makes metrics of candidates: joins those that are one curve, drops repeats, and gives each its own name."""

import itertools
import operator
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from runner.model.collect.curves import join_attempts
from runner.model.metrics import Metric, is_score, is_setting, splits_in, words
from runner.model.points import Points
from runner.model.printed import roles
from runner.model.printed.axes import FEWEST_LINES
from runner.model.printed.candidates import Candidate

_MOST_NAMESAKES = 4
_MOST_SINGLES = 40


def select(namesakes: tuple[Candidate, ...]) -> list[Candidate]:
    """Of candidates with one stem and part, those to show."""
    joined: list[Candidate] = []
    for candidate in sorted(namesakes, key=lambda each: not each.is_curve):
        for index, other in enumerate(joined):
            if _continues(other, candidate):
                joined[index] = _joined(other, candidate)
                break
        else:
            joined.append(candidate)
    curves = [each for each in joined if each.is_curve]
    shown = [_without_refreshes(each) for each in curves if not _is_repeat(each, curves)]
    singles = [each for each in joined if not each.is_curve and _is_result(each)]
    singles = [each for each in singles if not (each.format.is_bar and (curves or each is not singles[-1]))]
    # Many lines that differ only in their words are a listing, such as one score for each class.
    counts = Counter(each.name for each in singles)
    return shown + [
        _rows(each, [len(each.points) - 1]) for each in singles if counts[each.name] <= _MOST_NAMESAKES
    ]


def name_all(candidates: list[Candidate], taken: Collection[str]) -> dict[str, Candidate]:
    """The author's name where it is enough, then with the words before it, then with a number."""
    singles = [each for each in candidates if not each.is_curve]
    candidates = [each for each in candidates if each.is_curve] + singles[-_MOST_SINGLES:]
    namesakes: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        namesakes[candidate.name, candidate.part].append(candidate)
    named: dict[str, Candidate] = {}
    numbers: Counter[str] = Counter()
    for candidate in candidates:
        others = [
            each
            for each in namesakes[candidate.name, candidate.part]
            if each is not candidate and each.is_curve >= candidate.is_curve
        ]
        qualifier = _qualifier(candidate, others) if others or candidate.name in taken else ""
        base = f"{qualifier} {candidate.name}".strip()
        name = base = f"{base} ({candidate.part})" if candidate.part else base
        while name in named or name in taken:
            numbers[base] += 1
            name = f"{base} ({numbers[base] + 1})"
        named[name] = candidate
    return named


def to_metric(name: str, candidate: Candidate) -> Metric:
    attempts = candidate.attempts
    pieces = [candidate.points]
    if attempts[0] != attempts[-1]:
        starts = itertools.compress(itertools.count(1), map(operator.ne, attempts, attempts[1:]))
        pieces = [
            candidate.points.take(range(*edge)) for edge in itertools.pairwise([0, *starts, len(attempts)])
        ]
    points, earlier = join_attempts(pieces)
    return Metric(
        name=name,
        origin="printed",
        points=points,
        count=len(points) + candidate.dropped,
        earlier=earlier,
        trend=Points() if candidate.dropped else None,
        axis=candidate.axis,
        sample=candidate.sample,
        minor=candidate.is_minor,
    )


def _continues(first: Candidate, second: Candidate) -> bool:
    """Whether they are from one `print` that sometimes adds more to its line."""
    if first.format == second.format or _title(first) != _title(second):
        return False
    if first.format.is_bar and second.format.is_bar:
        return second.is_curve and first.is_within_epoch == second.is_within_epoch
    shorter, longer = sorted((first.format.fields, second.format.fields), key=len)
    return (
        longer[: len(shorter)] == shorter
        and first.axis != "line"
        and first.format.is_bar == second.format.is_bar
        and first.is_within_epoch == second.is_within_epoch
        and set(first.points.steps).isdisjoint(second.points.steps)
    )


def _title(candidate: Candidate) -> tuple[str, str, str]:
    return candidate.name, candidate.scope, candidate.axis


def _joined(first: Candidate, second: Candidate) -> Candidate:
    points, attempts = first.points + second.points, first.attempts + second.attempts
    is_curve = first.is_curve or (len(points) >= FEWEST_LINES and is_score(first.name))
    both = replace(
        first, points=points, attempts=attempts, dropped=first.dropped + second.dropped, is_curve=is_curve
    )
    return _rows(both, sorted(range(len(points)), key=lambda row: (attempts[row], points.steps[row])))


def _rows(candidate: Candidate, rows: list[int]) -> Candidate:
    return replace(
        candidate,
        points=candidate.points.take(rows),
        attempts=array("d", map(candidate.attempts.__getitem__, rows)),
    )


def _rank(candidate: Candidate) -> int:
    """A plain line is a better source than a finished bar, and that than a moving one."""
    return candidate.format.is_bar * (1 + candidate.is_within_epoch)


def _is_repeat(candidate: Candidate, curves: list[Candidate]) -> bool:
    return any(
        _rank(each) < _rank(candidate) and each.is_held_out == candidate.is_held_out for each in curves
    )


def _without_refreshes(candidate: Candidate) -> Candidate:
    """A bar is drawn again and again with the value that it last had."""
    if not candidate.format.is_bar:
        return candidate
    values = list(map(repr, candidate.points.values))
    rows = [0, *itertools.compress(itertools.count(1), map(operator.ne, values, values[1:]))]
    is_redrawn = candidate.is_within_epoch or len(set(candidate.points.steps)) < len(values)
    return _rows(candidate, rows) if is_redrawn and len(rows) >= FEWEST_LINES else candidate


def _is_result(candidate: Candidate) -> bool:
    """Whether a number that was printed once or twice is an outcome, and not a setting or a remark."""
    fields = candidate.format.fields
    if (
        not is_score(candidate.name)
        or is_setting(candidate.scope)
        or roles.introduces_settings(candidate.scope)
        or len(words(candidate.name)) > 5
    ):
        return False
    settings = sum(is_setting(each.name) for each in fields)
    if settings > 1 and not any(roles.counts(each.name) for each in fields):
        return False
    is_assigned = any(each.is_assigned for each in fields if each.name == candidate.name)
    return not candidate.points.values[-1].is_integer() or is_assigned or "%" in candidate.sample


def _qualifier(candidate: Candidate, others: list[Candidate]) -> str:
    shared = set.intersection(*(set(each.scope.split()) for each in others)) if others else set()
    own = [
        word for word in candidate.scope.split() if word not in shared and word not in candidate.name.split()
    ]
    return " ".join([word for word in own if splits_in(word)][-1:] or own[-3:])
