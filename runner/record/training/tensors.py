"""Which tensors are safe to read, and when."""

import sys
from collections.abc import Callable
from typing import Any

Tensor = Any
"""Nothing here imports torch, so its types go unchecked."""

_MOST_SAMPLED = 1024
_SHARDED_MARKS = frozenset({"_is_flat_param", "_fsdp_flattened", "ds_id"})


def torch() -> Any:
    return sys.modules["torch"]


def is_plain_eager(note: Callable[[str], None]) -> bool:
    """Not while torch traces, transforms or captures, nor within a backward pass, as in checkpointing."""
    module = sys.modules["torch"]
    core = module._C
    if module.cuda._initialized and core._cuda_isCurrentStreamCapturing():
        note("Training steps that a CUDA graph replays can't be seen, so they aren't counted.")
        return False
    return not (
        core._current_graph_task_id() != -1
        or core._len_torch_dispatch_stack()
        or core._is_tracing()
        or core._are_functorch_transforms_active()
        or module.compiler._is_compiling_flag
    )


def is_ordinary(tensor: Tensor) -> bool:
    """A subclass may run anything for an operation, a collective too, and other devices can't be read unawaited."""
    module = sys.modules["torch"]
    kind = type(tensor)
    return (kind is module.Tensor or kind is module.nn.Parameter) and (tensor.is_cpu or tensor.is_cuda)


def is_shard(parameter: Tensor) -> bool:
    """Whether it passes for a whole parameter, but holds only this rank's part."""
    return not _SHARDED_MARKS.isdisjoint(vars(parameter))


def is_readable(parameter: Tensor) -> bool:
    return (
        is_ordinary(parameter)
        and parameter.layout is torch().strided
        and not (parameter.is_nested or is_shard(parameter))
        and parameter.numel() > 0
    )


def size_of(parameter: Tensor) -> int:
    return 0 if torch().nn.parameter.is_lazy(parameter) else int(parameter.numel())


def spread(parameter: Tensor) -> Tensor:
    """A view of values that are evenly spread over it. An odd stride doesn't keep to the same few columns."""
    size = parameter.numel()
    stride = (size // _MOST_SAMPLED) | 1 if size > _MOST_SAMPLED else 1
    return parameter.detach().as_strided((size // stride,), (stride,))


def widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.element_size() < 4 else tensor


def norms(tensors: list[Tensor]) -> Tensor:
    """Of tensors on one device. In 16 bits a norm would overflow or be coarse."""
    module = torch()
    if all(each.element_size() == 2 for each in tensors):
        return module.stack(module._foreach_norm(tensors, 2, dtype=module.float32))
    return module.stack(module._foreach_norm(list(map(widened, tensors))))
