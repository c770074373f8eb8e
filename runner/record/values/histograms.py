"""Counts values into equal bins."""

import math
from collections.abc import Sequence
from typing import Any

from runner.journal.events.series import Bins
from runner.record.values.images import is_instance

BINS = 32
MOST_VALUES = 10_000_000


def bins_of(values: Any, scale: float = 1.0) -> Bins:
    """Of an array, a tensor or a list, divided by `scale`. Past `MOST_VALUES`, an even sample is counted."""
    import numpy

    is_tensor = is_instance(values, "torch", "Tensor")
    flat: Any = (values.detach() if is_tensor else numpy.asarray(values)).reshape(-1)
    flat = flat[:: math.ceil(len(flat) / MOST_VALUES) | 1]  # An odd stride doesn't keep to a few columns.
    if is_tensor:
        flat = (flat.cpu().float() if flat.element_size() < 4 else flat.cpu()).numpy()
    if flat.dtype.kind not in "buif":
        raise TypeError(f"a histogram counts real numbers, and these are {flat.dtype}")
    if not flat.size:
        raise ValueError("there are no values")
    finite = flat[numpy.isfinite(flat)].astype(numpy.float64)
    if not finite.size:
        return Bins(low=0.0, high=0.0, counts=(), non_finite=flat.size)
    low, high, counts = float(finite.min()), float(finite.max()), [finite.size]
    if width := high / 2 - low / 2:  # Halves, which can't overflow.
        with numpy.errstate(all="ignore"):  # The script may have made an underflow an error.
            places = ((finite / 2 - low / 2) / width * BINS).astype(numpy.intp)
        counts = numpy.bincount(numpy.minimum(places, BINS - 1), minlength=BINS).tolist()
    return Bins(low=low / scale, high=high / scale, counts=tuple(counts), non_finite=flat.size - finite.size)


def rebinned(edges: Sequence[float], counts: Sequence[float]) -> Bins:
    """From bins of any widths. Values are taken to be spread evenly within each."""
    import numpy

    if not len(counts) or len(edges) != len(counts) + 1 or not all(map(math.isfinite, [*edges, *counts])):
        raise ValueError("a histogram needs finite counts, and one finite edge more than those")
    low, high = float(edges[0]), float(edges[-1])
    below = numpy.cumsum([0, *counts])
    if high <= low:
        return Bins(low=low, high=low, counts=(round(below[-1]),))
    inner = numpy.interp(numpy.linspace(low, high, BINS + 1)[1:-1], edges, below)
    shared_out = numpy.diff(numpy.rint([0, *inner, below[-1]]))
    return Bins(low=low, high=high, counts=tuple(map(int, shared_out)))
