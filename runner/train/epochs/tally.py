"""Adds up losses. Reading one from a GPU waits for all its queued work, so many are read at once."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from runner.train.epochs.hard_examples import HardExamples


@dataclass
class Tally:
    """A mean loss in the making."""

    total: float = 0.0
    count: float = 0.0

    def add(self, other: "Tally") -> None:
        self.total += other.total
        self.count += other.count

    @property
    def mean(self) -> float:
        return self.total / self.count if self.count else math.nan


class UnreadLosses:
    """Those of the latest steps, still on the device."""

    def __init__(self, hard_examples: HardExamples | None) -> None:
        self._hard_examples = hard_examples
        self._steps: list[Tensor] = []
        self._indices: list[int] = []
        self._by_sample: list[Tensor] = []

    def __len__(self) -> int:
        return len(self._steps)

    def add_step(self, total_and_count: Tensor) -> None:
        self._steps.append(total_and_count)

    def add_samples(self, indices: list[int], losses: Tensor) -> None:
        self._indices += indices
        self._by_sample.append(losses)

    def read(self) -> Tally:
        """Their sum, added up on the CPU in double precision. The sampler gets each sample's loss."""
        if self._hard_examples and self._by_sample:
            self._hard_examples.update(self._indices, torch.cat(self._by_sample))
        rows = torch.stack(self._steps).cpu().tolist() if self._steps else []
        self._steps, self._indices, self._by_sample = [], [], []
        return Tally(*map(sum, zip(*rows, strict=True)))
