import json
import runpy
import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).parents[1] / "fixtures" / "checkpoint-1"


def test_training_resumes_from_a_checkpoint_of_format_1(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_DISABLED", "1")
    shutil.copy(FROZEN / "latest.pt", tmp_path)
    train = runpy.run_path(str(FROZEN / "train.py"))["train"]
    unbroken = json.loads((FROZEN / "unbroken.json").read_text())

    # With other starting weights, only the checkpoint can lead to the same end.
    resumed = train(5, tmp_path, start=0.9)

    assert resumed["batches"] == unbroken["batches"] * 3 / 5
    assert resumed["best_epoch"] == unbroken["best_epoch"]
    assert resumed["scores"] == pytest.approx(unbroken["scores"])
    assert resumed["weights"] == pytest.approx(unbroken["weights"], abs=1e-6)
