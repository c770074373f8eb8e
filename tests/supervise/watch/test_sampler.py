"""Time by line and by function, and where a killed script last was."""

import json
import os
import subprocess
import threading
import time
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import psutil
import pytest

from runner.basics.paths import PACKAGE
from runner.journal.events.run import End
from runner.journal.folder import RunFolder
from runner.journal.writer import JournalWriter
from runner.masking.masker import Masker
from runner.model.profile import profile
from runner.supervise.watch import Watch
from runner.supervise.watch.frames import Frames
from runner.supervise.watch.sampler import essence
from runner.supervise.watch.spy import StackEntry
from tests.support import wait_for

LOOP = """
    import os, time

    def wait(seconds):
        time.sleep(seconds)

    # %% Loop
    marks = []
    while not os.path.exists("enough"):
        marks.append(time.monotonic()); wait(0.14)
        marks.append(time.monotonic()); time.sleep(0.04)
        marks.append(time.monotonic()); time.sleep(0.02)
    # %% Truth
    lengths = [later - earlier for earlier, later in zip(marks, marks[1:])]
    print(*(sum(lengths[line::3]) / sum(lengths) for line in range(3)))
"""


def loop_profile(project):
    run = project.load()
    return next((profile(each, run.watched.stacks) for each in run.blocks if each.title == "Loop"), None)


def test_lines_that_cost_70_20_and_10_percent_are_shown_so(project):
    project.write("script.py", LOOP)
    process = project.start("run", "--id", "loop", "script.py")
    wait_for((project.reports / "loop" / "console.log").exists)
    # Samples fall at random, so 500 would miss by 5 points in one run of 50, and 1,000 miss in one of 1,500.
    while (found := loop_profile(project)) is None or found.samples < 1000:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
    project.write("enough", "")
    assert process.wait() == 0
    found = loop_profile(project)
    truth = list(map(float, process.stdout.read().split()))  # On a crowded machine sleeps overrun.
    assert truth == pytest.approx([0.7, 0.2, 0.1], abs=0.1)
    assert [found.lines[line] for line in (9, 10, 11)] == pytest.approx(truth, abs=0.05)
    assert (found.functions[0].name, found.functions[0].share) == (
        "wait",
        pytest.approx(found.lines[9], abs=0.01),
    )


def wake_ups_of_the_spy(supervisor):
    """py-spy writes nothing until it ends, but it wakes once for each sample."""
    with suppress(psutil.Error):
        for child in psutil.Process(supervisor.pid).children():
            if child.name() == "py-spy":
                return child.num_ctx_switches().voluntary
    return 0


def last_stack(project):
    seen = project.load().watched.last_seen
    return seen.stack if seen else ()


def test_a_killed_script_shows_where_it_last_was_and_its_memory(project):
    source = """
        import os, time

        def hoard():
            data = b"x" * 200_000_000
            print("full"); time.sleep(1000)

        print(os.getpid()); os.read(0, 1)
        hoard()
    """
    project.write("script.py", source)
    process = project.start("run", "script.py", stdin=subprocess.PIPE)
    pid = int(process.stdout.readline())
    wait_for(lambda: project.load().watched.readings and last_stack(project))
    process.stdin.close()
    assert process.stdout.readline() == "full\n"
    wait_for(lambda: project.load().watched.readings[-1].bytes > 200e6)
    before = wait_for(lambda: wake_ups_of_the_spy(process))
    wait_for(lambda: wake_ups_of_the_spy(process) > before + 30 or last_stack(project)[-1].line == 5)
    os.kill(pid, 9)
    process.wait()
    run = project.load()
    assert (run.status, run.reason) == ("crashed", None)
    assert [(each.function, each.line) for each in run.watched.last_seen.stack] == [
        ("<module>", 8),
        ("hoard", 5),
    ]
    assert run.watched.last_seen.stack[0].source == "hoard()"
    assert run.watched.readings[0].bytes < 100e6 < 200e6 < run.watched.readings[-1].bytes


def test_nothing_costly_starts_before_the_script_is_under_way(project):
    journal = JournalWriter(RunFolder.create(project.reports, "slow"), 1, "supervisor", Masker())
    script = SimpleNamespace(
        journal=journal, started=time.monotonic(), main_pid=os.getpid, guarded=lambda what: nullcontext()
    )
    before = set(threading.enumerate())
    watch = Watch(script, 300, None)
    wait_for(lambda: b'"usage"' in journal.path.read_bytes())
    assert [thread.name for thread in set(threading.enumerate()) - before] == ["measure"]
    assert watch.finish(End(status="finished")).status == "finished"


def test_our_own_frames_are_named_without_our_path(project):
    script = SimpleNamespace(journal=None, link=SimpleNamespace(project=str(project.path)))
    frame = Frames(script).frame(StackEntry(f"{PACKAGE}record/api.py", 1, "log"), with_source=False)
    assert (frame.file, frame.library) == ("runner/record/api.py", True)


def test_a_notebook_is_sampled_by_cell(project):
    source = "import os\nprint('ready'); os.read(0, 1)"
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
    project.write(
        "nap.ipynb", json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    )
    process = project.start("run", "nap.ipynb", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"

    def sampled():
        run = project.load()
        found = run.blocks and profile(run.blocks[0], run.watched.stacks)
        return found if found and found.samples >= 30 else None

    assert wait_for(sampled).lines[2] > 0.9
    assert [each.source for each in last_stack(project)] == source.splitlines()[1:]


def test_a_stack_keeps_own_frames_once_and_the_running_library_function():
    launcher = [
        StackEntry(f"{PACKAGE}record/launch/boot.py", 1, "<module>"),
        StackEntry(f"{PACKAGE}record/launch/launcher.py", 2, "launch"),
    ]
    top, step = StackEntry("/p/train.py", 9, "<module>"), StackEntry("/p/net.py", 3, "step")
    call, conv = (
        StackEntry("/site-packages/torch/module.py", 5, "call"),
        StackEntry("/site-packages/torch/conv.py", 6, "conv"),
    )
    package = StackEntry("/site-packages/torch/__init__.py", 7, "<module>")
    assert essence([*launcher, top, *[call, step] * 500, call, conv]) == (top, step, conv)
    assert essence([*launcher, top, package, call, conv]) == (top, package)
    assert essence([*launcher, package, call]) == (package, call)
    assert essence(launcher) == ()
