"""`runner list`."""

import argparse
import json

from runner.model.as_json import as_json
from runner.model.loading import read, run_folders


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print strict JSON")


def execute(arguments: argparse.Namespace) -> int:
    runs = sorted(map(read, run_folders(arguments.reports)), key=lambda run: run.started, reverse=True)
    if arguments.json:
        print(json.dumps([as_json(run, whole=False) for run in runs], indent=1, allow_nan=False))
    else:
        for run in runs:
            print(run.id, run.status)
    return 0
