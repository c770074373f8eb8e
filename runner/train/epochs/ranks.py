"""The processes that train together. One process alone is a group of one, whose collectives cost nothing."""

import atexit
import os
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

Value = TypeVar("Value")


@dataclass(frozen=True)
class Ranks:
    """Every rank must make the same calls in the same order."""

    rank: int = 0
    count: int = 1
    device: torch.device | None = None

    @classmethod
    def current(cls, device: torch.device | None = None) -> "Ranks":
        if not (distributed.is_available() and distributed.is_initialized()):
            return cls()
        return cls(distributed.get_rank(), distributed.get_world_size(), device)

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        """The script's process group or, if it has none, the one that torchrun's variables describe."""
        launched = "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
        if launched and not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            atexit.register(_leave)  # It stays until then, for the script and for another `fit`.
        ranks = cls.current(device)
        if ranks.count > 1 and device.type == "cuda":
            torch.cuda.set_device(device)  # Where NCCL puts the objects that it sends.
        return ranks

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def sum(self, own: Tensor) -> Tensor:
        """It stays on the device, so NCCL doesn't make the CPU wait."""
        total = own.clone()
        if self.count > 1:
            distributed.all_reduce(total)
        return total

    def any(self, own: bool) -> bool:
        return own if self.count == 1 else bool(self.sum(torch.tensor([int(own)], device=self.device)))

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, in their order."""
        values = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def from_first(self, value: Value) -> Value:
        values = [value if self.is_first else None]
        if self.count > 1:
            distributed.broadcast_object_list(values, src=0)
        first: Any = values[0]
        return value if self.is_first else first

    def parallel(self, model: nn.Module) -> nn.Module:
        """The model, made to start from the first rank's weights and to average its gradients."""
        if self.count == 1 or isinstance(model, DistributedDataParallel):
            return model
        return DistributedDataParallel(model)

    def share_buffers(self, model: nn.Module) -> None:
        """After a step, each rank's batch statistics are its own. Evaluation needs one model."""
        for buffer in model.buffers() if self.count > 1 else ():
            distributed.broadcast(buffer, src=0)


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
