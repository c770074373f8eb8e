import io
import random

import pytest
from tqdm import tqdm

from runner.model.terminal_emulator import HEAD_LINES, TAIL_LINES, Screen


def played(*pieces):
    screen = Screen(0)
    for piece in pieces:
        screen.feed(piece)
    return screen.output()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a\r\nb\r\n", "a\nb\n"),
        ("a\r\r\nbc\r\r\rd", "a\ndc\n"),
        ("a\n\nb", "a\n\nb\n"),
        ("10%\r20%\r30%\n", "30%\n"),
        ("abcdef\rxy\n", "xycdef\n"),
        ("abcdef\r\x1b[Kxy\n", "xy\n"),
        ("abc\x08\x08d\n", "adc\n"),
        ("one\ntwo\n\x1b[2A\x1b[2Kuno\n\n", "uno\ntwo\n"),
        ("bar 1\r\x1b[2Kbar 2\n\r\x1b[1A\x1b[2K", ""),
        ("\x1b[31mred\x1b[0m\n", "red\n"),
        ("\x1b]0;title\x07\x1b[?25lx\x00y\n", "xy\n"),
    ],
)
def test_it_shows_what_a_terminal_would_however_it_is_fed(written, shown):
    assert played(written).text == shown
    assert played(*written).text == shown


def test_two_million_carriage_returns():
    assert played("ab" + "\r" * 2_000_000 + "c").text == "cb\n"


@pytest.mark.parametrize("say", ["print", "write"])
def test_nested_bars_leave_one_line_each_and_other_lines_intact(say):
    file = io.StringIO()
    options = {"file": file, "mininterval": 0, "miniters": 1, "ncols": 70}
    for outer in tqdm(range(3), desc="outer", **options):
        for inner in tqdm(range(20), desc="inner", leave=False, **options):
            if inner == 7:
                (print if say == "print" else tqdm.write)(f"line [{outer}]", file=file)
    lines = played(file.getvalue()).text.splitlines()
    assert lines[:3] == ["line [0]", "line [1]", "line [2]"]
    assert len(lines) == 4
    assert lines[3].startswith("outer: 100%")


def test_head_tail_and_count_are_right_for_any_chunking():
    draw = random.Random(0)
    for count in (HEAD_LINES + TAIL_LINES, HEAD_LINES + TAIL_LINES + 1, 2600, 20_000):
        lines = tuple(f"line {number}" for number in range(count))
        text = "\n".join(lines) + "\n"
        for pieces in (1, 3, 200):
            cuts = sorted(draw.sample(range(len(text)), pieces - 1))
            output = played(*(text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)))
            assert (*output.head, *output.tail) == lines[:HEAD_LINES] + lines[-TAIL_LINES:]
            assert output.omitted == count - HEAD_LINES - TAIL_LINES
            short = output.followed_by(output).shortened(30)
            assert (short.head, short.omitted, short.tail) == (lines[:10], 2 * count - 30, lines[-20:])


def test_streams_that_went_apart_do_not_mix():
    screen = Screen(0)
    for text, stream in [("half", 1), ("error\n", 2), (" a line\n", 1)]:
        screen.feed(text, stream)
    assert screen.output().text == "half a line\nerror\n"
