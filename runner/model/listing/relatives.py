"""Finds the runs that belong to a run: sub-reports, a sweep's trials and nested runs.

A run is a child only if its own journal agrees, so a folder from elsewhere can't claim the runs beside it.
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

from runner.basics.errors import RunnerError
from runner.journal.events.content import SubReport
from runner.journal.events.sweep import TrialStart
from runner.journal.folder import RunFolder
from runner.journal.reader import JournalReader
from runner.model.collect.builder import RunBuilder
from runner.model.loading import run_folders, start_of
from runner.model.run import Run

# A live report asks for its sub-reports every few seconds, so each journal is read only once.
_ENDED: dict[object, tuple[str | None, str]] = {}


@dataclass(frozen=True)
class Family:
    """`missing` has the ids that a member names as its children, but which are gone or aren't its own."""

    children: tuple[RunFolder, ...]
    descendants: tuple[RunFolder, ...]
    missing: tuple[str, ...]


def is_child(folder: RunFolder, parent: str | None) -> bool:
    """For a run that `folder` names, and that gives this `parent`. After a renaming, that is the old id."""
    return parent is not None and (parent == folder.id or not os.path.isdir(f"{folder.path.parent}/{parent}"))


def parent_folder(run: Run) -> RunFolder | None:
    return run.folder.sibling(run.parent) if run.parent else None


def child_status(folder: RunFolder, run_id: str) -> str | None:
    """None for a run that is gone, or isn't the folder's own."""
    child = RunFolder(folder.path.with_name(run_id))
    try:
        key = child, sum(file.path.stat().st_size for file in child.journal_files())
        parent, status = _ENDED.get(key) or attrgetter("parent", "status")(_follower(child).update())
    except (OSError, RunnerError):
        return None
    if status not in ("running", "lost"):
        _ENDED[key] = parent, status
    return status if is_child(folder, parent) else None


@lru_cache(8)
def _follower(folder: RunFolder) -> RunBuilder:
    return RunBuilder(folder, bounded=True)


def family(folder: RunFolder) -> Family:
    siblings = {each.id: each for each in run_folders(folder.path.parent) if not each.path.is_symlink()}
    parents = {name: start.parent for name, each in siblings.items() if (start := start_of(each))}
    by_parent: dict[str | None, set[str]] = defaultdict(set)
    for name, parent in parents.items():
        by_parent[parent].add(name)
    members, seen = [folder], {folder.id}
    children: list[RunFolder] = []
    missing: set[str] = set()
    for member in members:
        events = (event for _, event in JournalReader(member).read())
        named = {event.id for event in events if isinstance(event, SubReport | TrialStart)}
        adopted = {name for name in named if is_child(member, parents.get(name))}
        own = sorted((by_parent[member.id] | adopted) - seen, key=lambda name: (len(name), name))
        seen.update(own)
        missing |= named
        members += map(siblings.__getitem__, own)
        if member is folder:
            children = members[1:]
    return Family(tuple(children), tuple(members[1:]), tuple(sorted(missing - seen)))
