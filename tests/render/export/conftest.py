import shutil

import pytest

from runner.cli.main import main
from tests.support import Project

SCRIPT = """
    # %% [markdown]
    # # Painting
    # Minimise $x^2$.

    # %% Set up
    import math
    import runner
    from PIL import Image
    runner.params(lr=0.1, label="<script>alert(1)</script>")
    print("hello <b>world</b>")

    # %% Train
    for step in range(20):
        runner.log({"loss": 1 / (step + 1), "=cmd": -step}, step=step)
        runner.snapshot(Image.new("RGB", (301, 201), (step * 12, 90, 200)), step, name="canvas")
    runner.log({"a;=b": math.nan, 'é, "quoted"\\nname': -math.inf})
    runner.show(Image.linear_gradient("L"), caption="Ramp")
    runner.show({"<i>key</i>": 1})
    runner.text("Trained **well**.")
    with runner.notebook("Level 2"):
        runner.log(inner=1)
        with runner.notebook("Level 3"):
            runner.log(innermost=1)

    # %% Fail
    try:
        {}["missing"]
    except KeyError as error:
        raise RuntimeError("no such layer") from error

    # %% Never
    print("never")
"""


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A reports folder with a failed run `main`, its sub-reports, and a sweep `grid`."""
    project = Project(tmp_path_factory.mktemp("recorded"))
    assert project.run(SCRIPT, flags=("--id", "main")).run.failures[0].message == "no such layer"
    project.write(
        "trial.py",
        """
        import runner
        from PIL import Image
        RATE = 1
        for step in range(3):
            runner.log(loss=RATE / (step + 1))
        runner.snapshot(Image.new("RGB", (200, 200), (RATE * 100, 0, 0)))
        """,
    )
    grid = ("--grid", "RATE=1,2", "--set", "RATE={RATE}", "--minimize", "loss")
    result = project.command("sweep", "--id", "grid", *grid, "trial.py")
    assert result.returncode == 0, result.stderr
    return project.reports


@pytest.fixture
def reports(recorded, project):
    """A copy of the recorded runs that a test may change."""
    return shutil.copytree(recorded, project.reports)


@pytest.fixture
def export(project, capsys, monkeypatch):
    """Exports into an empty folder and gives the file, or None if that was refused. `said` has stderr."""
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def call(run, name, *flags):
        status = main(
            ["export", run, "--reports", str(project.reports), "-o", str(call.folder / name), *flags]
        )
        call.said = capsys.readouterr().err
        assert status in (0, 2)
        return None if status else call.folder / name

    call.folder = project.path / "out"
    call.folder.mkdir()
    return call
