"""`CsvDataset`: rows served from the cache, which the operating system pages in and out."""

import operator
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from runner import RunnerError
from runner.train.tabular import cache
from runner.train.tabular.labels import number_labels
from runner.train.tabular.layout import CsvOptions


class CsvDataset(Dataset[tuple[Tensor, Tensor]]):
    """Pairs of float32 features and a label, from a CSV file that need not fit in memory.

    `label` is a column's index or name. Labels that are numbers stay as they are, and text is numbered in
    sorted order. With `classes`, such as a training set's, a label's number is its place among them.
    `delimiter`, `decimal` and `header` are worked out, and asked for where the file is ambiguous.

    `features` is their number, `labels` has every row's, and `classes[label]` is what the file calls it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        label: int | str = -1,
        *,
        classes: Iterable[Any] | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
    ) -> None:
        self._path = Path(path).absolute()
        self._options = CsvOptions(label, delimiter, decimal, header)
        contents, self._rows, places = cache.load(Path(path), self._options)
        self._stamp = contents.stamp
        if isinstance(classes, Tensor | np.ndarray):
            classes = classes.tolist()
        given = classes if classes is None or isinstance(classes, range) else tuple(classes)
        labels = number_labels(Path(path), contents, np.bincount(places).tolist(), given)
        self.features = contents.features
        self.classes = labels.classes
        self.labels = labels.numbers[torch.tensor(places)]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        index = operator.index(index)
        return torch.from_numpy(np.array(self._rows[index])), self.labels[index].clone()

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes):,} classes"
        return f"<CsvDataset {self._path.name}: {len(self):,} rows, {self.features:,} features{classes}>"

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker maps the cache for itself, and is not sent a copy of it."""
        return {name: value for name, value in vars(self).items() if name != "_rows"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        contents, self._rows, _ = cache.load(self._path, self._options)
        if contents.stamp != self._stamp:
            raise RunnerError(f"{self._path} has changed since this dataset was opened")
