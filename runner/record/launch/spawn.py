"""Makes the processes of `torch.multiprocessing.spawn` ranks of the script's run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from runner.record import hooks, session
from runner.record.guard import guarded
from runner.record.imports import ImportWatcher
from runner.record.launch import process_setup, rank_streams
from runner.record.recorder import Recorder
from runner.script.launch import Launch

MODULE = "torch.multiprocessing.spawn"
_original: list[Callable[..., None]] = []


def listen(module: ModuleType) -> None:
    # A rank finds its entry by name, which it can't beside a `runner.py` of the user's.
    if __name__ in sys.modules:
        _original.append(module._wrap)
        module._wrap = run_rank  # type: ignore[attr-defined]


def run_rank(function: Callable[..., Any], index: int, *rest: Any, **keywords: Any) -> None:
    """The entry of each rank's process."""
    is_forked = bool(_original)
    recorder = None
    with guarded("a rank"):
        rank_streams.spawned[:] = [rank_streams.Rank(index, index)]
        if recorder := session.joined(again=True):
            process_setup.prepare_rank(recorder.link, rank_streams.spawned[0])
            if not is_forked:
                _listen_to_libraries(recorder)
    __import__(MODULE)
    entry = _original[0] if is_forked else sys.modules[MODULE]._wrap
    entry(_Recorded(function, recorder) if recorder else function, index, *rest, **keywords)


@dataclass(frozen=True)
class _Recorded:
    function: Callable[..., Any]
    recorder: Recorder

    def __call__(self, *arguments: Any) -> None:
        try:
            self.function(*arguments)
        except Exception as error:
            with guarded("a failure"):
                self.recorder.failures.record(error, fatal=True)
            raise
        finally:
            self.recorder.boundary()


def _listen_to_libraries(recorder: Recorder) -> None:
    watcher = ImportWatcher()
    script = Launch.loads(recorder.link.launch_file.read_bytes())
    hooks.install(recorder, watcher, script, vars(sys.modules["__main__"]))
    sys.meta_path.insert(0, watcher)
