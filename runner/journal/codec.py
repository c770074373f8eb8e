"""Events to lines of JSON and back. Text is masked on the way out, and types are checked on the way in."""

import dataclasses
import json
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any

from runner.journal.events.base import KINDS, Event, strict_number

Check = Callable[[Any], Any]

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def to_json(value: object) -> bytes:
    # A lone surrogate, as in the name of a file that isn't UTF-8, would make the whole line unreadable.
    return _ENCODER.encode(value).encode("utf-8", "replace")


def encode(event: Event, mask: Callable[[str], str]) -> bytes:
    return to_json({"kind": event.kind, **_plain(event, mask)}) + b"\n"


def _plain(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return strict_number(value)
    if isinstance(value, dict):
        return {mask(key): _plain(item, mask) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, mask) for item in value]
    return {name: _plain(item, mask) for name, item in vars(value).items() if item is not None}


def decode(row: dict[str, Any]) -> Event | None:
    """Return None for an unknown kind of event, and raise TypeError or KeyError for a damaged one."""
    kind = KINDS.get(row["kind"])
    if kind is None:
        return None
    if not 0 <= row["time"] < 2**63:
        raise TypeError("not a time")
    event: Event = _check(kind)(row)
    return event


def _build_check(annotation: Any) -> Check:
    """Build the function that turns parsed JSON into a value of this type."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return lambda value: value
    if dataclasses.is_dataclass(annotation):
        return _check_record(annotation)
    if origin is types.UnionType:
        return _check_union([_check(argument) for argument in arguments])
    if origin is tuple:
        item = _check(arguments[0])
        return lambda value: tuple(map(item, _expect(value, list)))
    if origin is dict:
        item = _check(arguments[1])
        return lambda value: {key: item(each) for key, each in _expect(value, dict).items()}
    if annotation is float:
        return lambda value: float(_expect(value, (int, float)))
    return lambda value: _expect(value, annotation)


_check: Callable[[Any], Check] = cache(_build_check)


def _check_record(record: Any) -> Check:
    # The writer leaves out None, so that is what a missing optional field means.
    fields = {field.name: _check(field.type) for field in dataclasses.fields(record)}
    return lambda row: record(
        **{name: fields[name](value) for name, value in _expect(row, dict).items() if name in fields}
    )


def _check_union(choices: list[Check]) -> Check:
    def check(value: Any) -> Any:
        for choice in choices[:-1]:
            try:
                return choice(value)
            except TypeError:
                continue
        return choices[-1](value)

    return check


def _expect(value: Any, kind: type | tuple[type, ...]) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind}, found {type(value).__name__}")
    return value
