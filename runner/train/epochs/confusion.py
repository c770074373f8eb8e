"""Draws a confusion matrix, without pyplot, whose current figure belongs to the script."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ANNOTATED_CLASSES = 20
_LONGEST_NAME = 24


def draw_confusion(counts: NDArray[np.int64], names: Sequence[str]) -> "Figure":
    """Rows are labels. A cell's shade is its share of its row, so that small classes show as well."""
    from matplotlib.colors import PowerNorm  # matplotlib takes a second to load.
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    names = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    longest = max(map(len, names))
    annotated = len(names) <= _MOST_ANNOTATED_CLASSES
    cell_inches = max(0.3, 0.08 * len(str(counts.max()))) if annotated else 0.16
    side = max(2.2, cell_inches * len(names)) + 0.7 + 0.06 * longest
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    # The square root keeps rare mistakes visible.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    figure.colorbar(image, shrink=0.7, format=PercentFormatter(1), label="Share of the label's samples")
    places = range(len(names))
    axes.set_xticks(places, names, fontsize=8, parse_math=False, rotation=90 if longest > 2 else 0)
    axes.set_yticks(places, names, fontsize=8, parse_math=False)
    axes.set(xlabel="Prediction", ylabel="Label")
    for row, column in np.argwhere(counts) if annotated else ():
        color = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", fontsize=8, color=color)
    return figure
