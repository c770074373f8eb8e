"""The out-of-memory killer is named as fact only where the cgroup counted a kill."""

import functools
import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.journal.events.run import End
from runner.supervise.watch import cgroup
from runner.supervise.watch.cgroup import Cgroup, KillWatch
from tests.support import wait_for

KILLED = End(status="crashed", exit_code=137, signal="SIGKILL")
LAYOUTS = {
    "v1": ("4:memory:/job/step\n0::/", "/", "cgroup cgroup rw,memory", "job/step/memory.oom_control"),
    "v1 in a container": (
        "4:cpu,memory:/pod/job",
        "/pod",
        "cgroup cgroup rw,cpu,memory",
        "job/memory.oom_control",
    ),
    "v2": ("0::/job/step", "/", "cgroup2 cgroup2 rw", "job/step/memory.events"),
    "v2 with no controller of its own": ("0::/job/step", "/", "cgroup2 cgroup2 rw", "job/memory.events"),
}


@pytest.fixture(params=LAYOUTS)
def machine(request, project):
    groups, root, system, counter = LAYOUTS[request.param]
    project.write("proc/self/cgroup", groups)
    project.write("proc/self/mountinfo", f"30 20 0:25 {root} {project.path}/groups rw shared:4 - {system}\n")
    project.write("groups/job/memory.max", "200000000\n")
    project.write("groups/job/memory.limit_in_bytes", "200000000\n")
    project.write("groups/job/step/memory.max", "max\n")
    project.write("groups/job/step/memory.limit_in_bytes", "9223372036854771712\n")

    def count(kills):
        project.write(f"groups/{counter}", f"oom_kill_disable 0\noom 9\noom_kill {kills}\n")

    count(3)
    return KillWatch(project.path / "proc"), count


def explain(watch, end):
    notes = []
    return watch.explain(end, SimpleNamespace(write=notes.append)).reason, [note.message for note in notes]


def test_a_counted_kill_is_the_reason(machine):
    watch, count = machine
    assert explain(watch, KILLED) == (None, [])
    count(4)
    reason = "out of memory: the kernel counted a kill in its cgroup (limit 200 MB)"
    assert explain(watch, KILLED) == (reason, [])


def test_the_kill_of_another_process_is_only_a_note(machine, monkeypatch):
    watch, count = machine
    count(4)
    reason, (note,) = explain(watch, End(status="failed", exit_code=1))
    assert reason is None
    assert "ended a process in its cgroup" in note
    monkeypatch.setattr(cgroup, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))
    assert explain(watch, KILLED) == (None, [note])


def test_the_count_of_the_whole_machine_is_only_a_hint(project):
    project.write("vmstat", "oom_kill 0\n")
    watch = KillWatch(project.path)
    assert explain(watch, KILLED) == (None, [])
    project.write("vmstat", "oom_kill 1\n")
    reason, (note,) = explain(watch, KILLED)
    assert reason is None
    assert "may have been the script" in note


@pytest.fixture
def small_cgroup():
    """A child of our own cgroup, with little memory."""
    own = Cgroup.find(Path("/proc"))
    if own is None:
        pytest.skip("there is no memory cgroup")
    child = own.limits[0].parent / f"runner-test-{os.getpid()}"
    try:
        child.mkdir()
    except OSError as error:
        pytest.skip(f"can't make a cgroup: {error.strerror}")
    try:
        if not (child / own.limits[0].name).exists():
            pytest.skip("a new cgroup has no memory controller")
        (child / own.limits[0].name).write_text("400000000")
        for name, value in (("memory.swappiness", "0"), ("memory.swap.max", "0")):
            if (child / name).exists():
                (child / name).write_text(value)
        yield child
    finally:
        wait_for(lambda: not (child / "cgroup.procs").read_text())
        child.rmdir()


def test_the_real_killer(project, small_cgroup):
    source = """
        import os
        # %% Leak
        kept = b"x" * 260_000_000
        print("holding"); os.read(0, 1)
        more = b"x" * 700_000_000
    """
    project.write("script.py", source)
    join = functools.partial((small_cgroup / "cgroup.procs").write_text, "0")
    process = project.start("run", "script.py", stdin=subprocess.PIPE, preexec_fn=join)
    assert process.stdout.readline() == "holding\n"
    wait_for(lambda: any(each.bytes > 250e6 for each in project.load().watched.readings))
    process.stdin.close()
    assert process.wait() == 137
    run = project.load()
    assert (run.status, run.signal) == ("crashed", "SIGKILL")
    assert run.reason == "out of memory: the kernel counted a kill in its cgroup (limit 400 MB)"
    assert max(each.bytes for each in run.watched.readings) > 250e6
