"""A figure's copy gives the picture that the figure would, and leaves it alone."""

import threading

import matplotlib.style
import numpy
import pandas
import pytest
from matplotlib.artist import Artist
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch
from matplotlib.widgets import Slider
from mpl_toolkits.axes_grid1 import make_axes_locatable
from mpl_toolkits.axes_grid1.inset_locator import inset_axes, mark_inset

from runner.record.values.drawing import FigureCopy, draw_in_place

GRID = numpy.arange(1.0, 17).reshape(4, 4)


def vectors(figure):
    axes = figure.subplots()
    axes.quiverkey(axes.quiver(GRID, GRID), 0.5, 0.5, 2, "key")
    axes.clabel(axes.contour(GRID))
    axes.tricontourf([0, 1, 0, 1], [0, 0, 1, 1], [1, 2, 3, 4])


def colours(figure):
    left, right = figure.subplots(1, 2)
    figure.colorbar(left.imshow(numpy.ma.masked_less(GRID, 3), norm=LogNorm()))
    bar = make_axes_locatable(right).append_axes("right", size="5%")
    figure.colorbar(right.scatter([1, 2], [1, 2], c=[0, 1]), cax=bar)
    figure.add_artist(ConnectionPatch((0, 0), (1, 1), "data", axesA=left, axesB=right))


def functions(figure):
    axes = figure.subplots()
    axes.bar_label(axes.bar(["a", "b"], [1, 2], label="$x^2$"))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value}%")
    axes.secondary_yaxis("right", (lambda y: 2 * y, lambda y: y / 2))
    axes.annotate("here", (0, 1), (0.5, 2), arrowprops={})
    axes.legend(draggable=True)
    mark_inset(axes, inset_axes(axes, "30%", "30%"), 1, 2)
    axes.slider = Slider(figure.add_axes((0.2, 0, 0.5, 0.1)), "s", 0, 1)


def projections(figure):
    left, right = figure.subfigures(1, 2)
    left.add_subplot(projection="3d").plot_surface(GRID, GRID.T, GRID, cmap="viridis")
    right.add_subplot(projection="polar").plot([0, 1, 2])


def dates(figure):
    pandas.Series([1, 3, 2], pandas.date_range("2020", periods=3)).plot(ax=figure.subplots())


def many_shared_axes(figure):
    figure.set_layout_engine("none")
    for axes in figure.subplots(10, 10, sharex=True, sharey=True).flat:
        axes.plot([0, 1])
        axes.set_axis_off()


def own_artist(figure):
    class Own(Artist):
        def draw(self, renderer):
            assert self.lock is lock

    figure.add_artist(Own()).lock = lock = threading.Lock()
    figure.text(0.5, 0.5, "text")


@pytest.mark.parametrize(
    "build", [vectors, colours, functions, projections, dates, many_shared_axes, own_artist]
)
@pytest.mark.filterwarnings("ignore")
def test_the_copy_looks_the_same(build):
    with matplotlib.style.context("default"):
        build(figure := Figure((3, 2), layout="constrained"))
        drawn = []
        first = figure.canvas.mpl_connect("draw_event", drawn.append)
        copy = FigureCopy(figure).draw(compression=1).getvalue()
        assert (drawn, figure.canvas.mpl_connect("close_event", print)) == ([], first + 1)
        assert copy == draw_in_place(figure, compression=1).getvalue()
