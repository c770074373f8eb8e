"""The arguments that several commands share."""

import argparse
import math
from typing import Any, NoReturn

from runner.basics.errors import RunnerError
from runner.journal.folder import RunFolder, reports_folder

RUN_HELP = "an id, a unique part of one, a folder, or `latest`"


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, and answers a wrong call with one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise RunnerError(f"{message} (see `{self.prog} --help`)")


def add_reports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reports",
        metavar="DIR",
        type=reports_folder,
        default=reports_folder(),
        help="the folder of runs (default: $RUNNER_REPORTS, else ./reports)",
    )


def find_run(arguments: argparse.Namespace, name: str) -> RunFolder:
    from runner.model.loading import find

    return find(name, arguments.reports)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return value


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)
