"""Prints the table of docs/performance.md. Run it when nothing else runs."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import peers
from benchmarks.growth import growth
from benchmarks.measuring import Bench, Row
from benchmarks.overhead import files, long_run, overhead
from benchmarks.training import training, training_week

PARTS = {
    part.__name__: part
    for part in (
        peers.start_up,
        peers.cells,
        peers.log,
        peers.snapshot,
        peers.lines,
        peers.render,
        peers.animation,
        overhead,
        long_run,
        files,
        training,
        training_week,
        growth,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="fresh processes for each median")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    print("| work | runner | beside it | target | holds |\n|---|---|---|---|---|")
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            result = PARTS[name](Bench(Path(folder), arguments.repeats))
            for row in [result] if isinstance(result, Row) else result:
                print(row, flush=True)


if __name__ == "__main__":
    main()
