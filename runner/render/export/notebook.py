"""A run as a Jupyter notebook: a summary, then each block as a cell with what it produced."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import orjson

from runner.basics.version import VERSION
from runner.journal.events.content import Figure
from runner.model.run import Run
from runner.render import formats, markdown
from runner.render.export.embedding import Alone, embed_pictures
from runner.render.export.outputs import outputs
from runner.render.pages import overview
from runner.render.pages.flow import Flow, Node, Strip
from runner.render.pages.listing import listing
from runner.render.pages.page import Page
from runner.render.pages.size_limits import Detail
from runner.render.pictures import EncodedPicture, encode
from runner.render.prose import Prose
from runner.render.publish import page_for
from runner.render.templates import render

Cell = dict[str, Any]

_PICTURES_BYTES = 50_000_000
_EVERYTHING = Detail(*[sys.maxsize] * 9)
_IMAGE = re.compile(r'(!\[[^\n]*?\]\(|<img src=")(assets/[^")]+)')


def write(run: Run, path: Path) -> list[str]:
    page = page_for(run, Alone(run.folder))
    flow = Flow(run, _EVERYTHING)
    entries = () if run.sweep else (*flow.introduction, *flow.entries)
    summary = page.markdown() if run.sweep else render("export/summary.md.j2", **_context(page))
    shown = [unquote(match[2]) for match in _IMAGE.finditer(summary)]
    charts = _charts(page, shown)
    uses = Counter([*_pictures(entries), *(each for each in shown if each not in charts)])
    embedded = embed_pictures(run.folder, uses, _PICTURES_BYTES)
    cells = [
        _with_attachments(summary, embedded.pictures | charts),
        *map(_markdown_cell, embedded.remarks),
        *_Cells(embedded.pictures).of(entries, None),
    ]
    notebook = {
        "cells": [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells, 1)],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
            "runner": {"status": run.status, "version": VERSION},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    path.write_bytes(orjson.dumps(notebook, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    return embedded.remarks


class _Cells:
    def __init__(self, pictures: dict[str, EncodedPicture]) -> None:
        self._pictures = pictures
        self._counts = itertools.count(1)

    def of(self, entries: Sequence[object], owner: Cell | None) -> Iterator[Cell]:
        """Results go to the `owner`, the cell of the block that they are in. Others get an empty cell."""
        cell = owner
        has_blocks = any(isinstance(entry, Node) for entry in entries)
        for entry in entries:
            if isinstance(entry, Node):
                yield from self._block(entry)
                cell = owner
            elif isinstance(entry, Prose) and (owner is None or has_blocks):
                yield _markdown_cell(entry.markdown)
                cell = owner
            else:
                if cell is None:
                    yield (cell := _code_cell("", None))
                cell["outputs"] += outputs(entry, self._pictures)

    def _block(self, node: Node) -> Iterator[Cell]:
        block = node.block
        title = formats.shorten(block.title, 300) + ("" if block.status == "ok" else f" ({block.status})")
        facts = " · ".join((overview.timing_line(block), *overview.measures(block)))
        level = "#" * min(3 + block.depth, 6)
        yield _markdown_cell(f"{level} {markdown.escape(title)}\n\n{markdown.escape(facts)}")
        count = None if block.status == "not-run" else next(self._counts)
        yield (cell := _code_cell(listing(block, _EVERYTHING).text, count))
        yield from self.of(node.entries, cell)


def _context(page: Page) -> dict[str, object]:
    return {"page": page, "run": page.run, "links": Alone(page.run.folder)}


def _charts(page: Page, paths: Sequence[str]) -> dict[str, EncodedPicture]:
    """Drawn anew, since those in the folder of a running run lag behind."""
    charts = {}
    for chart in (each for each in page.pictured() if each.path in paths):
        from runner.render.charts.static import draw  # matplotlib takes a second to import.

        charts[chart.path] = encode(draw(chart), "image/png")
    return charts


def _pictures(entries: Iterable[object]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, Node):
            yield from _pictures(entry.entries)
        elif isinstance(entry, Strip):
            yield from (frame.path for frame in entry.frames)
        elif isinstance(entry, Figure):
            yield entry.path


def _with_attachments(text: str, pictures: dict[str, EncodedPicture]) -> Cell:
    attachments: dict[str, dict[str, str]] = {}

    def attach(match: re.Match[str]) -> str:
        if (picture := pictures.get(unquote(match[2]))) is None:
            return match[0]
        name = f"{len(attachments) + 1}.{picture.mime.removeprefix('image/')}"
        attachments[name] = {picture.mime: picture.text}
        return f"{match[1]}attachment:{name}"

    return {**_markdown_cell(_IMAGE.sub(attach, text).strip()), "attachments": attachments}


def _markdown_cell(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def _code_cell(source: str, count: int | None) -> Cell:
    return {**_markdown_cell(source), "cell_type": "code", "execution_count": count, "outputs": []}
