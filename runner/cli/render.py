"""`runner render`."""

import argparse

from runner.cli.arguments import RUN_HELP, find_run
from runner.model.loading import run_folders
from runner.render.publish import publish


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", nargs="?", help=f"{RUN_HELP} (default: all)")


def execute(arguments: argparse.Namespace) -> int:
    for folder in [find_run(arguments, arguments.run)] if arguments.run else run_folders(arguments.reports):
        print(f"{publish(folder).path}/report.html")
    return 0
