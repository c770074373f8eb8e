"""Collects a run's parameters from their several origins."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from runner.journal.events.run import Params

# Where two origins use one name, the earlier of these has it.
_ORIGINS = ("sweep", "params", "hydra", "argparse", "tensorboard", "constants")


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
        self._defaults: dict[str, Any] = {}

    def on_params(self, event: Params) -> None:
        self._values.setdefault(event.origin, {}).update(event.values)
        self._defaults.update(flatten(event.defaults))

    def params(self) -> dict[str, Any]:
        return {name: value for name, (_, value) in self._chosen().items()}

    def parameters(self) -> tuple[Parameter, ...]:
        """Those that differ from their defaults come first."""
        rows = (
            Parameter(name, value, origin, self._defaults.get(name, value) != value, self._defaults.get(name))
            for top, (origin, nested) in self._chosen().items()
            for name, value in flatten({top: nested})
        )
        return tuple(sorted(rows, key=lambda row: not row.differs))

    def _chosen(self) -> dict[str, tuple[str, Any]]:
        chosen: dict[str, tuple[str, Any]] = {}
        for origin, values in self._values.items():
            for name, value in values.items():
                chosen.setdefault(name, (origin, value))
        return chosen
