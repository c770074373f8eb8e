"""The empty folder that a project is restored into. Stored paths are data, and none of them leads out of it."""

import os
from pathlib import Path

from runner.basics.errors import RunnerError


class Destination:
    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
            is_empty = not os.listdir(path)
        except OSError as error:
            reason = "it is a file" if os.path.isfile(path) else error.strerror
            raise RunnerError(f"can't restore into {path}: {reason}") from error
        if not is_empty:
            raise RunnerError(f"{path} is not empty: name a new folder, so that nothing is overwritten")
        self.root = path.resolve()

    @staticmethod
    def takes(name: str) -> bool:
        """Not a path in `.git` either, where a file could make git run a program."""
        parts = name.lower().split("/")
        return "\0" not in name and parts[0] != "~" and not {"", ".", "..", ".git"}.intersection(parts)

    def read(self, name: str) -> bytes | None:
        path = self.root / name
        is_ours = self.takes(name) and self._holds(path) and os.path.isfile(path)
        return path.read_bytes() if is_ours else None

    def write(self, name: str, content: bytes, *, executable: bool = False) -> None:
        path = self.place(name)
        executable = executable or (path.is_file() and not path.is_symlink() and os.access(path, os.X_OK))
        path.unlink(missing_ok=True)
        with open(
            os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666), "wb"
        ) as file:
            file.write(content)

    def place(self, name: str) -> Path:
        """Make the folders above a new file. A link that leads out gives way to a real folder."""
        if not self.takes(name):
            raise ValueError(f"{name} is outside the project")
        *folders, last = name.split("/")
        path = self.root
        for folder in folders:
            path /= folder
            if path.is_symlink() and not (self._holds(path) and path.is_dir()):
                path.unlink()
            path.mkdir(exist_ok=True)
        return path / last

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)
