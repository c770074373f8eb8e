"""`runner delete`."""

import argparse
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from runner.basics.errors import RunnerError
from runner.basics.files import token
from runner.basics.quoting import printable, some_of
from runner.basics.units import plural
from runner.cli.arguments import RUN_HELP, find_run
from runner.cli.render import refresh, write_index, writing
from runner.journal.folder import RunFolder
from runner.model.listing.catalogue import Catalogue
from runner.model.listing.query import matching
from runner.model.listing.relatives import with_descendants
from runner.model.listing.summary import UNREADABLE, Summary
from runner.render.terminal import warn

_TRASH = ".trash"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "runner delete RUN...\n       runner delete --where QUERY [--yes]"
    parser.epilog = (
        "A run's sub-reports and trials are moved with it. To get a run back, move its folder out of .trash/."
    )
    parser.add_argument("runs", metavar="RUN", nargs="*", help=RUN_HELP)
    parser.add_argument("--where", metavar="QUERY", help="delete the runs that match, such as status=failed")
    parser.add_argument("--yes", action="store_true", help="with --where, don't ask first")


def execute(arguments: argparse.Namespace) -> int:
    if bool(arguments.runs) == (arguments.where is not None):
        raise RunnerError("name the runs to delete, or give --where QUERY, but not both")
    homes = _chosen(arguments)
    if not homes:
        warn(f"no run matches {arguments.where}")
        return 0
    found = {home: _not_running(home, folders) for home, folders in homes.items()}
    for home, folders in homes.items():
        for folder in folders:
            run = found[home].get(folder.id)
            print("  ".join(map(printable, (folder.id, run.status, run.name) if run else (folder.id,))))
    if arguments.where is not None and not arguments.yes:
        if not _agrees(len(homes[home])):
            warn("nothing was deleted")
            return 1
        _not_running(home, homes[home])  # One may have been resumed while we waited.
    for home, folders in homes.items():
        _move(home, folders)
        parents = (
            run.parent and RunFolder(home / run.id).sibling(run.parent) for run in found[home].values()
        )
        if left := [parent for parent in parents if parent]:
            refresh(left, arguments.reports)  # Their links to what is gone become plain text.
        else:
            write_index(home, [], arguments.reports)
    return 0


def _chosen(arguments: argparse.Namespace) -> dict[Path, list[RunFolder]]:
    """With all that belongs to them, by the reports folder that they are in."""
    if arguments.where is None:
        named = [find_run(arguments, name) for name in arguments.runs]
    else:
        named = [
            RunFolder(arguments.reports / run.id) for run in matching(arguments.reports, arguments.where)
        ]
    homes: dict[Path, list[RunFolder]] = defaultdict(list)
    for folder in named:
        home = folder.path.parent.resolve()
        homes[home].append(RunFolder(home / folder.id))
    return {home: with_descendants(folders) for home, folders in homes.items()}


def _not_running(home: Path, folders: Sequence[RunFolder]) -> dict[str, Summary]:
    """Their summaries. Raises RunnerError if one of them is running."""
    ids = {folder.id for folder in folders}
    runs = {run.id: run for run in Catalogue(home).summaries() if run.id in ids}
    running = [
        run.id
        for run in runs.values()
        if run.status == "running"
        or (run.status == UNREADABLE and os.path.exists(RunFolder(home / run.id).reserve))
    ]
    if running:
        raise RunnerError(
            f"nothing was deleted, because {some_of(running)} {'are' if running[1:] else 'is'} still running: "
            "wait for the end, or use `runner stop`"
        )
    return runs


def _agrees(count: int) -> bool:
    if sys.stdin is None or not sys.stdin.isatty():
        raise RunnerError(f"add --yes to delete {plural(count, 'run')}: there is no terminal to ask on")
    sys.stdout.flush()
    print(f"Move {plural(count, 'run')} to the trash? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _move(home: Path, folders: Sequence[RunFolder]) -> None:
    """Each keeps its name, so that moving it back is all it takes. If one can't be moved, none is."""
    trash = home / _TRASH
    # With a folder called `journal` in it, the trash itself would pass for a run.
    if any(os.path.lexists(to := trash / each.id) or to == RunFolder(trash).journal for each in folders):
        trash /= f"{time.strftime('%Y%m%d-%H%M%S')}-{token(2)}"
    with writing(trash):
        trash.mkdir(parents=True, exist_ok=True)
    for done, folder in enumerate(folders):
        try:
            folder.path.rename(trash / folder.id)
        except OSError as error:
            for moved in folders[:done]:
                (trash / moved.id).rename(moved.path)
            raise RunnerError(f"can't move {folder.path} to {trash}: {error.strerror}") from error
    print(printable(f"Moved {plural(len(folders), 'run')} to {os.path.relpath(trash)}/"))
