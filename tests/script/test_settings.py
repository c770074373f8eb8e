import ast
import textwrap

import pytest

from runner.basics.errors import RunnerError
from runner.script import settings
from runner.script.source import SourceText


def changed(text, *words):
    text = textwrap.dedent(text)
    (new,), replaced = settings.apply(words, [SourceText(text, ast.parse(text))], "train.py")
    assert new.count("\n") == text.count("\n")
    namespace = {"__name__": "__main__"}
    exec(new, namespace)
    return namespace, new, replaced


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("3", 3),
        ("-1e-3", -0.001),
        ("1e999", float("inf")),
        ("None", None),
        ("1, 2", (1, 2)),
        ("{'a': [1]}", {"a": [1]}),
        ("'3'", "3"),
        ("adam", "adam"),
        ("", ""),
        ("007", "007"),
        ("2026-10-12", "2026-10-12"),
        ("a=b 'c' \\ é\nd", "a=b 'c' \\ é\nd"),
        ("__import__('os')", "__import__('os')"),
        ("{[]: 1}", "{[]: 1}"),
    ],
)
def test_a_value_is_a_literal_or_else_text(word, value):
    namespace, _, replaced = changed("x = 0", f"x={word}")
    assert (namespace["x"], type(namespace["x"]), replaced) == (value, type(value), {"x": 0})


@pytest.mark.parametrize(
    ("text", "x", "y"),
    [
        ("x: int = 1\ny = x * 2", 5, 10),
        ("x, y = 1, 2", 5, 2),
        ("x = y = 1", 5, 1),
        ("x, y = divmod(7, 2)", 5, 1),
        ("y = 'é'; x = [\n1,\n2]; y += '''\n'''", 5, "é\n"),
        ("x = 1\nx = x * 2\ny = x", 10, 10),
        ("x = 1\ny = x\nx = 2", 5, 5),
        ("x = 1 / 0\ny = x", 5, 5),
        ("if 0:\n    x = 1\nelse:\n    x = len('')\ny = x", 5, 5),
        ("if __name__ == '__main__':\n    x = 1\n    x = x + 1\n    y = x", 6, 6),
        ("x = 1\ndef f():\n    x = 2\n    return x\ny = f()", 5, 2),
        ("x = 1\ny = x\nfor _ in 'a':\n    x = 2", 2, 5),
    ],
)
def test_which_assignments_change(text, x, y):
    namespace, _, _ = changed(text, "x=5")
    assert (namespace["x"], namespace["y"]) == (x, y)


def test_several_on_one_line_and_the_last_of_a_repeated_one():
    _, text, replaced = changed("a, b = c = 1, 2  # sizes\nd = len('')", "a=0", "a=3", "b=4", "d=1")
    assert text == "a, b = c = 1, 2; a = 3; b = 4  # changed by --set  # sizes\nd = 1  # changed by --set"
    assert replaced == {"a": 1, "b": 2, "d": "len('')"}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("lr=1", "train.py has no top-level assignment to that name; the nearest are LR$"),
        ("EPOCH=1", "the nearest are EPOCHS"),
        ("inner=1", "no top-level assignment"),
        ("LR", "needs NAME=VALUE"),
        ("FAST=false", "write False"),
    ],
)
def test_refusals(word, message):
    with pytest.raises(RunnerError, match=message):
        changed("LR = 1\nEPOCHS = 2\nFAST = True\ndef f():\n    inner = 1", word)


def test_an_unknown_name_is_refused_before_anything_runs(project):
    project.write("train.py", "print('ran')\nLR = 1")
    result = project.command("run", "--set", "LRR=2", "train.py")
    assert (result.returncode, result.stdout, project.reports.exists()) == (2, "", False)
    assert result.stderr.endswith("the nearest are LR\n")


@pytest.mark.parametrize("form", [["train.py"], ["-m", "train"]], ids=["file", "module"])
def test_the_value_holds_in_workers_and_in_the_report(project, form):
    source = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        RATE = 0.1
        DOUBLE = RATE * 2

        def read(methods):
            if not methods:
                return DOUBLE
            with ProcessPoolExecutor(1, multiprocessing.get_context(methods[0])) as pool:
                return pool.submit(read, methods[1:]).result()

        if __name__ == "__main__":
            print([read(each) for each in ([], ["fork"], ["forkserver"], ["spawn", "spawn"])])
    """
    before = project.write("train.py", source).read_bytes()
    result = project.command("run", "--set", "RATE=4", *form)
    assert result.stdout == "[8, 8, 8, 8]\n", result.stderr
    run = project.load()
    assert run.params["RATE"] == 4
    assert "RATE = 4  # changed by --set" in run.blocks[0].source
    assert "RATE = 4" in (run.folder.path / "source/train.py").read_text()
    assert (project.path / "train.py").read_bytes() == before
