"""What is particular to SQLite."""

import re
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from cat.errors import InputError, Problem
from server.store import json_columns

MIN_VERSION = (3, 35)  # The first with RETURNING.
LOCK_WAIT_SECONDS = 15
# One for each thread that can read at once.
KEPT_CONNECTIONS = 24
REMEDY = "Check the file and its disk, or run `raschcat restore` with a backup."

_CHECKPOINT_WAIT_SECONDS = 0.05
_CHECKPOINT_TRIES = 10


def check_version() -> None:
    if sqlite3.sqlite_version_info < MIN_VERSION:
        needed = ".".join(map(str, MIN_VERSION))
        message = f"This Python has SQLite {sqlite3.sqlite_version}, and {needed} is needed."
        remedy = "Install a Python with a newer SQLite, or use PostgreSQL (RASCHCAT_DATABASE_URL)."
        raise InputError(Problem(message, remedy, code="missing_dependency"))


def engines(path: Path) -> tuple[Engine, Engine]:
    """An engine to read with, and one to write with."""
    check_version()
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # The driver begins no transaction of its own, so a read takes no lock.
        connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
        pool_size=KEPT_CONNECTIONS,
        max_overflow=-1,
        # The connection used last has the warmest cache.
        pool_use_lifo=True,
        hide_parameters=True,
        **json_columns.ENGINE_OPTIONS,
    )
    event.listen(engine, "connect", _make_durable)
    event.listen(engine, "handle_error", _keep_if_interrupted)
    writing = engine.execution_options()
    event.listen(writing, "begin", _lock)
    return engine, writing


def turn(path: Path) -> FileLock:
    """A turn to migrate. SQLite itself makes no one wait while a new file gets its log."""
    return FileLock(f"{path}-migration", mode=0o600)


def connect(path: Path, timeout: float = LOCK_WAIT_SECONDS) -> sqlite3.Connection:
    """A plain connection to a file that exists, with none of the server's settings."""
    check_version()
    # SQLite refuses a URI with a host, so the host of a Windows share must go in its path.
    uri = re.sub("^file://(?!/)", "file:////", path.absolute().as_uri()) + "?mode=rw"
    return sqlite3.connect(
        uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
    )


def execute_interruptibly(
    connection: sqlite3.Connection, sql: str, parameters: Sequence[str] = ()
) -> list[tuple[object, ...]]:
    """Run a long statement so that Ctrl+C stops it. Python handles no signal inside SQLite."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(lambda: connection.execute(sql, parameters).fetchall()).result()
        except KeyboardInterrupt:
            connection.interrupt()
            raise


def is_open_elsewhere(path: Path) -> bool:
    """Whether any connection has the file open. If none has, the WAL is merged into the file."""
    try:
        with closing(connect(path, timeout=0)) as connection:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def vacuum(path: Path, in_memory: bool) -> None:
    """Rebuild the file from its rows. No one can write meanwhile.

    `secure_delete` zeroes a deleted row where it stands. But SQLite moves rows as pages split and
    merge, and the copies that this leaves in a page's unused space go only in a rebuild.
    """
    with closing(connect(path)) as connection:
        _make_durable(connection, None)
        connection.execute(f"PRAGMA temp_store={'MEMORY' if in_memory else 'FILE'}")
        execute_interruptibly(connection, "VACUUM")


def truncate_wal(path: Path) -> bool:
    """Empty the WAL, which holds old pages, and return whether that succeeded.

    No one can write while a checkpoint waits for a reader, so it waits briefly, a few times.
    """
    with closing(connect(path, _CHECKPOINT_WAIT_SECONDS)) as connection:
        _make_durable(connection, None)
        for _ in range(_CHECKPOINT_TRIES):
            # The first does most of the copying, and holds up no writer.
            _, frames, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if 0 <= frames == copied:
                busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return True
            time.sleep(_CHECKPOINT_WAIT_SECONDS)
    return False


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in (
        "journal_mode=WAL",
        "synchronous=FULL",
        "fullfsync=ON",
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}").close()


def _keep_if_interrupted(context: ExceptionContext) -> None:
    """Ctrl+C never lands inside SQLite. Closing the connection under a cursor logs a traceback."""
    if isinstance(context.original_exception, KeyboardInterrupt):
        context.is_disconnect = False


def _lock(connection: Connection) -> None:
    """Taking the write lock first makes other processes wait their turn instead of failing."""
    connection.exec_driver_sql("BEGIN IMMEDIATE")
