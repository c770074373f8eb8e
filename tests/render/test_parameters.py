"""Which parameters are in view, and which stand under a file's name or are folded."""

from runner.journal.events.run import Params
from runner.render.document.nodes import Chapter, Details, Fields, Paragraph
from runner.render.document.words import plain
from tests.events import run_of
from tests.render.documents import document_of, found

MANY = {f"option{number}": 0 for number in range(100)}


def children(folder, *events, **limits):
    chapters = found(document_of(run_of(folder, *events), **limits), Chapter)
    return next(each for each in chapters if each.anchor == "parameters").children


def shown(fields):
    return [f"{plain(name)}={plain(value)}" for name, value in fields.pairs]


def test_many_defaults_of_one_origin_are_folded(tmp_path):
    events = (
        Params(origin="transformers", values={**MANY, "lr": 2, "model": "gpt"}, defaults={**MANY, "lr": 1}),
        Params(origin="constants", values={"SEED": 3}, defaults={"SEED": 3}),
    )
    fields, fold = children(tmp_path, *events)
    assert shown(fields) == ["lr=2 default 1", "model=gpt", "SEED=3"]
    assert (fold.summary, fold.is_open, len(fold.children[0].pairs)) == ("100 at their defaults", False, 100)

    fields, fold, rest = children(tmp_path, *events, rows=5)
    assert (len(fields.pairs), fold.summary) == (3, "2 at their defaults")
    assert "98" in plain(rest.words)


def test_the_fold_is_open_if_there_is_nothing_else(tmp_path):
    (fold,) = children(tmp_path, Params(origin="hydra", values=MANY, defaults=MANY))
    assert isinstance(fold, Details)
    assert fold.is_open


def test_a_files_values_stand_under_its_name(tmp_path):
    events = (
        Params(origin="arguments", values={"lr": 3}),
        Params(origin="config", values={"a.json": {"lr": 1, "optimizer": {"lr": 1}}, "b.toml": {"depth": 2}}),
    )
    assert [
        plain(each.words) if isinstance(each, Paragraph) else shown(each)
        for each in children(tmp_path, *events)
        if isinstance(each, Fields | Paragraph)
    ] == [["lr=3"], "As written in a.json:", ["lr=1", "optimizer.lr=1"], "As written in b.toml:", ["depth=2"]]
