"""A sweep's own page."""

from runner.model.run import Run
from runner.render.pages.links import Links
from runner.render.pages.report import ReportPage


def sweep_page(run: Run, links: Links | None = None) -> ReportPage:
    """May return anything that follows the `Page` protocol in runner/render/pages/page.py."""
    return ReportPage(run, links)
