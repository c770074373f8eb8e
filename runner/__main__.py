"""`python -m runner`."""

import os
import sys

if __name__ == "__main__":
    # The working directory is the user's, and may hold a `queue.py` or a `psutil.py` that isn't meant for us.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():
        del sys.path[0]

    from runner.cli.main import command

    command()
