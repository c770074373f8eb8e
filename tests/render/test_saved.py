"""Which checkpoints share a line."""

import pytest

from runner.journal.events.content import Checkpoint
from runner.render.document.nodes import Paragraph
from runner.render.document.words import plain
from tests.events import run_of
from tests.render.documents import document_of, found


@pytest.mark.parametrize(
    ("files", "starts"),
    [
        (
            "c-1/model.pt c-1/state.pt c-2/model.pt c-2/state.pt",
            [f"Saved in c-{n}: model.pt 5 bytes · state.pt 5 bytes · the last at " for n in (1, 2)],
        ),
        (
            "out/g1.pt out/d1.pt out/g2.pt",
            ["Saved in out: g1.pt 5 bytes · d1.pt 5 bytes · the", "Saved out/g2.pt 5 bytes"],
        ),
        ("out/epoch1.pt out/epoch2.pt", ["Saved out/epoch1.pt", "Saved out/epoch2.pt"]),
        ("best.pt last.pt best.pt", ["Saved last.pt", "Saved best.pt"]),
    ],
)
def test_the_files_of_one_save_share_a_line(tmp_path, files, starts):
    run = run_of(tmp_path, *(Checkpoint(file=file, bytes=5) for file in files.split()))
    lines = [plain(each.words) for each in found(document_of(run), Paragraph)]
    saves = [line for line in lines if line.startswith("Saved")]
    assert [line[: len(start)] for line, start in zip(saves, starts, strict=True)] == starts
