import collections

import pytest

from runner.basics.errors import RunnerError
from runner.sweep.grid import Grid, fill, typed


def test_points_have_the_last_name_changing_fastest():
    points = Grid.parse(["a=1,2", "b=x,y"]).points()
    assert [tuple(point.values()) for point in points] == [("1", "x"), ("1", "y"), ("2", "x"), ("2", "y")]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (" 0.10 , 1e-3", ("0.10", "1e-3")),
        ("[64,64],(1,[2,3])", ("[64,64]", "(1,[2,3])")),
        (r"a\,b,c\d", ("a,b", r"c\d")),
        ("k=v,a b,$(x);y", ("k=v", "a b", "$(x);y")),
        ("1,True", ("1", "True")),
    ],
)
def test_values_stay_as_typed(text, values):
    assert Grid.parse([f"optim.x={text}"]).axes == {"optim.x": values}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["lr"], "is not NAME=VALUE"),
        (["=1"], "is not NAME=VALUE"),
        (["a b=1"], "is not NAME=VALUE"),
        (["lr="], "empty value"),
        (["lr=1,,2"], "empty value"),
        (["lr=1", "lr=2"], "names lr twice"),
        (["lr=0.1,1e-1"], "value 0.1 twice"),
        (["lr=[1,2"], "never closed"),
    ],
)
def test_a_malformed_grid_is_refused(options, message):
    with pytest.raises(RunnerError, match=message):
        Grid.parse(options)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["{lr}", "{width}"], "{width} is not a swept name"), (["{{lr}}", "lr"], "lr is swept but never used")],
)
def test_the_command_and_the_grid_must_have_the_same_names(words, message):
    with pytest.raises(RunnerError, match=message):
        Grid.parse(["lr=1"]).check(words)


def test_only_swept_names_are_filled_in_and_only_once():
    words = ["--out={a}/{b}", "{{a}}", '{"x": {a}}', "${other}", "{}", "{0}"]
    Grid.parse(["a=1", "b=2"]).check(words)
    filled = [fill(word, {"a": "{b}", "b": r"\1"}) for word in words]
    assert filled == [r"--out={b}/\1", "{a}", '{"x": {b}}', "${other}", "{}", "{0}"]


def test_parameters_are_numbers_only_where_they_plainly_are():
    texts = ["32", "-1", "0.1", "1e-3", "false", "007", "nan", "1e999", "1_0", "٣"]
    assert list(map(repr, map(typed, texts))) == list(map(repr, [32, -1, 0.1, 0.001, False, *texts[5:]]))


def test_a_draw_is_repeatable_extendable_and_needs_no_list_of_the_grid():
    huge = Grid.parse([f"n{index}=0,1,2,3,4,5,6,7,8,9" for index in range(30)])
    assert huge.draw(5, seed=1) == huge.draw(8, seed=1)[:5] != huge.draw(5, seed=2)
    with pytest.raises(RunnerError, match="limit of 10,000 trials"):
        huge.points()
    with pytest.raises(RunnerError, match="limit of 10,000 trials"):
        huge.draw(10_001, seed=1)


def test_a_draw_is_even_and_has_no_point_twice():
    grid = Grid.parse(["a=1,2,3", "b=x,y"])
    assert sorted(grid.draw(6, seed=0), key=str) == grid.points()
    counts = collections.Counter(str(grid.draw(1, seed)) for seed in range(1200))
    assert len(counts) == 6
    assert min(counts.values()) > 150
    with pytest.raises(RunnerError, match="more than the grid's 6 points"):
        grid.draw(7, seed=0)
