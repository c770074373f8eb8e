"""A run's report as HTML and as Markdown, each with as much detail as fits its limit."""

import time

from markupsafe import Markup

from runner.model.run import Run
from runner.probes.liveness import LOST_AFTER_SECONDS
from runner.render.document.limits import LARGEST_BODY, LARGEST_MARKDOWN, NAME
from runner.render.document.links import Links, MarkdownLinks
from runner.render.document.report import RunReport
from runner.render.document.scope import PageScope
from runner.render.formats import shorten
from runner.render.templates import render
from runner.render.writers import NodeWriter, html_writer, markdown_writer

LIVE_SCRIPT = "assets/live.js"


class Page:
    """Its `author` makes the documents, and names the charts that are drawn as pictures too."""

    def __init__(self, run: Run) -> None:
        self.run = run
        if run.sweep:
            from runner.render.document.sweep import SweepReport

            self.author: RunReport | SweepReport = SweepReport(run)
        else:
            self.author = RunReport(run)

    def body(self, links: Links | None = None) -> Markup:
        """All of the HTML that changes while the run goes on."""
        return Markup(self._fitted(html_writer(), links or Links(self.run.folder), LARGEST_BODY))

    def markdown(self, links: Links | None = None) -> str:
        text = self._fitted(markdown_writer(), links or MarkdownLinks(self.run.folder), LARGEST_MARKDOWN)
        return text.removesuffix("\n")

    def html(self, body: Markup, *, follows: bool = True) -> str:
        run = self.run
        live = {**news(run), "source": LIVE_SCRIPT} if follows and run.status == "running" else None
        title = f"{shorten(run.name, NAME)} · {run.status}"
        return render("page.html.j2", title=title, is_sweep=run.sweep, body=body, live=live)

    def _fitted(self, writer: NodeWriter, links: Links, largest: int) -> str:
        text = ""
        for detail in self.author.levels(largest):
            text = writer.draw(self.author.document(PageScope(self.run, links, detail)))
            if len(text.encode()) <= largest:
                break
        return text


def news(run: Run) -> dict[str, object]:
    """What an open page needs to tell a run that goes on from one that has gone quiet."""
    return {"status": run.status, "written": round(time.time(), 3), "lostAfter": LOST_AFTER_SECONDS}
