"""Renders a run while it goes on and at its end. The renderer is imported late, beside the running script."""

import threading
from collections.abc import Iterator

from runner.basics.stderr import say
from runner.journal.folder import RunFolder

# A short script is over before a live report would be of use, and would only wait for it.
_FIRST_REPORT_SECONDS = 1.0


class Reporter:
    """With `opens`, a browser gets the first page of the run that it follows."""

    def __init__(self, *, opens: bool = False) -> None:
        self._opens = opens
        self._followed: RunFolder | None = None

    def follow(self, folder: RunFolder) -> Iterator[float]:
        """Yield the seconds to pause for before each update."""
        self._followed = folder
        from runner.render.live import LiveReport

        live = LiveReport(folder)
        pause = 0.0 if self._opens else _FIRST_REPORT_SECONDS
        while True:
            yield pause
            pause = live.update()
            self._open(folder)

    def finish(self, folder: RunFolder) -> None:
        from runner.render.publish import announcement, publish

        say(announcement(publish(folder)))
        self._open(folder)

    def _open(self, folder: RunFolder) -> None:
        if self._opens and folder == self._followed:
            self._opens = False
            import webbrowser

            threading.Thread(target=webbrowser.open, args=[folder.html.as_uri()]).start()
