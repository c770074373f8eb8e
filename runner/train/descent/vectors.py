"""Sees the user's tensors as one flat, real vector, of at least single precision."""

import functools
import math
from collections.abc import Iterable

import torch
from torch import Tensor

from runner import RunnerError


def dot(first: Tensor, second: Tensor) -> float:
    """Also where the products leave single precision's range, as those of a gradient of 1e20 do."""
    product = torch.dot(first, second).item()
    if first.dtype != torch.float64 and not 1e-25 < abs(product) < math.inf:
        return torch.dot(first.cpu().double(), second.cpu().double()).item()
    return product


def norm(vector: Tensor) -> float:
    return math.sqrt(dot(vector, vector))


class Parameters:
    """Dtypes are looked up at each use, since a monitor may change them between two steps."""

    def __init__(self, given: Tensor | Iterable[Tensor]) -> None:
        tensors = list(given) if isinstance(given, Iterable) and not isinstance(given, Tensor) else [given]
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise RunnerError(
                    f"parameters must be tensors, not {type(tensor).__name__}: "
                    "pass a tensor, a list of tensors or model.parameters()"
                )
            if not tensor.is_leaf:
                raise RunnerError(
                    f"the parameter of shape {tuple(tensor.shape)} is computed from another tensor: "
                    "pass that one, or make it a leaf with .detach().requires_grad_()"
                )
        self.tensors = list({id(tensor): tensor for tensor in tensors if tensor.requires_grad}.values())
        if not any(tensor.numel() for tensor in self.tensors):
            raise RunnerError(
                "no parameter requires a gradient: call .requires_grad_() on those to optimise"
                if tensors
                else "there are no parameters: a generator such as model.parameters() can be used only once"
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape in which a region sees the vector: a lone tensor's own, or else flat."""
        parts = self._parts()
        return tuple(parts[0].shape) if len(parts) == 1 else (sum(part.numel() for part in parts),)

    @property
    def epsilon(self) -> float:
        """The relative spacing of the coarsest parameter's numbers."""
        return max(torch.finfo(tensor.dtype).eps for tensor in self.tensors)

    def read(self) -> Tensor:
        return _join(self._parts())

    def write(self, vector: Tensor) -> Tensor:
        """Return the vector as the parameters hold it, which is rounded where they have less precision."""
        parts = self._parts()
        for part, piece in zip(parts, vector.split_with_sizes([part.numel() for part in parts]), strict=True):
            part.copy_(piece.view(part.shape))
        return vector if all(part.dtype == vector.dtype for part in parts) else self.read()

    def gradient(self, value: Tensor) -> Tensor:
        """Leaves every `.grad` alone, and computes none for tensors that aren't being optimised."""
        found = torch.autograd.grad(value, self.tensors, allow_unused=True) if value.requires_grad else ()
        if all(each is None for each in found):
            raise RunnerError(
                "the objective's value doesn't depend on the parameters: "
                "compute it from them at each call, without .item(), .detach() or torch.no_grad()"
            )
        pairs = zip(self.tensors, found, strict=True)
        return _join(
            [_real(torch.zeros_like(own) if each is None else each.to_dense()) for own, each in pairs]
        )

    def _parts(self) -> list[Tensor]:
        return [_real(tensor.detach()) for tensor in self.tensors]


def _real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _join(parts: list[Tensor]) -> Tensor:
    dtype = functools.reduce(torch.promote_types, (part.dtype for part in parts), torch.float32)
    return torch.cat([part.to(parts[0].device, dtype).reshape(-1) for part in parts])
