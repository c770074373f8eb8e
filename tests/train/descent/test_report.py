import io
import os
import re
from pathlib import Path

import pytest
from PIL import Image

from runner.train import minimize
from tests.train.descent.support import rosenbrock, vector

SCRIPT = """
    import torch
    import runner
    from runner.train import FailedStep, maximize, minimize

    def valley(x):
        return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2

    def start():
        return torch.tensor([-1.2, 1.0], requires_grad=True)

    with runner.notebook("climb"):
        x = start()
        picture = lambda: (x[0] / 4 + 0.5).expand(4, 4)
        result = maximize(lambda: -valley(x), x, max_iterations=17, snapshot=picture)
        print(result.value, x[0].item())

    with runner.notebook("stuck"):
        x = start()
        minimize(lambda: valley(x), x, search=lambda path: None, monitor=lambda event: "retry")

    with runner.notebook("broken"):
        x = start()
        monitor = lambda step: 1 / 0 if step.iteration == 7 else None
        minimize(lambda: valley(x), x, snapshot=picture, snapshot_every=100, monitor=monitor)
"""


@pytest.fixture(scope="module")
def runs(shared_project):
    shared_project.environment.pop("RUNNER_DISABLED", None)
    result = shared_project.run(SCRIPT)
    assert "ZeroDivisionError" in result.stderr
    return {each.name: shared_project.load(each.id) for each in result.run.sub_reports}


def test_it_logs_each_iteration_in_a_block_of_its_own(runs):
    run = runs["climb"]
    value, _ = map(float, (Path(run.path) / "console.log").read_text().split())
    assert [block.title for block in run.blocks] == ["Maximize"]
    assert run.metrics["value"].steps == run.metrics["gradient_norm"].steps == tuple(range(18))
    assert run.metrics["step_size"].steps == tuple(range(1, 18))
    assert (run.metrics["value"].values[0], run.metrics["value"].last) == (pytest.approx(-24.2), value)


def test_snapshots_follow_the_every_rule_and_end_with_the_result(runs):
    run = runs["climb"]
    _, x = map(float, (Path(run.path) / "console.log").read_text().split())
    frames = run.timelines["snapshot"].frames
    assert [frame.step for frame in frames] == [0, 1, 2, 3, 4, 5, 10, 15, 17]
    with Image.open(Path(run.path) / frames[-1].path) as last:
        assert last.convert("L").getpixel((0, 0)) == pytest.approx(255 * (x / 4 + 0.5), abs=1)


def test_the_last_snapshot_is_taken_after_an_exception_too(runs):
    run = runs["broken"]
    assert [frame.step for frame in run.timelines["snapshot"].frames] == [0, 1, 2, 3, 4, 7]
    assert run.blocks[0].status == "failed"


def test_the_report_shows_failed_steps_and_the_reason(runs):
    page = (Path(runs["stuck"].path) / "report.md").read_text()
    assert page.count("Iteration 1 failed, and was rolled back to the value 24.2") == 5
    assert "All 10 failed steps" in page
    assert "**Stalled** after 0 iterations" in page


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_progress_bar_is_drawn_only_on_a_terminal(monkeypatch, on_terminal):
    class Screen(io.StringIO):
        def isatty(self):
            return on_terminal

    screen = Screen()
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm", "COLUMNS": "100", "RUNNER_DISABLED": "1"})
    x = vector(-1.2, 1)
    result = minimize(lambda: rosenbrock(x), x, max_iterations=12)
    if on_terminal:
        assert re.search(f"Minimize.*12/12.*value {result.value:.6g}", screen.getvalue())
    else:
        assert screen.getvalue() == ""
