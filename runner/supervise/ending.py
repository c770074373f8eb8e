"""Names how a run ended."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass

from runner.journal.events.run import End

_REQUESTS = (signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Stop:
    """Our own decision to end the script. `exit_code` takes the place of the script's."""

    reason: str
    exit_code: int | None = None


def ending(returncode: int, received: Sequence[int], stop: Stop | None, *, has_ranks: bool = False) -> End:
    """`returncode` is negative for a signal, and `received` has the signals that reached the script."""
    fatal = -returncode if returncode < 0 else None
    if has_ranks and returncode == 1 and signal.SIGINT in received:
        fatal = signal.SIGINT  # torchrun turns Ctrl-C into an exception of its own.
    exit_code = 128 + fatal if fatal else returncode
    request = next((number for number in received if number in _REQUESTS), None)
    reason = None
    if stop is not None:
        status, reason = "interrupted", stop.reason
        exit_code = exit_code if stop.exit_code is None else stop.exit_code
    elif fatal in (signal.SIGINT, *_REQUESTS) or (request and fatal in (None, signal.SIGKILL)):
        status = "interrupted"
    else:
        status = "crashed" if fatal else "failed" if returncode else "finished"
    number = fatal or request
    return End(
        status=status, exit_code=exit_code, signal=signal_name(number) if number else None, reason=reason
    )


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
