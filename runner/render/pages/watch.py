"""What the pages show of dumps, sampled lines and resources."""

from runner.model.blocks import Block
from runner.model.run import Run
from runner.render.charts.chart import Chart


class WatchView:
    """The templates have it as `page.watch`. `charts` are drawn as pictures along with the curves."""

    def __init__(self, run: Run) -> None:
        self.charts: list[Chart] = []

    def shading(self, block: Block) -> dict[int, float]:
        """Each line's share of the block's time, from 0 to 1, by its number."""
        return {}
