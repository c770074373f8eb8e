"""A sampler that spends each epoch on the samples that the model gets most wrong."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Sampler

from runner import RunnerError
from runner.train.epochs.ranks import Ranks


class HardExamples(Sampler[int]):
    """Gives each epoch a `fraction` of the samples, in random order and as evenly from each class as can be.

    Within a class, the samples of highest priority are taken:

        priority = quantile of the latest loss + ageing × epochs since it was last taken

    A sample with no loss yet has quantile 1. `fit` reports the losses, and another loop calls `update`.
    Under ranks, each gets an equal share, as from `DistributedSampler`, and the losses are pooled.
    """

    def __init__(self, labels: Any, fraction: float = 0.25, *, ageing: float = 0.1, seed: int = 0) -> None:
        labels = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
        if labels.ndim != 1 or not len(labels):
            raise RunnerError(f"HardExamples needs one label for each sample, not shape {labels.shape}")
        if not 0 < fraction <= 1:
            raise RunnerError(f"fraction must be above 0 and at most 1, not {fraction!r}")
        if not 0 < ageing < math.inf:
            raise RunnerError(f"ageing must be above 0, not {ageing!r}")
        self.samples = len(labels)
        self._classes = np.unique(labels, return_inverse=True)[1]
        self._taken = max(1, round(fraction * self.samples))
        self._ageing = ageing
        self._seed = seed
        self._epoch = 0
        self._losses = np.full(self.samples, np.inf, np.float32)
        self._last_taken = np.full(self.samples, -1, np.int64)
        self._unpooled = np.zeros(self.samples, np.bool_)

    def update(self, indices: Any, losses: Any) -> None:
        """Note the latest loss of each of these samples."""
        indices = torch.as_tensor(indices).cpu().numpy()
        losses = torch.as_tensor(losses).detach().float().cpu().numpy()
        if indices.shape != losses.shape:
            raise RunnerError(
                f"indices of shape {indices.shape} need one loss each, not shape {losses.shape}:"
                ' compute them with reduction="none"'
            )
        self._losses[indices] = np.where(np.isnan(losses), np.inf, losses)
        self._unpooled[indices] = True

    def __len__(self) -> int:
        return math.ceil(self._taken / Ranks.current().count)

    def __iter__(self) -> Iterator[int]:
        # A generator, since a DataLoader with workers calls `iter` twice, and reads only the second.
        ranks = Ranks.current()
        yield from np.resize(self.draw(), len(self) * ranks.count)[ranks.rank :: ranks.count].tolist()

    def draw(self) -> list[int]:
        """The next epoch's samples, for all ranks together."""
        self._pool()
        random = np.random.default_rng([self._seed, self._epoch])
        quantiles = np.searchsorted(np.sort(self._losses), self._losses, side="right") / self.samples
        priorities = quantiles + self._ageing * (self._epoch - self._last_taken)
        ties = random.permutation(self.samples)
        order = np.lexsort((ties, -priorities, self._classes))
        classes = self._classes[order]
        places = np.arange(self.samples) - np.searchsorted(classes, classes)
        # Every class's first sample comes before any class's second, and so on.
        taken = order[np.lexsort((ties[order], -priorities[order], places))[: self._taken]]
        self._last_taken[taken] = self._epoch
        self._epoch += 1
        return [int(index) for index in random.permutation(taken)]

    def state_dict(self) -> dict[str, Any]:
        """Under ranks, every rank must call this."""
        self._pool()
        losses, last_taken = torch.tensor(self._losses), torch.tensor(self._last_taken)
        return {"epoch": self._epoch, "losses": losses, "last_taken": last_taken}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._epoch = state["epoch"]
        self._losses[:] = state["losses"].numpy()
        self._last_taken[:] = state["last_taken"].numpy()

    def _pool(self) -> None:
        own = np.flatnonzero(self._unpooled)
        for indices, losses in Ranks.current().gather((own, self._losses[own])):
            self._losses[indices] = losses
        self._unpooled[:] = False
