"""What the page of any kind of run can do, and the frame around it."""

import time
from typing import Protocol

from markupsafe import Markup

from runner.model.run import Run
from runner.probes.liveness import LOST_AFTER_SECONDS
from runner.render.charts.chart import Chart
from runner.render.templates import render

LIVE_SCRIPT = "assets/live.js"


class Page(Protocol):
    """`styles` and `scripts` name the files in `templates/` that it needs besides the usual ones."""

    run: Run
    styles: tuple[str, ...]
    scripts: tuple[str, ...]

    def pictured(self) -> list[Chart]:
        """The charts that are drawn as pictures too."""

    def body(self) -> Markup:
        """All of the HTML that changes while the run goes on."""

    def markdown(self) -> str: ...


def news(run: Run) -> dict[str, object]:
    """What an open page needs to tell a run that goes on from one that has gone quiet."""
    return {"status": run.status, "written": round(time.time(), 3), "lostAfter": LOST_AFTER_SECONDS}


def whole_page(page: Page, body: Markup, *, follows: bool = True) -> str:
    live = {**news(page.run), "source": LIVE_SCRIPT} if follows and page.run.status == "running" else None
    return render("report/page.html.j2", page=page, run=page.run, body=body, live=live)
