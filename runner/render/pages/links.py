"""Where a page finds its pictures and files."""

from urllib.parse import quote

from runner.journal.folder import RunFolder
from runner.model.listing.relatives import child_status


class Links:
    """For a page inside its run's folder. A page that stands alone overrides these.

    A file that isn't there has no link, so that a page never points at nothing.
    """

    standalone = False

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def image(self, path: str) -> str | None:
        return self.file(path)

    def frame(self, path: str) -> str | None:
        """For the player, which has too many frames to look for each."""
        return quote(path)

    def file(self, path: str | None) -> str | None:
        found = self.folder.inside(path) if path else None
        return quote(path) if path and found and found.is_file() else None

    def sibling(self, run_id: str, page: str) -> str | None:
        return f"../{quote(run_id, safe='')}/{page}" if run_id.strip(".") else None

    def status(self, run_id: str) -> str | None:
        """That of a sub-report, if it is still beside this run."""
        return child_status(self.folder, run_id)

    def index(self, page: str) -> str | None:
        return f"../{page}"
