"""A dump in words: its full text, and the descriptions that the pages share with it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from runner.basics.units import size
from runner.journal.events.watch import Dumped, DumpFrame, DumpProcess, DumpThread


def full_text(dump: Dumped) -> str:
    taken = datetime.fromtimestamp(dump.time / 1e9, UTC)
    lines = [f"{dump.title}, at {taken:%Y-%m-%d %H:%M:%S} UTC", "", *dump.findings, "", "Memory"]
    lines += [f"  {label}: {size(count)}" for label, count in dump.memory.items()]
    lines += ["", "Processes", *(line for each in dump.processes for line in _process_lines(each))]
    for group in dump.groups:
        lines += ["", *_thread_lines(group.threads, dump.processes)]
        lines += [line for index in group.stack for line in _frame_lines(dump.frames[index])]
        lines += [] if group.stack else ["  (no Python stack)"]
    return "\n".join(lines) + "\n"


def process_name(process: DumpProcess) -> str:
    return f"process {process.pid}" + ("" if process.rank is None else f", rank {process.rank}")


def _process_lines(process: DumpProcess) -> Iterator[str]:
    facts = f"child of {process.parent}, {process.state}, {process.cores:.2f} cores, {size(process.bytes)}"
    yield f"  {process_name(process)} ({facts}): {process.command}"
    if process.lack:
        yield f"    {process.lack}"


def _thread_lines(threads: Sequence[DumpThread], processes: Sequence[DumpProcess]) -> Iterator[str]:
    names = {each.pid: process_name(each) for each in processes}
    for thread in threads:
        yield f"{thread.name} (thread {thread.id} of {names[thread.pid]}): {thread_facts(thread)}"


def thread_facts(thread: DumpThread) -> str:
    facts = [
        {True: "daemon", False: "not a daemon", None: None}[thread.daemon],
        "busy" if thread.busy else thread.state + (f" in {thread.waits_in}" if thread.waits_in else ""),
        "holds the GIL" if thread.holds_gil else None,
        None if thread.cpu_seconds is None else f"{thread.cpu_seconds:,.2f} CPU seconds",
    ]
    return ", ".join(filter(None, facts))


def _frame_lines(frame: DumpFrame) -> Iterator[str]:
    if frame.native:
        yield f"  Native {frame.function} ({frame.file}{f':{frame.line}' if frame.line else ''})"
        return
    yield f'  File "{frame.file}", line {frame.line}, in {frame.function}'
    if frame.source:
        yield f"    {frame.source}"
