"""`runner compare`."""

import argparse
from pathlib import Path

from runner.basics.errors import RunnerError
from runner.basics.files import write_atomically
from runner.basics.quoting import printable
from runner.cli.arguments import RUN_HELP, check_output, find_run
from runner.model.loading import read
from runner.render import terminal
from runner.render.compare.comparison_page import comparison


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", help=f"two or more, each {RUN_HELP}")
    parser.add_argument("-o", dest="output", metavar="FILE.html", type=Path, required=True, help="the page")


def execute(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    if output.suffix.lower() != ".html":
        raise RunnerError(f"a comparison is a web page, so {output} should end in .html")
    check_output(output, arguments.reports)
    folders = [find_run(arguments, name) for name in arguments.runs]
    different = list({folder.path.resolve(): folder for folder in folders}.values())
    if len(different) < 2:
        raise RunnerError(f"name at least two different runs to compare, not only {folders[0].id}")
    page = comparison(
        [read(folder) for folder in different], lambda runs: terminal.with_progress(runs, "Comparing")
    )
    try:
        write_atomically(output, page.encode())
    except OSError as error:
        raise RunnerError(f"can't write {output}: {error.strerror}") from error
    print(printable(output))
    return 0
