"""Records what a run ran on and from: the machine, the git checkout and the source files."""

import contextlib
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

from runner.journal.events.run import Facts, Git, Note, Source
from runner.journal.paths import Project
from runner.journal.writer import JournalWriter

LARGEST_DIFF = 5_000_000
_GIT_SECONDS = 10


def record_machine(journal: JournalWriter) -> None:
    kernel = os.uname()
    processor = kernel.machine
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        if model := re.search(r"model name\s*: (.+)", file.read(4096)):
            processor = model[1]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    system = {
        "Python": sys.version.split()[0],
        "OS": f"{kernel.sysname} {kernel.release} {kernel.machine}",
        "CPU": f"{processor}, {cores} cores",
        "Memory": f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') / 1e9:.1f} GB",
    }
    journal.write(Facts(system=system))


def record_git(journal: JournalWriter, project: Project) -> None:
    if not Path(project.root, ".git").exists():
        return
    try:
        head = _git(project, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
        if len(head) != 2 or head[0] == "HEAD":
            return  # Nothing is committed yet.
        commit, branch = head
        # Committed reports are left out, or each rebuilt one would hold its own diff.
        reports = journal.folder.path.parent
        skip = [f":(exclude,literal){reports}"] if project.owns(str(reports)) else []
        diff = _git(project, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "HEAD", "--", ".", *skip)
    except (OSError, subprocess.TimeoutExpired) as error:
        journal.write(Note(message=f"The git commit was not recorded: {error}"))
        return
    if len(diff) > LARGEST_DIFF:
        diff = diff[: diff.rfind("\n", 0, LARGEST_DIFF)]
        journal.write(Note(message="The uncommitted diff was cut at 5 MB."))
    path = None
    if diff:
        masked = journal.masker.source(diff, settings=True).encode()
        path = journal.folder.write(journal.folder.new_asset("uncommitted", ".diff"), masked)
    journal.write(Git(commit=commit, branch=None if branch == "HEAD" else branch, diff=path))


def _git(project: Project, *arguments: str) -> str:
    return subprocess.run(
        ["git", "--no-optional-locks", "-C", project.root, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_GIT_SECONDS,
    ).stdout


def record_source(journal: JournalWriter, file: str, content: bytes) -> None:
    """Keep a masked copy of a file, under its short name. An earlier attempt's copy is never replaced."""
    content = journal.masker.source(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    name = "/".join(part for part in file.replace("\\", "_").split("/") if part not in ("", ".", "..", "~"))
    path = f"source/{name}"
    earlier = journal.folder.prepare(path)
    if earlier.exists() and earlier.read_bytes() != content:
        path = f"source/attempt-{journal.attempt}/{name}"
    journal.folder.write(path, content)
    journal.write(Source(file=file, path=path, digest=f"{zlib.crc32(content):08x}"))
