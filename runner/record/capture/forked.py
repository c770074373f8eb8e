"""Runs the script's code in a forked copy of its process, so that its variables and random numbers stay."""

import contextlib
import faulthandler
import io
import marshal
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn


def run_aside(work: Callable[[], Iterable[tuple[Any, ...]]], seconds: float) -> Iterator[tuple[Any, ...]]:
    """Yield what `work` yields there. An error's message completes the words "playing it"."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        with open(writing, "wb") as sink:
            child = os.fork()
            if child == 0:
                _serve(work, sink)
        deadline = time.monotonic() + seconds
        try:
            while isinstance(message := _receive(pipe, deadline, seconds), tuple):
                yield message
        finally:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):  # The script may reap children.
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    if message is not None:
        raise ChildProcessError(f"raised {message}")


def _serve(work: Callable[[], Iterable[tuple[Any, ...]]], sink: io.BufferedWriter) -> NoReturn:
    def send(message: Any) -> None:
        data = marshal.dumps(message)
        sink.write(len(data).to_bytes(8) + data)
        sink.flush()

    try:
        _isolate()
        for message in work():
            send(message)
        send(None)
    except Exception as error:  # noqa: BLE001
        send(f"{error!r:.200}")
    finally:
        os._exit(0)


def _isolate() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    faulthandler.disable()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    sys.stdout = sys.stderr = open(nothing, "w")  # noqa: SIM115
    if logging := sys.modules.get("logging"):
        logging.disable()
    if torch := sys.modules.get("torch"):  # Its pool of threads wasn't copied, and would be waited for.
        torch.set_num_threads(1)


def _receive(pipe: io.FileIO, deadline: float, seconds: float) -> Any:
    def read(size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            left = deadline - time.monotonic()
            if left <= 0 or not waiting.poll(left * 1000):
                raise TimeoutError(f"took over {seconds:g} seconds")
            if not (more := pipe.read(size - len(data))):
                raise ChildProcessError("ended its process")
            data += more
        return data

    waiting = select.poll()
    waiting.register(pipe, select.POLLIN)
    return marshal.loads(read(int.from_bytes(read(8))))
