"""How much a page shows. A page that would be too large is made again with less."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Detail:
    """The most that is shown of each thing. `rows` is for tables, stacks and lists; `points` for the page."""

    output_lines: int
    source_lines: int
    width: int
    text: int
    items: int
    blocks: int
    rows: int
    charts: int
    points: int


LEVELS = (
    Detail(1500, 2000, 2100, 100_000, 500, 3000, 1000, 120, 40_000),
    Detail(300, 400, 500, 20_000, 100, 2000, 300, 120, 30_000),
    Detail(60, 80, 240, 4000, 30, 1000, 100, 60, 20_000),
    Detail(12, 16, 160, 1000, 8, 500, 50, 40, 10_000),
    Detail(6, 6, 120, 400, 4, 150, 20, 20, 5000),
    Detail(3, 3, 80, 200, 2, 30, 6, 6, 2000),
)

LARGEST_MARKDOWN = 500_000
LARGEST_HTML = 3_000_000
LARGEST_BODY = LARGEST_HTML - 100_000  # Without the styles and scripts around it.
