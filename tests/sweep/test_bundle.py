import pytest

from runner.basics.errors import RunnerError
from runner.sweep.bundle import LARGEST_BUNDLE, Bundle


def bundle_of(project):
    return Bundle.of(str(project.path / "jobs/train.py"), str(project.path), project.reports)


def test_it_has_the_projects_modules_and_nothing_else(project):
    wanted = ["jobs/train.py", "jobs/helper.py", "lib/deep/model.py"]
    others = ["data.csv", ".env", ".hidden/a.py", "env/pyvenv.cfg", "env/b.py", "reports/run/source/c.py"]
    others += [
        "lib/console.log",
        "old/run/console.log",
        "old/run/journal/1.jsonl",
        "old/run/source/d.py",
        "images/0/e.py",
    ]
    for name in (*wanted, *others, *(f"images/{index}.png" for index in range(500))):
        project.write(name, name)
    (project.path / "lib/loop").symlink_to(project.path)
    (project.path / "gone.py").symlink_to("nowhere")

    bundle = bundle_of(project)
    assert bundle.script == "jobs/train.py"
    assert bundle.files == {name: name.encode() for name in wanted}


def test_too_much_source_is_refused_by_name(project):
    project.write("jobs/train.py", "")
    with project.write("vendored/huge.py", "").open("w") as file:
        file.truncate(LARGEST_BUNDLE + 1)
    with pytest.raises(RunnerError, match=r"limit of 50 MB.*vendored"):
        bundle_of(project)
