"""Most parsers share one script, which gives each a command line with options of its own."""

import pytest

from tests.record.hooks.oracle import notes, run_both, script_errors
from tests.record.hooks.test_parameters import changed

SCRIPT = """
    import dataclasses, enum, gc, pathlib, sys, weakref
    from typing import Annotated
    import click, fire, jsonargparse, typer, tyro
    from absl import app, flags

    def given(*words):
        sys.argv[1:] = words

    @click.group()
    @click.option("--click-verbose", is_flag=True)
    def group(click_verbose): pass

    @group.command()
    @click.option("--click-lr", default=0.1)
    @click.option("--click-decay", type=float, default="1e-3")
    @click.option("--click-name")
    @click.option("--click-pin", hide_input=True)
    @click.option("--click-log", type=click.File("w"), default="out/never.txt")
    def train(**options): print(options["click_lr"])

    given("--click-verbose", "train", "--click-lr", "0.5", "--click-name", "a", "--click-pin", "1234")
    group(standalone_mode=False)
    train.make_context("train", [])

    class Kind(enum.Enum):
        small = "small"
        large = "large"

    typed = typer.Typer()

    @typed.command()
    def typed_main(typer_data: pathlib.Path, typer_kind: Kind = Kind.small, typer_epochs: Annotated[int, typer.Option()] = 3):
        print(typer_kind)

    given("digits", "--typer-kind", "large")
    typed(standalone_mode=False)

    class Fired:
        def __init__(self, fire_width=8): pass
        def train(self, fire_data, fire_lr=0.1, *, fire_epochs=10, **more): print(fire_lr)

    given("--fire_width", "16", "-", "train", "digits", "--fire_lr", "0.3", "--fire_more", "1")
    fire.Fire(Fired)

    @dataclasses.dataclass
    class Optimiser:
        learning_rate: float = 0.1
        decay: float = 0.0

    @dataclasses.dataclass
    class Config:
        tyro_optimiser: Optimiser
        tyro_steps: int = 0

    given("--tyro-optimiser.learning-rate", "0.2")
    config = tyro.cli(Config)
    config.tyro_steps = 40
    tyro.cli(Config, args=[])

    def called(tyro_data: str, /, tyro_width: int = 4):
        return {"result": 1}

    given("digits", "--tyro-width", "5")
    tyro.cli(called)

    def chosen(tyro_depth: int = 1): pass

    given("chosen", "--tyro-depth", "2")
    tyro.extras.subcommand_cli_from_dict({"chosen": chosen, "other": called})

    def fit(optimiser: Optimiser = Optimiser(), epochs: int = 3): print(epochs)
    def test(limit: int = 1): pass

    given("fit", "--optimiser.decay", "0.5")
    jsonargparse.auto_cli([fit, test])

    flags.DEFINE_float("absl_lr", 0.1, "")
    flags.DEFINE_list("absl_layers", "1,2", "")
    given("--absl_lr=0.7", "--verbosity=1")
    flags.FLAGS(sys.argv)

    # %% Let go
    config = weakref.ref(config)
    print("freed", config() is None)
"""


@pytest.fixture(scope="module")
def result(shared_project):
    return run_both(shared_project, SCRIPT)


def of(values, *prefixes):
    return {name: value for name, value in values.items() if name.startswith(prefixes)}


def test_the_script_cannot_tell(result):
    assert (result.stdout, script_errors(result)) == (result.plain.stdout, result.plain.stderr)
    assert "freed True" in result.stdout
    assert (result.files, notes(result.run)) == ({}, [])


def test_no_parser_adds_options_of_its_own(result):
    known = of(result.run.params, "click_", "typer_", "fire_", "tyro_", "absl_")
    assert result.run.params.keys() - known.keys() == {"subcommand", "config", "fit", "verbosity"}


def test_click_gives_a_group_and_its_command(result):
    values = of(result.run.params, "click_")
    assert "out/never.txt" in values.pop("click_log")
    assert values == {
        "click_verbose": True,
        "click_lr": 0.5,
        "click_decay": 0.001,
        "click_name": "a",
        "click_pin": "[masked]",
    }
    assert of(changed(result.run), "click_") == {
        "click_verbose": False,
        "click_lr": 0.1,
        "click_name": None,
        "click_pin": None,
    }


def test_typer(result):
    assert of(result.run.params, "typer_") == {
        "typer_data": "digits",
        "typer_kind": "large",
        "typer_epochs": 3,
    }
    assert of(changed(result.run), "typer_") == {"typer_kind": "small"}


def test_fire_gives_a_class_and_its_method(result):
    values = {"fire_width": 16, "fire_data": "digits", "fire_lr": 0.3, "fire_epochs": 10, "fire_more": 1}
    assert of(result.run.params, "fire_") == values
    assert of(changed(result.run), "fire_") == {"fire_width": 8, "fire_lr": 0.1}


def test_tyro_gives_an_object_as_it_was_left_and_a_functions_arguments(result):
    assert of(result.run.params, "tyro_") == {
        "tyro_optimiser": {"learning_rate": 0.2, "decay": 0.0},
        "tyro_steps": 40,
        "tyro_data": "digits",
        "tyro_width": 5,
        "tyro_depth": 2,
    }
    defaults = {"tyro_optimiser.learning_rate": 0.1, "tyro_steps": 0, "tyro_width": 4, "tyro_depth": 1}
    assert of(changed(result.run), "tyro_") == defaults


def test_jsonargparse_gives_the_chosen_subcommand(result):
    fit = result.run.params["fit"]
    assert (fit["optimiser"], fit["epochs"]) == ({"learning_rate": 0.1, "decay": 0.5}, 3)
    assert of(changed(result.run), "fit.") == {"fit.optimiser.decay": 0.0}


def test_absl_gives_the_scripts_flags_and_those_that_were_given(result):
    values = {"absl_lr": 0.7, "absl_layers": ["1", "2"], "verbosity": 1}
    assert of(result.run.params, "absl_", "verbosity") == values
    assert of(changed(result.run), "absl_") == {"absl_lr": 0.1}


def test_hf_argument_parser_gives_its_dataclasses_from_the_command_line_or_a_file(project):
    project.write("model.json", '{"depth": 6}')
    source = """
        import dataclasses
        from transformers import HfArgumentParser

        @dataclasses.dataclass
        class Training:
            data: str
            decay: float = 0.0
            learning_rate: float = 5e-5
            logs: list[str] = ""
            def __post_init__(self):
                self.logs, self.state = "filled in", "not an argument"

        @dataclasses.dataclass
        class Model:
            depth: int = 2

        parser = HfArgumentParser(Training)
        parser.add_argument("--extra", default="none")
        parser.set_defaults(decay=0.5)  # As TRL does with the values of its --config.
        training, extra = parser.parse_args_into_dataclasses()
        parser.parse_args_into_dataclasses(["--data", "other"])
        HfArgumentParser(Model).parse_json_file("model.json")
    """
    run = project.run(source, "--learning_rate", "0.1", "--data", "digits").run
    assert run.params == {
        "data": "digits",
        "decay": 0.5,
        "learning_rate": 0.1,
        "logs": "filled in",
        "extra": "none",
        "depth": 6,
    }
    assert (changed(run), notes(run)) == ({"decay": 0.0, "learning_rate": 5e-5, "depth": 2}, [])
    assert [row.name for row in run.parameters if row.is_at_default] == ["logs", "extra"]
    assert [file.path for file in run.files] == ["model.json"]


def test_neither_a_later_parse_nor_a_librarys_replaces_the_scripts_values(project):
    project.write(
        "site-packages/library.py",
        """
        import argparse
        def start():
            parser = argparse.ArgumentParser()
            parser.add_argument("--width", default="the library's")
            parser.parse_known_args()
        """,
    )
    source = """
        import argparse, library

        def parser(**defaults):
            made = argparse.ArgumentParser()
            for name, default in defaults.items():
                made.add_argument(f"--{name}", type=float, default=default)
            return made

        args, rest = parser(lr=0.1, width=8, decay=0).parse_known_args()
        second = parser(decay=3).parse_args(rest)
        for _ in range(40):
            parser(lr=0.1, width=8).parse_args([])
        parser(lr=0.2).parse_args(["--lr", "9"])
        library.start()

        in_notebook = parser(epochs=1).parse_args([])
        in_notebook.epochs = 5
        parser(epochs=1).parse_args([])
    """
    run = project.run(source, "--lr", "0.5", env={"PYTHONPATH": "site-packages"}).run
    assert run.params == {"lr": 0.5, "width": 8, "decay": 3, "epochs": 5}
    assert changed(run) == {"lr": 0.1, "epochs": 1}
