"""The scripts of package.json: types, lint and the tests beside this file."""

import shutil
import subprocess

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("check", ["types", "lint", "test"])
def test_the_javascript_passes(require, check):
    require(shutil.which("npm"), "there is no Node.js on PATH")
    require((ROOT / "node_modules").is_dir(), "the JavaScript checkers aren't installed: run `npm ci`")
    result = subprocess.run(
        ["npm", "run", "--silent", "--no-update-notifier", check], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
