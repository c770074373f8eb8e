"""Walks the lists, tuples and dicts that batches and states are made of."""

import copy
from collections.abc import Callable, MutableMapping
from typing import Any


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy with the same containers, and the function's results for everything else."""
    if isinstance(value, MutableMapping):
        mapped = copy.copy(value)  # It keeps a state dict's `_metadata`.
        for key, item in value.items():
            mapped[key] = map_leaves(function, item)
        return mapped
    if isinstance(value, list | tuple):
        items = [map_leaves(function, item) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    return function(value)
