"""What a final report leaves in its run's folder."""

from runner.render.publish import publish
from tests.events import curve, run_of


def test_only_the_pictures_of_charts_that_are_gone_are_removed(tmp_path):
    folder = run_of(tmp_path, *curve("loss", 2, 1)).folder
    gone = folder.write("assets/chart-hunter2-0123abcd.png", b"")
    saved = folder.write(folder.new_asset("chart of mine", ".png"), b"")
    publish(folder, index=False)
    (drawn,) = folder.path.glob("assets/chart-loss-*.png")
    assert drawn.name in folder.markdown.read_text()
    assert [(folder.path / each).exists() for each in (gone, saved)] == [False, True]
