"""What all events share."""

import math
from dataclasses import dataclass, field
from time import time_ns
from typing import ClassVar

KINDS: dict[str, type["Event"]] = {}


@dataclass(frozen=True, kw_only=True)
class Event:
    """One line of a journal. `time` is in nanoseconds since 1970."""

    kind: ClassVar[str]
    time: int = field(default_factory=time_ns)

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            KINDS[kind] = cls


@dataclass(frozen=True, kw_only=True)
class Placed(Event):
    """An event that belongs to one pass through a block, or with no `block` to the run as a whole."""

    block: str | None = None
    visit: int = 0


@dataclass(frozen=True, kw_only=True)
class Header(Event, kind="header"):
    """The first line of each file. `role` is `supervisor`, `script`, `child` or `follower`.

    A `secondary` process is part of a rank other than the first on its machine.
    """

    format: int
    attempt: int
    role: str
    pid: int
    rank: int | None = None
    secondary: bool = False


def strict_number(value: float) -> float | str:
    """Spell a number as strict JSON can hold it. `float` reads it back."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
