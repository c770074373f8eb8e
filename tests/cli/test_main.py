import pytest

import runner


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["run"], "name a script"),
        (["run", "missing.py"], "missing.py: No such file"),
        (["run", "-m", "no.such"], "no module named no.such"),
        (["run", "--nam", "x", "a.py"], "--nam"),
        (["run", "--timeout", "-1", "a.py"], "'-1' is not a positive number"),
        (["run", "--ranks", "0", "a.py"], "'0' is not a positive whole number"),
        (["run", "--id", "../up", "a.py"], "'../up' can't be a run's id"),
        (["run", "--resume", "a.py"], "--resume needs --id"),
        (["run", "huge.py"], "5 MB"),
        (["show", "latest"], "there are no runs"),
        (["show", "nothing"], "no run matches 'nothing'"),
    ],
)
def test_a_wrong_call_gets_one_line(project, arguments, cause):
    project.write("a.py", "print('ran')")
    project.write("huge.py", b"#" * 5_000_001)
    result = project.command(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not project.reports.exists()


def test_version(project):
    assert project.python("-m", "runner", "--version").stdout == f"runner {runner.__version__}\n"


def test_a_run_is_found_by_id_part_folder_or_latest(project):
    project.write("a.py", "pass")
    for name in ("alpha-one", "alpha-two"):
        project.command("run", "--id", name, "a.py", env={"RUNNER_REPORTS": "elsewhere"})
    project.reports = project.path / "elsewhere"
    names = ("alpha-one", "one", project.reports / "alpha-one", "latest")
    assert [project.load(name).id for name in names] == ["alpha-one"] * 3 + ["alpha-two"]
    with pytest.raises(runner.RunnerError, match="part of 2 ids"):
        project.load("alpha")


def test_open_gives_the_report_to_a_browser(project):
    browser = project.write("browser", '#!/bin/sh\necho "$1" >> opened\n')
    browser.chmod(0o755)
    run = project.run("pass", flags=["--open"], env={"BROWSER": str(browser)}).run
    assert (project.path / "opened").read_text() == run.folder.html.as_uri() + "\n"
