"""One epoch of training, and one of validation. Every rank comes out of each with the same figures."""

import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CyclicLR, OneCycleLR, ReduceLROnPlateau

import runner
from runner import RunnerError
from runner.train.epochs.batches import Batch, Batches
from runner.train.epochs.evaluation import Evaluation
from runner.train.epochs.losses import Loss
from runner.train.epochs.ranks import Ranks
from runner.train.epochs.stopping import CLASS_FIGURES, Reason
from runner.train.progress import Bar, progress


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


@dataclass(frozen=True)
class Validation:
    loss: float
    evaluation: Evaluation | None = None

    @property
    def figures(self) -> dict[str, float]:
        names = CLASS_FIGURES if self.evaluation else ()
        return {"loss": self.loss} | {name: getattr(self.evaluation, name) for name in names}


@dataclass(kw_only=True)
class Trainer:
    """`parallel` is `model` as it is called in training. `step` counts batches, and is every curve's axis."""

    model: nn.Module
    parallel: nn.Module
    optimizer: Optimizer
    scheduler: Any
    loss: Loss
    ranks: Ranks
    log_every: int
    deadline: float
    step: int = 0
    _unlogged: Tally = field(default_factory=Tally)

    def train(self, batches: Batches, epoch: int) -> tuple[float, Reason | None]:
        """The epoch's mean loss, and the reason if it was cut short."""
        self.parallel.train()
        whole = Tally()
        reason: Reason | None = None
        with self._progress(f"Epoch {epoch}", batches) as bar:
            for batch in batches.epoch(epoch - 1):
                # Asked before a step and not after, so that an epoch which ends late is still whole.
                if whole.count and self.is_late():
                    reason = "timeout"
                    break
                tally = self._step(batch, batches)
                whole.add(tally)
                if not math.isfinite(tally.total):
                    reason = "non-finite"
                    break
                bar.advance(f"loss {whole.mean:.4g}")
        if not whole.count:
            raise RunnerError("train_loader gave no samples")
        self._log_loss()
        return whole.mean, reason

    @torch.no_grad()
    def validate(self, batches: Batches, epoch: int) -> Validation:
        self.model.eval()
        own, evaluation, classifies = Tally(), None, True
        with self._progress(f"Validating epoch {epoch}", batches) as bar:
            for batch in batches.epoch(epoch - 1):
                outputs = self.model(*batch.inputs)
                own.add(Tally(*self.loss(outputs, batch.labels)[1:]))
                if classifies and (found := self.loss.classified(outputs, batch.labels)):
                    evaluation = evaluation or named_evaluation(batches.classes, found[0])
                    evaluation.update(*found[1:])
                else:
                    classifies = False
                bar.advance()
        whole = Tally(*self.ranks.sum(own.total, own.count))
        if not whole.count:
            raise RunnerError("valid_loader gave no samples")
        if self.ranks.sum(not classifies)[0]:
            return Validation(whole.mean)
        parts = [part for part in self.ranks.gather(evaluation) if part]
        for part in parts[1:]:
            parts[0].merge(part)
        return Validation(whole.mean, parts[0] if parts else None)

    def schedule(self, loss: float, score: float) -> None:
        """End an epoch, for the schedulers that count epochs."""
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(loss if self.scheduler.mode == "min" else score)
        elif self.scheduler is not None and not _counts_batches(self.scheduler):
            self.scheduler.step()

    def is_late(self) -> bool:
        """True on every rank if it is on any."""
        return self.deadline < math.inf and self.ranks.sum(time.monotonic() >= self.deadline)[0] > 0

    def log(self, values: dict[str, Any]) -> None:
        if self.ranks.is_first:
            runner.log(values, step=self.step)

    def _step(self, batch: Batch, batches: Batches) -> Tally:
        tallies: list[Tally] = []

        def closure() -> Any:  # L-BFGS calls it many times.
            self.optimizer.zero_grad()
            outputs = self.parallel(*batch.inputs)
            value, total, count = self.loss(outputs, batch.labels)
            own = Tally() if batch.filler else Tally(total, count)
            if batches.hard_examples and own.count and not tallies:
                batches.hard_examples.update(batch.indices, self.loss.by_sample(outputs, batch.labels))
            tallies.append(whole := Tally(*self.ranks.sum(own.total, own.count)))
            # Gradients are averaged over ranks, but must be averaged over samples.
            share = own.count and (1 if self.loss.is_sum else own.count / whole.count)
            (value * (share * self.ranks.count)).backward()  # type: ignore[no-untyped-call]
            return torch.tensor(whole.total if self.loss.is_sum else whole.mean, dtype=torch.float64)

        self.optimizer.step(closure)
        self.step += 1
        self._unlogged.add(tallies[0])
        if self.step % self.log_every == 0:
            self._log_loss()
        if _counts_batches(self.scheduler):
            self.scheduler.step()
        return tallies[0]

    def _progress(self, title: str, batches: Batches) -> AbstractContextManager[Bar]:
        return progress(title, batches.length) if self.ranks.is_first else nullcontext(Bar())

    def _log_loss(self) -> None:
        if self._unlogged.count:
            rate = self.optimizer.param_groups[0].get("lr") if self.scheduler is not None else None
            self.log({"train/loss": self._unlogged.mean} | ({} if rate is None else {"lr": rate}))
        self._unlogged = Tally()


def named_evaluation(names: Sequence[object] | None, count: int) -> Evaluation:
    return Evaluation(names if names is not None and len(names) == count else count)


def _counts_batches(scheduler: Any) -> bool:
    parts = getattr(scheduler, "_schedulers", ())  # Of a SequentialLR or a ChainedScheduler.
    return isinstance(scheduler, OneCycleLR | CyclicLR) or any(map(_counts_batches, parts))
