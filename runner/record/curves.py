"""Writes logged numbers. This is the hot path, so it spells its own JSON."""

import operator
from collections.abc import Mapping
from time import time_ns
from typing import Any

from runner.journal.codec import to_json
from runner.journal.events.base import strict_number
from runner.journal.writer import JournalWriter
from runner.record.guard import complain, warn

MOST_NAMES = 10_000
_LARGEST_STEP = 2**53


class CurveWriter:
    def __init__(self, journal: JournalWriter) -> None:
        self._journal = journal
        self._keys: dict[str, bytes] = {}

    def add(self, values: Mapping[str, Any], step: Any, origin: bytes = b"") -> None:
        """Write one `Log` event. `origin` is empty, or that field as JSON with a comma after it."""
        pairs = b""
        for name, value in values.items():
            key = self._keys.get(name)
            if key is not None and type(value) is float and value - value == 0.0:
                pairs += b"%b%a" % (key, value)
            else:
                pairs += self._pairs(name, value)
        if not pairs:
            return
        if step is None:
            line = b'{"kind":"log","time":%d,%b"values":{%b}}\n' % (time_ns(), origin, pairs[1:])
        else:
            if type(step) is not int or not -_LARGEST_STEP <= step <= _LARGEST_STEP:
                step = whole_step(step)
            line = b'{"kind":"log","time":%d,"step":%d,%b"values":{%b}}\n' % (
                time_ns(),
                step,
                origin,
                pairs[1:],
            )
        self._journal.write_line(line)

    def _pairs(self, name: str, value: Any) -> bytes:
        if isinstance(value, Mapping):
            return b"".join(self._pairs(f"{name}/{inner}", item) for inner, item in value.items())
        key = self._keys.get(name)
        if key is None:
            if len(self._keys) >= MOST_NAMES:
                warn(f"could not record a new metric: a run has at most {MOST_NAMES:,} metric names")
                return b""
            key = self._keys[name] = b",%b:" % to_json(self._journal.masker.text(str(name)))
        try:
            number = strict_number(_number(value))
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            complain(f"the metric {name!r}", error)
            return b""
        return key + (b'"%b"' % number.encode() if isinstance(number, str) else b"%a" % number)


def _number(value: Any) -> float:
    if hasattr(value, "item"):
        try:
            value = value.item()
        except (ValueError, RuntimeError):
            raise ValueError(f"it has shape {tuple(value.shape)} or no data, and not one number") from None
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"it is a {type(value).__name__}, and not a number")
    return float(value)


def whole_step(step: Any) -> int:
    try:
        whole = int(step) if isinstance(step, float) and step.is_integer() else operator.index(step)
    except TypeError:
        raise TypeError(f"a step is an integer, and not {step!r:.40}") from None
    if abs(whole) > _LARGEST_STEP:
        raise ValueError("a step is at most 2**53")
    return whole
