"""How numbers, sizes and times are written, everywhere."""

import json
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from runner.basics.units import number, size

__all__ = ["command", "duration", "moment", "number", "plural", "setting", "shorten", "size"]


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return (
        f"{days} d {hours} h" if days else f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
    )


def moment(when: datetime | int) -> str:
    """An int is the journal's nanoseconds."""
    when = when if isinstance(when, datetime) else datetime.fromtimestamp(when / 1e9, UTC)
    return when.strftime("%Y-%m-%d %H:%M:%S UTC")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def setting(value: object) -> str:
    """A parameter's value, as its author would type it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value) if value != "" else '""'


def command(words: Sequence[str]) -> str:
    return shlex.join(words)
