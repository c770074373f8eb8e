"""What the supervisor needs of the renderer, which it may not import."""

from collections.abc import Iterator
from typing import Protocol

from runner.journal.folder import RunFolder


class Renderer(Protocol):
    """`render.reporter.Reporter` says what each does."""

    def follow(self, folder: RunFolder) -> Iterator[float]: ...

    def follow_sub_report(self, folder: RunFolder) -> Iterator[float]: ...

    def write(self, folder: RunFolder) -> None: ...

    def finish(self, folder: RunFolder) -> None: ...
