"""Connections to the database: an SQLite file, or PostgreSQL at a URL."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, Executable, QueuePool, Row, func, inspect, select
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as NoFreeConnection

from cat.errors import InputError, Problem
from server.store import postgres, sqlite
from server.store.writer import Writer

# Reads made while this is set take turns, which leaves connections free for examinees.
low_priority = ContextVar("low_priority", default=False)
MAX_LOW_PRIORITY_READS = 4
MAX_TURN_WAIT_SECONDS = 30


class Database:
    """Reads run on the caller's thread. Every change goes through `write`: see `Writer.write`."""

    def __init__(self, location: Path | URL, source: str = "") -> None:
        """`source` is what errors call it, if not its path or the variable that holds its URL."""
        self.location = location
        if isinstance(location, Path):
            self._source, self._remedy = source or str(location), sqlite.REMEDY
            self._reading, self._writing = sqlite.engines(location)
        else:
            self._source, self._remedy = source or postgres.VARIABLE, postgres.REMEDY
            self._reading, self._writing = postgres.engines(location)
        self._closed = False
        self._turns = threading.Semaphore(MAX_LOW_PRIORITY_READS)
        self.writer = Writer(self._writing.begin)
        self.write = self.writer.write

    def rows(self, query: Executable, **values: Any) -> Sequence[Row[Any]]:
        try:
            return self._read(query, values)
        except OperationalError as error:
            # A kept connection dies when the database restarts, and the pool has now dropped all.
            if not error.connection_invalidated:
                raise
            return self._read(query, values)

    def row(self, query: Executable, **values: Any) -> Row[Any] | None:
        """The result of a query that gives one row at most."""
        rows = self.rows(query, **values)
        return rows[0] if rows else None

    def migrate(self) -> None:
        """Bring the tables up to date in one transaction, while other processes wait their turn."""
        from alembic import command, util
        from alembic.config import Config

        def upgrade(connection: Connection) -> None:
            if isinstance(self.location, URL):
                postgres.begin_migration(connection)
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "server.store:migrations")
            command.upgrade(config, "head")

        try:
            with sqlite.turn(self.location) if isinstance(self.location, Path) else nullcontext():
                self.write(upgrade)
        except (DBAPIError, OSError) as error:
            raise self.failure("opened", error) from None
        except util.CommandError:
            problem = Problem(
                "A newer raschcat wrote this database.", "Upgrade raschcat.", code="database_error"
            )
            raise InputError(problem, self._source) from None

    def open_connections(self) -> None:
        """Fill the pool now, in case no file can be opened later."""
        with ExitStack() as held:
            for _ in range(cast(QueuePool, self._reading.pool).size()):
                held.enter_context(self._reading.connect())

    def vacuum_tables(self, tables: Sequence[str]) -> None:
        """On PostgreSQL, free the space of these tables' deleted rows."""
        postgres.vacuum(self._reading, tables)

    def has_table(self, name: str) -> bool:
        with self._reading.connect() as connection:
            return inspect(connection).has_table(name)

    def is_same_database(self, other: "Database") -> bool:
        """Whether both reach one PostgreSQL database, however their URLs differ."""
        if isinstance(self.location, Path) or isinstance(other.location, Path):
            return False
        key = secrets.randbits(63)  # An advisory lock holds within one database.
        with self.transaction() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(key)))
            return not other.rows(select(func.pg_try_advisory_xact_lock(key)))[0][0]

    def transaction(self) -> AbstractContextManager[Connection]:
        """A transaction on the caller's thread, where Ctrl+C rolls it back. Not for a server."""
        return self._writing.begin()

    def failure(self, action: str, error: DBAPIError | OSError) -> InputError:
        """What to tell an operator. The driver's words name the host and user, not the password."""
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        remedy = postgres.TLS_REMEDY if "root certificate file" in cause else self._remedy
        return InputError(
            Problem(f"The database cannot be {action}: {cause}.", remedy, code="database_error"),
            self._source,
        )

    def close(self) -> None:
        self._closed = True
        self.writer.close()
        self._reading.pool.dispose()
        self._writing.pool.dispose()

    def _read(self, query: Executable, values: dict[str, Any]) -> Sequence[Row[Any]]:
        if (takes_turn := low_priority.get()) and not self._turns.acquire(
            True, MAX_TURN_WAIT_SECONDS
        ):
            raise NoFreeConnection("Other reads have taken every turn.")
        try:
            with self._reading.connect() as connection:
                return connection.execute(query, values).all()
        finally:
            if takes_turn:
                self._turns.release()
            # A pool closes only the connections that are in it, and this one was not.
            if self._closed:
                self._reading.pool.dispose()
