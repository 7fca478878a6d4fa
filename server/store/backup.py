"""A copy of an SQLite store as it stood at one moment, taken while the server goes on."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cat.errors import InputError, Problem


def back_up(database: Path, copy: Path) -> None:
    """Write one file that only its owner can read. It appears whole and checked, or not at all."""
    try:
        _check_destination(database, copy)
        with tempfile.TemporaryDirectory(prefix=".raschcat-", dir=copy.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(mode=0o600)
            # This reads one snapshot, which keeps no writer waiting, and leaves out deleted rows.
            with closing(sqlite3.connect(database)) as source:
                source.execute("VACUUM INTO ?", [str(draft.absolute())])
            with closing(sqlite3.connect(draft)) as written:
                (verdict,) = written.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.rename(copy)
    except (OSError, sqlite3.Error) as error:
        message = f"No backup was made: {getattr(error, 'strerror', error)}."
        remedy = "Choose a folder that exists and has room, and check the database's own disk."
        raise InputError(Problem(message, remedy), str(copy)) from None


def _check_destination(database: Path, copy: Path) -> None:
    # SQLite would take a file with such a name for its log, whether or not one is there now.
    if copy.name.lower().startswith(f"{database.name}-") and copy.parent.samefile(database.parent):
        raise InputError(Problem("The database needs this name.", "Choose another."), str(copy))
    if os.path.lexists(copy):
        raise InputError(Problem("A backup replaces no file.", "Choose a new name."), str(copy))
