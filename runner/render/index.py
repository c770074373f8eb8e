"""The list of runs in a reports folder: `index.html`, `index.md`, and the scripts that the page loads.

There are no locks. A writer that finds that another began after it may have replaced the newer index. It
looks at the folder again, and writes once more if a run has ended, so the last writer leaves a whole one.
"""

import contextlib
import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from runner.basics.files import write_atomically
from runner.model.listing.catalogue import CACHE_FOLDER, Catalogue
from runner.model.listing.columns import COLUMNS, EMPTY
from runner.model.listing.rows import ListedRun, roster
from runner.model.listing.summary import SPARK_HEIGHT, SPARK_WIDTH, UNREADABLE, Summary
from runner.model.run import Run
from runner.probes.liveness import LOST_AFTER_SECONDS
from runner.render.charts.chart import COLOURS
from runner.render.compare.run_data import Neighbour, dossier
from runner.render.index_files import is_replaceable, say_left_alone
from runner.render.markdown import Markdown, escape
from runner.render.templates import render, script_json

_MOST_ROUNDS = 10
_MOST_PLAIN_ROWS = 200
_MOST_PARAMETERS = 24
# A live report writes the index less often the longer that takes, and the page has to wait for as long.
_PATIENCE_A_SECOND = 1400

_PAGES = ("index.html", "index.md")
_SCRIPT = re.compile(r"run-[0-9a-f]{20}\.js")

_EMPTY_CELLS = dict.fromkeys((column.name for column in COLUMNS), EMPTY)
_escaped = lru_cache(4096)(escape)


def update_index(reports: Path, run: Run | None = None) -> None:
    """Bring `index.html` and `index.md` up to date. `run` has just been rendered."""
    index = Index(reports)
    if run is not None:
        index.add(run)
    index.write()


class Index:
    """The page's scripts lie outside the runs' folders, where a foreign run can't put its own."""

    def __init__(self, reports: Path, *, anew: bool = False) -> None:
        self._began = time.thread_time()
        self._reports = reports
        self._scripts = reports / CACHE_FOLDER
        self._has_cache = not (self._scripts.is_symlink() or self._scripts.is_file())
        if self._has_cache:
            self._scripts.mkdir(exist_ok=True)
        self._pages = [name for name in _PAGES if is_replaceable(reports / name)]
        self._catalogue = Catalogue(reports, self._write_dossier)
        self._dossiers = set(filter(_SCRIPT.fullmatch, os.listdir(self._scripts) if self._has_cache else ()))
        self._catalogue.forget(
            lambda run: anew or (run.status != UNREADABLE and _script(run.id) not in self._dossiers)
        )

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / CACHE_FOLDER).is_dir()

    def add(self, run: Run) -> None:
        self._catalogue.add(run)

    def write(self) -> None:
        foreign = [name for name in _PAGES if name not in self._pages] + [CACHE_FOLDER] * (
            not self._has_cache
        )
        if foreign:
            say_left_alone(*(self._reports / name for name in foreign))
        token = os.urandom(8).hex()
        self._keep("turn", token)
        summaries = self._catalogue.summaries()
        for _ in range(_MOST_ROUNDS):
            self._write(summaries)
            if self._began_last(token):
                break
            written, summaries = summaries, self._catalogue.summaries()
            if _settled(written) == _settled(summaries):
                break
        for name in self._dossiers - {_script(run.id) for run in summaries if run.status != UNREADABLE}:
            with contextlib.suppress(OSError):
                (self._scripts / name).unlink()

    def _began_last(self, token: str) -> bool:
        try:
            return (self._scripts / "turn").read_bytes() == token.encode()
        except OSError:
            return False

    def _keep(self, name: str, text: str) -> None:
        """The folder may be another user's, or just deleted. The pages are worth having even so."""
        with contextlib.suppress(OSError):
            if self._has_cache:
                write_atomically(self._scripts / name, text.encode())

    def _write_dossier(self, run: Run) -> None:
        self._keep(_script(run.id), f"runner.dossier({script_json(dossier(run, Neighbour(run.folder)))});\n")
        self._dossiers.add(_script(run.id))

    def _write(self, summaries: Sequence[Summary]) -> None:
        rows = [_shown(row) for row in roster(summaries)]
        written = round(time.time(), 4)
        patience = LOST_AFTER_SECONDS + min((time.thread_time() - self._began) * _PATIENCE_A_SECOND, 7200)
        data = script_json({"written": written, "lostAfter": round(patience), "rows": rows})
        context: dict[str, Any] = {
            "rows": rows,
            "counts": Counter(row["status"] for row in rows).most_common(),
            "settings": _settings,
            "columns": COLUMNS,
        }
        columns = [
            {"name": each.name, "heading": each.heading, "isNumber": each.is_number} for each in COLUMNS
        ]
        constants = {
            "folder": CACHE_FOLDER,
            "spark": [SPARK_WIDTH, SPARK_HEIGHT],
            "colours": COLOURS,
            "columns": columns,
        }
        context |= {
            "data": data,
            "constants": constants,
            "most": _MOST_PLAIN_ROWS,
            "lines": map(_markdown_cells, rows),
        }
        with contextlib.suppress(OSError):
            if self._has_cache:
                self._catalogue.save()
        for name in self._pages:
            write_atomically(self._reports / name, render(f"index/{name}.j2", **context).encode())
        # An open page asks for the second, which is tiny, and for the first only when that has changed.
        self._keep("rows.js", f"runner.rows({data});\n")
        self._keep("news.js", f"runner.news({written});\n")


def _settled(summaries: Sequence[Summary]) -> list[Summary]:
    """Running runs will write the index again themselves, and a sweep will for its trials."""
    return [run for run in summaries if run.status != "running" and not run.is_trial]


def _script(run_id: str) -> str:
    return f"run-{hashlib.sha256(run_id.encode()).hexdigest()[:20]}.js"


def _shown(row: ListedRun) -> dict[str, Any]:
    """What the templates and the page's script get. A pair is a value to sort by, and its text."""
    run = row.run
    folder, is_read = quote(run.id, safe=""), run.status != UNREADABLE
    return {
        "id": run.id,
        "name": run.name,
        "status": run.status,
        "script": run.script,
        "parent": row.parent,
        "depth": row.depth,
        "rankedBy": "last" if run.is_trial else "best",  # As the sweep's own leaderboard does.
        "link": f"{folder}/report.html" if run.has_report else None,
        "dossier": _script(run.id) if is_read else None,
        "started": (run.started, datetime.fromtimestamp(run.started, UTC).isoformat(" ", "seconds")[:19]),
        "params": list(row.params.items())[:_MOST_PARAMETERS],
        "moreParams": max(0, len(row.params) - _MOST_PARAMETERS),
        "changedSince": row.changed_since,
        "cause": run.cause,
        "findings": run.findings,
        "direction": run.direction,
        **_EMPTY_CELLS,
        **run.cells,
        "spark": run.spark,
        "picture": f"{folder}/{quote(run.picture)}" if run.picture else None,
    }


def _markdown_cells(row: dict[str, Any]) -> Markdown:
    """Not in the template, which escapes every cell: with 1,000 rows, a short run would feel that."""
    name = (
        f"[{_escaped(row['name'])}]({row['link'].removesuffix('html')}md)"
        if row["link"]
        else _escaped(row["name"])
    )
    cells = (
        ("↳" * row["depth"], name, "" if row["name"] == row["id"] else escape(row["id"])),
        (
            row["status"],
            row["cause"] and f"({_escaped(row['cause'])})",
            *(f"**{kind}**" for _, kind, _ in row["findings"]),
        ),
        (row["started"][1],),
        (
            escape(_settings(row["params"])),
            row["moreParams"] and "…",
            row["changedSince"] and "*code changed*",
        ),
        *((_escaped(row[column.name][1]),) for column in COLUMNS),
    )
    return Markdown(" | ".join([" ".join(filter(None, parts)) for parts in cells]))


def _settings(params: Sequence[tuple[str, str]]) -> str:
    return ", ".join(map("=".join, params))
