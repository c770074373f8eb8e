import os
import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from runner import RunnerError
from runner.train import CsvDataset
from runner.train.tabular import cache

HEADER = "length,mass,count,kind\n"
ROWS = "1.5,1200.25,3,cat\n-0.25,8,40,ant\n2e-3,7.5,0,cat\n9,0.125,-1,bee\n"
CLEAN = HEADER + ROWS
FEATURES = [[1.5, 1200.25, 3], [-0.25, 8, 40], [2e-3, 7.5, 0], [9, 0.125, -1]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return CsvDataset(tmp_path / name, *arguments, **options)

    return read


def features(dataset):
    return [row.tolist() for row, _ in dataset]


FORMS = {
    "clean": CLEAN,
    "no header": ROWS,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas without a header": EUROPEAN.partition("\n")[2],
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join(
        '"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()
    ),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands with points": EUROPEAN.replace("1200", "1.200"),
    "BOM": "\ufeff" + ROWS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n , ,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "a delimiter at each end": CLEAN.replace("\n", ",\n"),
    "title": "Measurements\n\n" + CLEAN,
    "title without a header": "Measurements of 2026\n" + ROWS,
    "padded title with a number": "Exported,2026,,\n,,,\n" + CLEAN,
    "title as wide as the table": "Ants, bees, cats, and no more\n" + CLEAN,
    "title over semicolons": "Size, by kind\n" + EUROPEAN,
    "line break in a name": CLEAN.replace("mass", '"mass\n(g)"'),
    "row names": "".join(
        f"{name},{line}\n" for name, line in zip(["", 7, 2, 9, 4], CLEAN.splitlines(), strict=True)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tensors(read, form):
    dataset = read(FORMS[form])
    rows, labels = next(iter(DataLoader(dataset, 10)))
    assert torch.equal(rows, torch.tensor(FEATURES))
    assert (rows.dtype, labels.dtype) == (torch.float32, torch.int64)
    assert labels.tolist() == dataset.labels.tolist() == [2, 0, 2, 1]
    assert (dataset.classes, dataset.features, len(dataset)) == (("ant", "bee", "cat"), 3, 4)


@pytest.mark.parametrize("label", ["kind", 1, -2])
def test_the_label_is_any_column_by_name_or_index(read, label):
    dataset = read("Title\nx,kind,y\n1,b,2\n3,a,4\n", label)
    assert (features(dataset), dataset.labels.tolist()) == ([[1, 2], [3, 4]], [1, 0])


@pytest.mark.parametrize(
    ("texts", "labels", "classes"),
    [
        (["3", "0", "3.0"], [3, 0, 3], range(4)),
        (["-1", "1", "1"], [-1, 1, 1], None),
        (["0.5", "2", "-1.25"], [0.5, 2, -1.25], None),
        (["A", "7", "B"], [1, 0, 2], ("7", "A", "B")),
        (["None", "NA", "nan"], [1, 0, 2], ("NA", "None", "nan")),
    ],
)
def test_numbers_stay_and_text_is_numbered(read, texts, labels, classes):
    dataset = read("x,y\n" + "".join(f"1,{text}\n" for text in texts))
    assert (dataset.labels.tolist(), dataset.classes) == (labels, classes)


def test_a_validation_file_shares_the_training_files_numbers(read):
    train = read(CLEAN)
    valid = read("3,2,1,cat\n3,2,1,bee\n", name="valid.csv", classes=train.classes)
    assert (valid.labels.tolist(), valid.classes) == ([2, 1], train.classes)
    with pytest.raises(RunnerError, match="line 2, column 4: the label 'dog' isn't one of the 3 given"):
        read("3,2,1,cat\n3,2,1,dog\n", name="valid.csv", classes=train.classes)


@pytest.mark.parametrize("classes", [[-1, 1], ["-1", "1"], np.array([-1, 1]), torch.tensor([-1, 1])])
def test_given_classes_renumber_numbers(read, classes):
    assert read("5,1\n6,-1\n", classes=classes).labels.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "asked", "options", "first_row"),
    [
        ("1,5;a\n2,5;b\n", "pass its delimiter", {"delimiter": ";"}, [1.5]),
        ("1 2 a\n3 4 b\n", "pass its delimiter", {"delimiter": " "}, [1, 2]),
        ("1,234;5;a\n7;8;b\n", "'1,234' may be 1234 or 1.234. Pass decimal", {"decimal": ","}, [1.234, 5]),
        ("1,234;5;a\n7;8;b\n", "decimal", {"decimal": "."}, [1234, 5]),
        ("1.234;5;a\n7;8;b\n", "decimal", {"decimal": ","}, [1234, 5]),
        ("400,500,kind\n7,2,a\n5,1,b\n", "line 1 may be a header or data", {"header": True}, [7, 2]),
        ("400,500,c\n7,2,a\n5,1,b\n", "header=False", {"header": False}, [400, 500]),
        ("0,1,2\n7,2,2\n5,1,0\n", "header=True", {"header": True}, [7, 2]),
        ("id,400,500,600\n7,2,3,0\n5,1,4,1\n", "header=True", {"header": True}, [7, 2, 3]),
        ("a,b\n1,7,0\n2,5,1\n", "has 2 cells, and the rows below it 3", {"header": False}, [1, 7]),
        ("a,b,kind\n1,7,3,0\n2,5,4,1\n", "names the rows, pass header=True", {"header": True}, [7, 3]),
        ("a,b,kind\n5,1,3,5,0\n4,9,3,2,1\n", "decimal commas", {"header": False}, [5, 1, 3, 5]),
    ],
)
def test_an_ambiguous_file_names_the_argument_that_settles_it(read, text, asked, options, first_row):
    with pytest.raises(RunnerError, match=asked):
        read(text)
    assert features(read(text, **options))[0] == pytest.approx(first_row)


def test_a_late_cell_settles_the_decimal_mark(read):
    dataset = read("1,234;0;a\n" + "8;7;b\n" * 100 + "0,5;1;a\n")
    assert dataset[0][0][0] == pytest.approx(1.234)


def test_numbered_columns_are_a_header_where_the_label_shows_it(read):
    assert features(read("0,1,target\n7,2,0\n5,1,1\n")) == [[7, 2], [5, 1]]
    assert features(read("0,1,kind\n7,2,a\n5,1,b\n", "kind")) == [[7, 2], [5, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("7.5", "oops"), r"data.csv, line 4, column 2 \('mass'\): 'oops' is not a number"),
        ("Title\n\n" + CLEAN.replace("mass", '"a\nb"').replace("7.5", "x"), "line 7, column 2"),
        (CLEAN.replace("7.5", ""), r"line 4, column 2 \('mass'\) is empty"),
        (CLEAN.replace("7.5", "NaN"), "line 4, column 2.*not a finite float32"),
        (CLEAN.replace("7.5", "1e39"), "line 4, column 2.*not a finite float32"),
        (CLEAN.replace("7.5", "7_5"), "line 4, column 2.*not a number"),
        (CLEAN.replace("ant", ""), r"line 3, column 4 \('kind'\) is empty"),
        (CLEAN.replace("ant", "ant,5"), "line 3 has 5 cells instead of 4"),
        (CLEAN.replace("1.5,1200.25", "x,y"), "line 2, column 1"),
        (CLEAN.replace("1.5,1200.25,3", "x,y,z"), "line 2, column 1"),
        (ROWS.replace("1.5,1200.25,3", "x,y,z"), "line 1, column 1"),
        (CLEAN + CLEAN, "line 6, column 1"),
        (EUROPEAN.replace("7,5", "7.5"), "line 4, column 2.*with decimal=','"),
        (ROWS.replace("1.5,1200.25,3", "NA,NA,NA"), "line 1, column 1: 'NA'"),
        (ROWS.replace("1.5,", ""), "line 1"),
        ("x,y\n" + "1,0\n" * 5 + "1,?\n", r"line 7, column 2: the label '\?' is not a number"),
        ("kind,x\ncat,1\nant,2\n", "line 2, column 1.*pass label"),
        ("a,b,c,d\nred,big,old,1\nred,big,new,0\n", "line 3 has 'red' in column 1"),
        (CLEAN.replace("ant", '"ant'), "line 3.*quotation mark"),
        (CLEAN.replace("cat", "café").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (HEADER, "no rows of numbers"),
        ("\n\n", "is empty"),
    ],
)
def test_a_bad_file_names_the_place_and_leaves_no_partial_cache(read, tmp_path, text, message):
    with pytest.raises(RunnerError, match=message):
        read(text)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "sort"}, "no columns named 'sort'.*length, mass, count, kind"),
        ({"label": 4}, "4 columns, so label=4"),
        ({"label": "kind", "header": False}, "needs a header"),
        ({"delimiter": "tab"}, "delimiter must be one character"),
        ({"decimal": ";"}, "decimal must be"),
        ({"header": 0}, "header must be True or False"),
        ({"classes": ["ant", "ant"]}, "not all different"),
    ],
)
def test_a_wrong_call_names_its_cause(read, options, message):
    with pytest.raises(RunnerError, match=message):
        read(CLEAN, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RunnerError, match=r"can't read .*absent.csv: No such file"):
        CsvDataset(tmp_path / "absent.csv")


def test_a_file_is_parsed_once(read, tmp_path, monkeypatch):
    expected = features(read(CLEAN))
    monkeypatch.setattr(cache, "find_layout", None)
    assert features(CsvDataset(tmp_path / "data.csv")) == expected


def test_a_change_is_noticed_even_at_the_same_size_and_time(read, tmp_path):
    path = tmp_path / "data.csv"
    old, status = read(CLEAN), path.stat()
    path.write_text(CLEAN.replace("1.5", "2.5"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert CsvDataset(path)[0][0][0] == 2.5
    assert old[0][0][0] == 1.5
    with pytest.raises(RunnerError, match="has changed since"):
        pickle.loads(pickle.dumps(old))


@pytest.mark.parametrize("kept", [slice(0), slice(-3), slice(8, None)])
def test_a_damaged_cache_is_made_again(read, tmp_path, kept):
    expected = features(read(CLEAN))
    (stored,) = tmp_path.glob(".runner-cache/*.rows")
    stored.write_bytes(stored.read_bytes()[kept])
    assert features(CsvDataset(tmp_path / "data.csv")) == expected


def test_a_read_only_folders_cache_goes_to_the_users(read, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "mine"))
    assert len(read(CLEAN)) == 4
    assert [path.parent for path in tmp_path.rglob("*.rows")] == [tmp_path / "mine" / "runner"]


def test_changing_a_sample_does_not_change_the_dataset(read):
    dataset = read(CLEAN)
    for tensor in dataset[-1]:
        tensor.zero_()
    assert (dataset[-1][0].tolist(), dataset[-1][1].item()) == (FEATURES[-1], 1)


def test_a_wide_file_is_read_in_bounded_memory_and_not_copied_to_workers(tmp_path):
    table = np.random.default_rng(0).integers(10, size=(150, 15_485))
    text = np.full((150, 2 * 15_485), ord(","), np.uint8)
    text[:, ::2], text[:, -1] = table + ord("0"), ord("\n")
    text.tofile(tmp_path / "wide.csv")
    tracemalloc.start()
    try:
        dataset = CsvDataset(tmp_path / "wide.csv")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * table.size  # What the features alone take, as float32.
    sent = pickle.dumps(dataset)
    assert len(sent) < 10_000
    rows, labels = next(iter(DataLoader(pickle.loads(sent), 150)))
    assert np.array_equal(rows, table[:, :-1])
    assert np.array_equal(labels, table[:, -1])


COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.mark.filterwarnings("error")
def test_two_unicode_forms_of_a_label_are_one_class(read, tmp_path):
    first = read(f"x,kind\n1,{DECOMPOSED}\n2,tea\n3,{COMPOSED}\n")
    # The cache has both forms, as those of earlier versions do.
    assert cache.load(tmp_path / "data.csv", first._options).contents.labels == [DECOMPOSED, "tea", COMPOSED]
    for dataset in (first, CsvDataset(tmp_path / "data.csv")):
        assert (dataset.classes, dataset.labels.tolist()) == ((COMPOSED, "tea"), [0, 1, 0])
    given = CsvDataset(tmp_path / "data.csv", classes=["tea", DECOMPOSED])
    assert (given.classes, given.labels.tolist()) == (("tea", DECOMPOSED), [1, 0, 1])


@pytest.mark.filterwarnings("error")
def test_labels_that_differ_only_in_case_get_a_warning_at_each_opening(read, tmp_path):
    message = r"data.csv: the labels 'cat' \(line 2\) and 'CAT' \(line 4\) differ only in case, as do 2 more"
    with pytest.warns(UserWarning, match=message):
        dataset = read(f"x,kind\n1,cat\n2,{COMPOSED}\n3,CAT\n4,{DECOMPOSED.upper()}\n5,dog\n")
    with pytest.warns(UserWarning, match=message) as caught:
        CsvDataset(tmp_path / "data.csv")
    assert [each.filename for each in caught] == [__file__]
    assert len(dataset.classes) == 5
    assert CsvDataset(tmp_path / "data.csv", classes=dataset.classes).labels.equal(dataset.labels)


@pytest.mark.parametrize(("heading", "asked"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_a_column_is_found_by_either_unicode_form_of_its_name(read, heading, asked):
    assert read(f"{heading},x\nant,1\nbee,2\n", asked).classes == ("ant", "bee")
