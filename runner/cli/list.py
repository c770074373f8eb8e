"""`runner list`."""

import argparse
import json
from pathlib import Path

from runner.model.as_json import as_json
from runner.model.listing.catalogue import Catalogue, why_unreadable
from runner.model.listing.rows import roster
from runner.model.loading import read, run_folders
from runner.render import terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print strict JSON")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.json:
        _print_json(arguments.reports)
    elif rows := roster(Catalogue(arguments.reports).summaries()):
        console = terminal.console()
        console.print(*terminal.list_lines(rows, console.width), sep="\n", soft_wrap=True)
    else:
        terminal.warn(f"there are no runs in {arguments.reports}: start one with `runner run SCRIPT`")
    return 0


def _print_json(reports: Path) -> None:
    found = []
    for folder in run_folders(reports):
        try:
            if folder.journal_files():  # Or it is about to start, and would pass for lost.
                run = read(folder)
                found.append((run.started, run.id, as_json(run, whole=False)))
        except Exception as error:  # noqa: BLE001 - whatever one folder holds, the others are listed.
            terminal.warn(f"skipped {folder.id}: {why_unreadable(error)}")
    print(json.dumps([data for _, _, data in sorted(found, reverse=True)], indent=1, allow_nan=False))
