"""Gives each of a file's different labels the number that is served for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from runner import RunnerError
from runner.train.tabular.cache import Contents
from runner.train.tabular.numbers import read_number

_LARGEST_WHOLE = 2**53
_MOST_CLASSES = 10_000_000
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Labels:
    """`numbers` follows the order of the file's different labels. Quantities have no `classes`."""

    numbers: Tensor
    classes: Sequence[Any] | None


def number_labels(
    path: Path, contents: Contents, counts: Sequence[int], classes: Sequence[Any] | None
) -> Labels:
    """`counts` says how many rows have each label."""
    texts = contents.labels
    values = [read_number(text, contents.decimal) for text in texts]

    def fault(index: int, cause: str) -> RunnerError:
        place = f"{path}, line {contents.lines[index]}, column {contents.label_column + 1}"
        return RunnerError(f"{place}: the label {texts[index]!r:.40} {cause}")

    if classes is None:
        words = [index for index, value in enumerate(values) if value is None or not math.isfinite(value)]
        if not words:
            return _as_they_are([value for value in values if value is not None])
        # One "?" among numbers would otherwise turn them all into names, and number them anew.
        if sum(counts[index] for index in words) <= max(1, _STRAY_SHARE * contents.rows) < contents.rows / 2:
            raise fault(words[0], "is not a number as the others are. If it is a class, pass classes")
        classes = tuple(sorted(texts))
    places = {name: place for place, name in enumerate(classes)}
    if len(places) != len(classes):
        raise RunnerError(f"the classes given for {path} are not all different")
    numbers = [places.get(text, places.get(value)) for text, value in zip(texts, values, strict=True)]
    if None in numbers:
        raise fault(numbers.index(None), f"is none of the {len(classes):,} given classes")
    return Labels(torch.tensor(numbers, device="cpu"), classes)


def _as_they_are(values: list[float]) -> Labels:
    if not all(value.is_integer() and abs(value) <= _LARGEST_WHOLE for value in values):
        return Labels(torch.tensor(values, dtype=torch.float32, device="cpu"), None)
    numbers = torch.tensor(values, dtype=torch.float64, device="cpu").long()
    return Labels(
        numbers, range(int(max(values)) + 1) if min(values) >= 0 and max(values) < _MOST_CLASSES else None
    )
