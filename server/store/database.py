"""Connections to the database. Everything that is particular to SQLite is in this file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, Row, create_engine, event
from sqlalchemy.exc import DatabaseError

from cat.errors import InputError, Problem
from server.store.writer import Writer

LOCK_WAIT_SECONDS = 15
KEPT_CONNECTIONS = 32


class Database:
    """Reads run on the caller's thread. Every change goes through `write`: see `Writer.write`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver begins no transaction of its own, so a read takes no lock.
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            pool_size=KEPT_CONNECTIONS,
            max_overflow=-1,
            # The connection used last has the warmest cache.
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _make_durable)
        self.writer = Writer(self._transaction)
        self.write = self.writer.write

    def rows(self, query: Executable, **values: Any) -> Sequence[Row[Any]]:
        with self._engine.connect() as connection:
            return connection.execute(query, values).all()

    def row(self, query: Executable, **values: Any) -> Row[Any] | None:
        with self._engine.connect() as connection:
            return connection.execute(query, values).first()

    def migrate(self) -> None:
        """Bring the tables up to date, in one transaction."""
        from alembic import command, util
        from alembic.config import Config

        def upgrade(connection: Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "server.store:migrations")
            command.upgrade(config, "head")

        try:
            self.write(upgrade)
        except DatabaseError as error:
            message = f"The database cannot be opened: {error.orig}."
            remedy = "Check the file and its disk, or restore a backup."
            raise InputError(Problem(message, remedy), str(self._path)) from None
        except util.CommandError:
            problem = Problem("A newer raschcat wrote this database.", "Upgrade raschcat.")
            raise InputError(problem, str(self._path)) from None

    def close(self) -> None:
        self.writer.close()
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            # Taking the write lock first makes other processes wait their turn instead of failing.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}").close()
