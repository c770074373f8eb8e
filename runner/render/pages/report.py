"""A run's report, as HTML and as Markdown, each with as much detail as fits its limit."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from markupsafe import Markup

from runner.model.metrics import by_importance
from runner.model.run import Run
from runner.model.terminal_emulator import Output
from runner.render.charts.chart import Chart
from runner.render.charts.grouping import MOST_POINTS_A_LINE, group_curves
from runner.render.colours import coloured
from runner.render.pages import overview, player
from runner.render.pages.flow import Flow
from runner.render.pages.links import Links
from runner.render.pages.listing import listing
from runner.render.pages.size_limits import LARGEST_BODY, LARGEST_MARKDOWN, LEVELS, Detail
from runner.render.pages.stacks import traces
from runner.render.pages.watch import WatchView
from runner.render.sanitise import sanitise
from runner.render.templates import render

_MOST_PICTURED = 12


class ReportPage:
    styles: tuple[str, ...] = ("styles/report.css", "styles/code.css", "styles/watch.css")
    scripts: tuple[str, ...] = ()

    def __init__(self, run: Run, links: Links | None = None) -> None:
        self.run = run
        self.links = links or Links(run.folder)
        self.notes = [note.message for note in run.notes]
        self.watch = WatchView(run)
        self.curves = group_curves(run.metrics)
        self.metrics = by_importance(run.metrics)
        self.slices = overview.time_slices(run)
        self.ending = overview.ending(run)
        self.last_block = overview.last_block(run)
        self.non_finite = overview.non_finite(run)
        self.titles = {block.id: block.title for block in run.blocks}
        main = [each for each in self.curves if not each.is_minor] or self.curves
        self.main_curves = main[: 2 if run.timelines else 4]
        self.headline = overview.headline(run)
        self.other_failures = [failure for failure in run.failures if failure is not self.headline]

    def pictured(self) -> list[Chart]:
        return [*(each.chart for each in self.curves[:_MOST_PICTURED]), *self.watch.charts]

    def body(self) -> Markup:
        return Markup(self._fitted("report/body.html.j2", LARGEST_BODY))

    def markdown(self) -> str:
        return self._fitted("report/report.md.j2", LARGEST_MARKDOWN)

    @cached_property
    def player(self) -> dict[str, Any]:
        timelines = self.run.timelines.values()
        if player.has_frames_script(timelines) and not self.links.standalone:
            return {"source": f"{player.FRAMES_SCRIPT}?{sum(timeline.count for timeline in timelines)}"}
        return {"tracks": player.tracks(timelines, self.links)}

    def _fitted(self, template: str, largest: int) -> str:
        text = ""
        for detail in LEVELS:
            if detail is LEVELS[-1] or sum(self._sizes(detail)) <= largest:
                text = self._render(template, detail)
                if len(text.encode()) <= largest:
                    break
        return text

    def _sizes(self, detail: Detail) -> Iterator[int]:
        """A floor of the page's size, which saves laying out one that can't fit."""
        for block in self.run.blocks[: detail.blocks // 2]:
            yield min(len(block.source), detail.source_lines * 30)
            for each in block.passes:
                for item in each.items[: detail.items // 2]:
                    if isinstance(item, Output):
                        yield sum(map(len, item.shortened(detail.output_lines, detail.width).lines))

    def _render(self, template: str, detail: Detail) -> str:
        curves = self.curves[: detail.charts]
        lines = sum(len(each.chart.lines) for each in curves)
        return render(
            template,
            page=self,
            run=self.run,
            links=self.links,
            detail=detail,
            flow=Flow(self.run, detail),
            other_curves=[each for each in curves if all(each is not main for main in self.main_curves)],
            points=min(MOST_POINTS_A_LINE, max(40, detail.points // max(1, lines))),
            listing=lambda block: listing(block, detail),
            traces=lambda failure: traces(failure, max(2, detail.rows // 10), min(detail.rows, 90)),
            timing_line=overview.timing_line,
            measures=overview.measures,
            coloured=coloured,
            rich=_rich,
        )


def _rich(html: str | None) -> Markup | None:
    """An object's own HTML, unless nothing of it is left to see. On one line, as Markdown needs."""
    safe = Markup(re.sub(r"\s*\n\s*", "&#10;", sanitise(html or "").strip()))
    return safe if safe.striptags().strip() or "<img src" in safe else None
