"""The tutorial's own commands give what it says, on two seeds in place of three."""

import re
import shlex
import shutil

import runner
from tests.support import ROOT


def test_the_tutorial(project):
    (project.path / "examples").mkdir()
    shutil.copy(ROOT / "examples/first.py", project.path / "examples")
    text = (ROOT / "docs/tutorial.md").read_text().replace("\\\n", "").replace("seed=0,1,2", "seed=0,1")
    for line in re.findall(r"^runner (.*)", text, re.M):
        result = project.command(*shlex.split(line))
        assert result.returncode == 0, result.stderr

    too_high, first = runner.runs("name=first", project.reports)[-2:]
    assert (list(first.findings), first.timelines["classes.png"].count) == ([], 20)
    assert first.metrics["accuracy"].last > 0.95
    assert "dead-units" in [each.kind for each in too_high.findings]
    assert "lr=0.01 has the highest mean accuracy" in (project.path / "table.md").read_text()
    assert (project.path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert "valid_loss" in (project.path / "run.html").read_text()
