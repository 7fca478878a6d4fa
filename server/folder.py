"""The data folder: the database, and what a local client needs to find the server."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from cat.errors import InputError, Problem


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> Self:
        """The given folder, or else the user's own."""
        return cls((path or platformdirs.user_data_path("raschcat")).absolute())

    @property
    def database(self) -> Path:
        return self.path / "raschcat.sqlite3"

    @property
    def admin_key(self) -> Path:
        """Holds the first admin key, if the server had to make one."""
        return self.path / "admin.key"

    @property
    def address(self) -> Path:
        """Holds the server's URL on this machine while it runs."""
        return self.path / "server.url"

    def create(self) -> None:
        """Make the folder and an empty database, for their owner alone, if they are not there."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database.touch(mode=0o600)
        except OSError as error:
            message = f"This cannot be the data folder: {error.strerror}."
            remedy = "Give --data a folder that you can write to."
            raise InputError(Problem(message, remedy), str(self.path)) from None


def read_line(path: Path) -> str | None:
    """What a one-line file holds, or None if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def write_line(path: Path, line: str) -> None:
    """Replace a one-line file, whole and durably, with one that only its owner can read."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        print(line, file=file, flush=True)
        os.fsync(file.fileno())
    Path(file.name).replace(path)
