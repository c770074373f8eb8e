import random

import pytest

from runner.basics.errors import RunnerError
from runner.journal.folder import RunFolder
from runner.sweep.mirror import PIECE_BYTES, Piece, Sender, batch, receive


@pytest.fixture
def folder(tmp_path):
    return RunFolder.create(tmp_path / "there", "trial", "trial")


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_changing_folder_is_copied_in_bounded_batches(tmp_path, folder):
    chance, sender = random.Random(0), Sender(folder)
    for step in range(12):
        size = chance.choice([0, 10, PIECE_BYTES, 2 * PIECE_BYTES + 1])
        append(chance.choice([folder.console, folder.journal / "1-script-1.jsonl"]), chance.randbytes(size))
        folder.write(f"assets/deep/{step % 3}.bin", chance.randbytes(size))
        (folder.path / f"assets/deep/{chance.randrange(3)}.bin").unlink(missing_ok=True)
        changes = sender.changes(ended=False)
        while pieces := batch(changes):
            assert sum(len(piece.data) for piece in pieces) < 2 * PIECE_BYTES
            receive(tmp_path / "here", pieces)
        assert contents(tmp_path / "here") == contents(tmp_path / "there")
    assert list(sender.changes(ended=True)) == []


def test_an_asset_is_whole_before_the_event_that_names_it(tmp_path, folder):
    folder.write("assets/big.bin", bytes(PIECE_BYTES + 1))
    folder.write("journal/1-script-1.jsonl", b"names the asset\n")
    folder.write("journal/1-supervisor-1.jsonl", b"the end\n")
    seen = []
    for piece in Sender(folder).changes(ended=False):
        receive(tmp_path / "here", [piece])
        seen.append(sorted(path.name for path in contents(tmp_path / "here") if path.name[0] != "."))
    assert seen[:3] == [[], ["big.bin"], ["1-script-1.jsonl", "big.bin"]]


def test_a_secret_that_was_scrubbed_at_the_end_is_scrubbed_in_the_copy(tmp_path, folder):
    sender = Sender(folder)
    folder.console.write_text("hunter2!\n")
    receive(tmp_path / "here", sender.changes(ended=False))
    folder.console.write_text("[masked]\nmore\n")
    receive(tmp_path / "here", sender.changes(ended=True))
    assert (tmp_path / "here/trial/console.log").read_text() == "[masked]\nmore\n"


@pytest.mark.parametrize(("run", "path"), [("..", "x"), ("a/b", "x"), ("trial", "../x"), ("trial", "/x")])
def test_no_piece_leaves_its_folder(tmp_path, run, path):
    with pytest.raises(RunnerError):
        receive(tmp_path / "here", [Piece(run, path, "last", 0, b"data")])
    assert contents(tmp_path) == {}
