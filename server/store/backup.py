"""A copy of an SQLite store as it stood at one moment, taken while the server goes on."""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, NullPool, Row, create_engine

from cat.errors import InputError, Problem
from server.store import sqlite


def back_up(database: Path, copy: Path) -> None:
    """Write one file that only its owner can read. It appears whole and checked, or not at all."""
    try:
        _check_destination(database, copy)
        # The draft is not hidden, so that one which a power cut leaves behind is seen.
        with tempfile.TemporaryDirectory(prefix="unfinished-backup-", dir=copy.parent) as folder:
            write_snapshot(database, draft := Path(folder, "draft"))
            move_durably(draft, copy)
    except (OSError, sqlite3.Error) as error:
        message = f"No backup was made: {getattr(error, 'strerror', error)}."
        remedy = "Choose a folder that exists and has room, and check the database's own disk."
        raise InputError(Problem(message, remedy, code="database_error"), str(copy)) from None


def write_snapshot(database: Path, copy: Path) -> None:
    """Copy the rows to a new file, and check it. This keeps no writer waiting."""
    copy.touch(mode=0o600, exist_ok=False)
    with closing(sqlite.connect(database)) as source:
        sqlite.execute_interruptibly(source, "VACUUM INTO ?", [str(copy.absolute())])
    with closing(sqlite.connect(copy)) as written:
        ((verdict,),) = sqlite.execute_interruptibly(written, "PRAGMA quick_check(1)")
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict)


def move_durably(source: Path, target: Path) -> None:
    """Rename a file, so that after a power cut `target` is either as it was or whole."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)
    if sys.platform != "win32":
        with suppress(OSError):  # Some network file systems cannot sync a folder.
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _check_destination(database: Path, copy: Path) -> None:
    # SQLite would take a file with such a name for its log, whether or not one is there now.
    if copy.name.lower().startswith(f"{database.name}-") and copy.parent.samefile(database.parent):
        message = "The database needs this name."
        raise InputError(Problem(message, "Choose another.", code="would_overwrite"), str(copy))
    if os.path.lexists(copy):
        message = "A backup replaces no file."
        raise InputError(Problem(message, "Choose a new name.", code="would_overwrite"), str(copy))


def read_snapshot(file: Path, query: Executable) -> Sequence[Row[Any]]:
    """Query a copy that nothing writes to, without changing it or making a file beside it."""
    uri = f"{file.resolve().as_uri()}?immutable=1"
    connect = partial(sqlite3.connect, uri, uri=True)
    with create_engine("sqlite://", creator=connect, poolclass=NullPool).connect() as connection:
        return connection.execute(query).all()
