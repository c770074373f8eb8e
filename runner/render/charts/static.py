"""Draws a chart as a picture, for Markdown and for pages without JavaScript."""

import io
import math
import warnings

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from PIL import Image

from runner.model.timelines import evenly
from runner.render import formats
from runner.render.charts.chart import COLOURS, Chart
from runner.render.charts.heat_map import NOT_FINITE, RAMP, ZERO, LayerGrid

_POINTS = 1600
_HUGE = 1e150  # Beyond it, matplotlib overflows in working out ticks.
_STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.color": "#30343b",
    "axes.edgecolor": "#c4c9d1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e9ebef",
    "xtick.color": "#5d6570",
    "ytick.color": "#5d6570",
    "axes.labelcolor": "#5d6570",
    "legend.frameon": False,
}


def draw(chart: Chart | LayerGrid) -> bytes:
    # A user's own matplotlibrc, which may ask for LaTeX, is for the user's figures.
    with style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        canvas = FigureCanvasAgg(_curves(chart) if isinstance(chart, Chart) else _heat_map(chart))
        canvas.draw()  # type: ignore[no-untyped-call]
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    file = io.BytesIO()
    image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(file, "PNG")
    return file.getvalue()


def _curves(chart: Chart) -> Figure:
    figure = Figure(figsize=(5.2, 2.9), dpi=140)
    axes = figure.add_axes((0.125, 0.16, 0.85, 0.73))
    _plot(axes, chart)
    _label(axes, chart)
    return figure


def _heat_map(grid: LayerGrid) -> Figure:
    """Its measures side by side. The margins are worked out here, since matplotlib's layout draws all twice."""
    width, height = 9.0, 1.2 + max(0.9, 0.15 * len(grid.rows))
    labels = [formats.shorten(each[::-1], 36)[::-1] for each in grid.rows]
    left = 0.25 + 0.075 * max(map(len, labels))
    room = (width - left) / len(grid.measures)
    figure = Figure(figsize=(width, height), dpi=120)
    ramp = LinearSegmentedColormap.from_list("", RAMP)
    ticks = evenly(range(len(grid.steps)), 5)
    for index, (label, cells, low, high) in enumerate(grid.measures):
        x, across = (left + index * room) / width, (room - 0.35) / width
        axes = figure.add_axes((x, 0.9 / height, across, 1 - 1.2 / height))
        scale = ScalarMappable(Normalize(low, high), ramp)
        axes.imshow(
            [[_shade(each, scale) for each in row] for row in cells], aspect="auto", interpolation="nearest"
        )
        axes.grid(False)
        axes.set_title(label, loc="left", weight="bold")
        axes.set_xticks(ticks, [f"{'' if at else 'step '}{grid.steps[at]:,}" for at in ticks])
        axes.set_yticks(*(([], []) if index else (range(len(labels)), labels)), size=7.5)
        key = figure.add_axes((x, 0.42 / height, across, 0.1 / height))
        figure.colorbar(
            scale, key, orientation="horizontal", ticks=MaxNLocator(4, integer=True), format="1e%d"
        )
    figure.text(
        left / width, 0.04 / height, "Grey is exactly 0, red is not finite, and white is none.", size=7.5
    )
    return figure


def _shade(size: float | None, scale: ScalarMappable) -> tuple[float, ...]:
    if size is None or not 0 < size < math.inf:
        return to_rgba("white" if size is None else ZERO if size == 0 else NOT_FINITE)
    low, high = scale.get_clim()
    return scale.get_cmap()((math.log10(size) - low) / (high - low))


def _plot(axes: Axes, chart: Chart) -> None:
    named = []
    for line, points in zip(chart.lines, chart.thinned(_POINTS), strict=True):
        values = [
            min(max(value, -_HUGE), _HUGE) if math.isfinite(value) else math.nan for value in points.values
        ]
        steps = points.steps.tolist()
        for index in range(len(steps) - 2, 0, -1):
            if steps[index - 1] > steps[index] < steps[index + 1]:  # The count starts again: break the line.
                steps.insert(index, steps[index])
                values.insert(index, math.nan)
        (drawn,) = axes.plot(
            steps,
            values,
            color=COLOURS[line.colour % len(COLOURS)],
            linewidth=1.2,
            linestyle="" if line.scatter else "--" if line.faint else "-",
            alpha=0.4 if line.faint else 1,
            marker="." if line.scatter or len(points) < 30 else "",
        )
        named += [] if line.faint else [(drawn, formats.shorten(line.label, 40))]
    if 1 < len(named) <= len(COLOURS):
        axes.legend(*zip(*named, strict=True), loc="upper right")
    top = axes.get_xaxis_transform()
    for position, label in chart.marks:
        axes.axvline(position, color="#c93434", linewidth=1, linestyle=":")
        axes.text(position, 0.98, f"first {label} ", transform=top, color="#c93434", ha="right", va="top")
    span = max((band.end for band in chart.bands), default=0)
    for index, band in enumerate(chart.bands):
        axes.axvspan(band.start, band.end, color="#7d8590", alpha=0.12 if index % 2 else 0.04, linewidth=0)
        if (room := int(70 * (band.end - band.start) / (span or 1))) > 3:
            axes.text(
                band.start, 0.98, " " + formats.shorten(band.label, room), transform=top, va="top", size=7
            )


def _label(axes: Axes, chart: Chart) -> None:
    axes.set_title(formats.shorten(" ".join(chart.title.split()), 60), loc="left", weight="bold")
    axes.set_xlabel(formats.shorten(chart.axis, 40))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if chart.is_log:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    if chart.unit:
        axes.set_ylim(bottom=0)
    spell = {"bytes": formats.size, "percent": "{:.0f}%".format}.get(chart.unit, "{:.5g}".format)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: spell(value)))
