"""Copies parameters into plain values."""

import dataclasses
import enum
import itertools
import os
import re
from collections.abc import Mapping
from typing import Any

from runner.journal.events.run import Params
from runner.record.recorder import Recorder

_DEEPEST = 8
_MOST_ITEMS = 1000
_LONGEST_TEXT = 2000


def add_params(
    recorder: Recorder,
    values: Mapping[Any, Any],
    origin: str = "params",
    defaults: Mapping[Any, Any] | None = None,
) -> None:
    def copy(given: Mapping[Any, Any]) -> dict[str, Any]:
        return {
            str(name): recorder.masker.named(str(name), plain(recorder, item)) for name, item in given.items()
        }

    recorder.journal.write(Params(values=copy(values), origin=origin, defaults=copy(defaults or {})))


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """The named values in a dict, a dataclass, a named tuple or a namespace."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if any(kind.__name__ in ("Namespace", "SimpleNamespace") for kind in type(value).__mro__):
        return dict(vars(value))
    return None


def plain(recorder: Recorder, value: Any, depth: int = 0) -> Any:
    """What JSON can hold stays as it is, and anything else becomes text."""
    if isinstance(value, enum.Enum):
        return value.name
    # The class is asked first, since any unknown attribute makes click's lazy file open itself.
    if hasattr(type(value), "item") and getattr(value, "shape", None) == ():
        value = value.item()
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if depth < _DEEPEST and (fields := fields_of(value)) is not None:
        pairs = itertools.islice(fields.items(), _MOST_ITEMS)
        rest = {"…": f"… and {len(fields) - _MOST_ITEMS:,} more"} if len(fields) > _MOST_ITEMS else {}
        return {str(name): plain(recorder, item, depth + 1) for name, item in pairs} | rest
    if depth < _DEEPEST and isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
        return [plain(recorder, item, depth + 1) for item in value]
    return _text(recorder, value)


def _text(recorder: Recorder, value: Any) -> str:
    if isinstance(value, os.PathLike):
        value = recorder.project.shorten(os.fsdecode(value))
    text = str(getattr(value, "__qualname__", value) if callable(value) else value)
    if not isinstance(value, str):  # An address would make every run differ.
        text = re.sub(r" at 0x[0-9a-f]+>", ">", text)
    text = recorder.masker.source(text)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
