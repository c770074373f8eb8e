"""A script may close descriptors and streams. It goes on, and none of our bytes reach its files."""

import resource
import sys

import pytest

from tests.support import RUNNER

CLOSING = {
    "closerange": "os.closerange(3, 4096)",
    "close": "for n in range(3, 1024):\n    with contextlib.suppress(OSError): os.close(n)",
    "native": "for n in range(3, 1024): ctypes.CDLL(None).close(n)",
}
SCRIPT = """
import contextlib, ctypes, os, runner
runner.log(loss=0.0, step=0)
{closing}
files = []
with contextlib.suppress(OSError):
    while len(files) < 900:
        files.append(open(f"{{len(files)}}.data", "a"))
for file in files[:12]:
    file.close()
runner.log(loss=1.0, step=1)
with runner.block("Work"):
    print("inside")
    runner.log(loss=2.0, step=2)
{ending}
"""


def start(project, how, limit=1024):
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    program = (*RUNNER, "run") if how == "runner" else (sys.executable,)
    return project.call(*program, "a.py", preexec_fn=restrict)


def written(project):
    return {path.read_bytes() for path in project.path.glob("*.data")}


@pytest.mark.parametrize("how", ["runner", "python"])
@pytest.mark.parametrize(
    ("closing", "limit"), [("closerange", 64), ("close", 1024), ("native", 64), ("native", 1024)]
)
def test_recording_goes_on_beside_the_files_that_reuse_our_numbers(project, how, closing, limit):
    project.write("a.py", SCRIPT.format(closing=CLOSING[closing], ending=""))
    result = start(project, how, limit)
    assert (result.returncode, result.stdout, written(project)) == (0, "inside\n", {b""})
    assert "Warning" not in result.stderr
    run = project.load()
    assert (run.status, run.metrics["loss"].values) == ("finished", (0, 1, 2))
    assert [block.output for block in run.blocks if block.title == "Work"] == ["inside\n"]
    assert "**finished**" in run.folder.markdown.read_text()


@pytest.mark.parametrize("closing", ["closerange", "native"])
def test_a_crash_then_has_its_stack_in_the_report(project, closing):
    project.write("a.py", SCRIPT.format(closing=CLOSING[closing], ending="ctypes.string_at(0)"))
    start(project, "runner", 64)
    assert written(project) == {b""}
    assert "in string_at" in project.load().folder.markdown.read_text()


def test_os_close_is_as_under_python(project):
    source = """
        import os, pickle, traceback
        class Holder:
            close = os.close
        Holder().close(os.dup(1))
        os.close(fd=os.dup(1))
        print(pickle.loads(pickle.dumps(os.close)) is os.close, os.close.__name__, os.open(".", os.O_RDONLY))
        for number in (768, 769, "x"):
            try:
                os.close(number)
            except (OSError, TypeError) as error:
                print(repr(error), len(traceback.extract_tb(error.__traceback__)))
    """
    assert project.run(source).stdout == project.python("script.py").stdout != ""


@pytest.mark.parametrize("how", ["runner", "python"])
@pytest.mark.parametrize(
    "closing", ["sys.stderr.close()", "os.close(2)", "os.close(2); kept = open('2.data', 'w')"]
)
def test_a_warning_with_nowhere_to_go_is_only_a_note(project, how, closing):
    project.write("a.py", f"import os, sys, runner\n{closing}\nrunner.log(x='bad')\nprint('survived')")
    result = start(project, how)
    assert (result.returncode, result.stdout) == (0, "survived\n")
    assert written(project) <= {b""}
    run = project.load()
    assert run.status == "finished"
    assert "Could not record the metric 'x'" in run.notes[0].message
