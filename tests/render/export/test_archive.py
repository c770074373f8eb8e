import os
import shutil
import zipfile

import runner


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def folders(path):
    return {name.partition("/")[0] for name in contents(path)}


def levels(reports):
    return {each.name for each in reports.glob("*-Level-*")}


def test_it_unpacks_into_another_reports_folder(reports, export, tmp_path):
    path = export("main", "run.zip")
    assert len(levels(reports)) == 2
    assert folders(path) == {"main", *levels(reports)}
    shutil.unpack_archive(path, tmp_path / "elsewhere")
    for file in filter(os.path.isfile, (reports / "main").rglob("*")):
        assert (tmp_path / "elsewhere" / file.relative_to(reports)).read_bytes() == file.read_bytes()
    run = runner.load("latest", tmp_path / "elsewhere")
    assert (run.id, run.status, run.timelines["canvas"].count) == ("main", "failed", 20)
    assert runner.load(run.sub_reports[0].id, tmp_path / "elsewhere").metrics["inner"].last == 1
    assert export.said == ""


def test_a_sweep_takes_its_trials_even_when_renamed(reports, export):
    assert folders(export("grid", "sweep.zip")) == {"grid", "grid-001", "grid-002"}
    (reports / "grid").rename(reports / "best")
    assert folders(export("best", "sweep.zip")) == {"best", "grid-001", "grid-002"}


def test_links_and_pipes_are_left_out(reports, export, project):
    secret = project.write("private/key", "not for sharing")
    (reports / "main/assets/file").symlink_to(secret)
    (reports / "main/assets/folder").symlink_to(secret.parent)
    os.mkfifo(reports / "main/assets/pipe")
    (child,) = reports.glob("*-Level-2-*")
    child.symlink_to(child.rename(project.path / "moved"))
    packed = contents(export("main", "run.zip"))
    assert not [name for name, data in packed.items() if data == b"not for sharing" or child.name in name]
    assert "main/assets/file, main/assets/folder, main/assets/pipe" in export.said
    assert child.name in export.said


def test_a_run_cannot_claim_its_neighbours(reports, export):
    (child,) = reports.glob("*-Level-2-*")
    for file in (reports / "main/journal").iterdir():
        file.write_text(file.read_text().replace(child.name, "grid-001"))
    assert "grid-001" not in folders(export("main", "run.zip"))
    assert "grid-001" in export.said


def test_it_does_not_pack_itself(reports, export):
    export.folder = reports / "main/assets"
    assert not [name for name in contents(export("main", "run.zip")) if name.endswith(".zip")]
