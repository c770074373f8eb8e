"""Collects a run's parameters from their several origins."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from runner.journal.events.run import Params
from runner.model.as_typed import as_typed

# Where two origins use one name, the earlier of these has it.
_ORIGINS = ("sweep", "params", "hydra", "argparse", "tensorboard", "constants")
# An event of one of these has all of its values, so a name that the script deleted is gone.
_WATCHED = ("hydra", "argparse", "constants")


@dataclass(frozen=True)
class Parameter:
    """A nested one has a dotted name. `default` means something only where it `differs` from that."""

    name: str
    value: Any
    origin: str
    differs: bool = False
    default: Any = None


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


class ParameterCollector:
    def __init__(self) -> None:
        self._values: dict[str, dict[str, Any]] = {origin: {} for origin in _ORIGINS}
        self._defaults: dict[str, dict[str, Any]] = {origin: {} for origin in _ORIGINS}
        self._texts: dict[tuple[str, str], str] = {}

    def on_params(self, event: Params) -> None:
        if event.origin in _WATCHED:
            self._values[event.origin], self._defaults[event.origin] = {}, {}
        self._values.setdefault(event.origin, {}).update(event.values)
        self._defaults.setdefault(event.origin, {}).update(flatten(event.defaults))
        self._texts.update({(event.origin, name): text for name, text in event.texts.items()})

    def params(self) -> dict[str, Any]:
        return {name: value for name, (_, value) in self._chosen().items()}

    def parameters(self) -> tuple[Parameter, ...]:
        """Those that differ from their defaults come first."""
        rows = (
            self._parameter(name, value, origin)
            for top, (origin, nested) in self._chosen().items()
            for name, value in flatten({top: nested})
        )
        return tuple(sorted(rows, key=lambda row: not row.differs))

    def _parameter(self, name: str, value: Any, origin: str) -> Parameter:
        """One that was given to `runner.params` or by a sweep has the default of its namesake."""
        searched = [self._defaults[origin]] if origin in _WATCHED else self._defaults.values()
        shown = as_typed(value, self._texts.get((origin, name)))
        for defaults in searched:
            if name in defaults:
                return Parameter(name, shown, origin, defaults[name] != value, defaults[name])
        return Parameter(name, shown, origin)

    def _chosen(self) -> dict[str, tuple[str, Any]]:
        chosen: dict[str, tuple[str, Any]] = {}
        for origin, values in self._values.items():
            for name, value in values.items():
                chosen.setdefault(name, (origin, value))
        return chosen
