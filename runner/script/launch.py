"""What the supervisor hands to the script's process."""

import marshal
from dataclasses import dataclass, field
from types import CodeType


@dataclass(frozen=True, kw_only=True)
class Launch:
    """`code` is None where the script doesn't compile: its own process then meets the error, as Python would.

    `parents` maps each automatic block to the one around it. `explicit` maps those that are a
    `with runner.block` to their first and last line. `warnings` are the compiler's: category, text and line.
    """

    file: str
    module: str | None
    code: CodeType | None
    parents: dict[str, str | None]
    explicit: dict[str, tuple[int, int]]
    warnings: tuple[tuple[str, str, int], ...] = ()
    automatic: bool = True
    secrets: tuple[str, ...] = ()
    replaced: dict[str, object] = field(default_factory=dict)

    def dumps(self) -> bytes:
        return marshal.dumps(vars(self))

    @classmethod
    def loads(cls, data: bytes) -> "Launch":
        return cls(**marshal.loads(data))
