"""An idle process in the script's process group, run as a file of its own.

It reports each signal that it gets, which tells the supervisor that the whole group got it, and it ends the
script's processes if the supervisor dies first. Its input is the script's pid, the run's link and its scratch
folder, a line each; a fourth line means that all went well.
"""

import os
import signal
import sys


def main() -> None:
    os.set_blocking(1, False)
    signal.set_wakeup_fd(1, warn_on_full_buffer=False)
    numbers = [int(number) for number in sys.argv[1].split(",") if number]
    for number in numbers:
        signal.signal(number, lambda number, frame: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    os.write(1, b"\0")
    lines = os.fsdecode(sys.stdin.buffer.read()).splitlines()
    if len(lines) == 3:
        import json
        import runpy
        import shutil
        import site

        site.main()  # Left until now, since it would compete with the start of the script.
        kill = runpy.run_path(os.path.join(os.path.dirname(__file__), "tree.py"))["kill"]
        kill(int(lines[0]), lines[1])
        shutil.rmtree(lines[2], ignore_errors=True)
        # The pages still say that it is running.
        os.execv(
            sys.executable, [sys.executable, "-P", "-m", "runner", "render", json.loads(lines[1])["path"]]
        )


if __name__ == "__main__":
    main()
