"""What is particular to PostgreSQL."""

import re
import selectors
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, InvalidatePoolError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from cat.errors import InputError, Problem
from server.store import json_columns

VARIABLE = "RASCHCAT_DATABASE_URL"
REMEDY = "Check the URL, that PostgreSQL is running, and that this user owns the database."
TLS_REMEDY = "Give the file of its certificate authority in the URL, as sslrootcert=PATH."
# With the writer's one, eleven processes fit in PostgreSQL's default of 100 connections.
READING_CONNECTIONS = 7
SECONDS_FOR_A_CONNECTION = 5
# A busy writer is spared the round trip: no database restarts in so short a time.
PING_AFTER_IDLE_SECONDS = 0.02

_DRIVER = "postgresql+psycopg"
_MIGRATION_LOCK = int.from_bytes(b"raschcat")
_CONFLICTS = {"40001", "40P01"}  # A serialization failure, and a deadlock.
_READ_ONLY = "25006"

# Each end notices in about ten seconds that the other's machine has gone, which frees its locks.
_CLIENT_DEFAULTS = {
    "application_name": "raschcat",
    "connect_timeout": str(SECONDS_FOR_A_CONNECTION),
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_SETTINGS = """
    SET {scope} tcp_keepalives_idle = 4;
    SET {scope} tcp_keepalives_interval = 2;
    SET {scope} tcp_keepalives_count = 3;
    SET {scope} lock_timeout = '15s';
    SET {scope} statement_timeout = '60s';
    SET {scope} idle_in_transaction_session_timeout = '60s';
    SET {scope} extra_float_digits = 3;
    SELECT set_config('synchronous_commit', 'on', {is_local})
        WHERE current_setting('synchronous_commit') = 'off'
"""
_SET_SESSION = _SETTINGS.format(scope="SESSION", is_local="false")
# Behind a pooler each transaction may get another backend, so each brings its own settings.
_BEGIN_POOLED = "BEGIN ISOLATION LEVEL READ COMMITTED;" + _SETTINGS.format(
    scope="LOCAL", is_local="true"
)
# For one socket, epoll costs three more system calls. Windows has only select.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_SEVERAL_HOSTS = re.compile(r"([^/]*//(?:[^@]*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")
_HOST_AND_PORT = re.compile(r"(?:\[([^\]]+)\]|([^:\[\]]+))(?::(\d+))?")


def parse_url(text: str, source: str = VARIABLE) -> URL:
    """The URL as the driver needs it. No error quotes it, since it may hold a password."""
    with suppress(ArgumentError, ValueError):
        url = _with_hosts_in_query(text)
        # After a second @, the driver would take part of the password for a host, and name it.
        if url.drivername in ("postgres", "postgresql", _DRIVER) and text.count("@") <= 1:
            query = _CLIENT_DEFAULTS | dict(url.query) | {"client_encoding": "utf8"}
            url = url.set(drivername=_DRIVER, query=query)
            url.get_dialect()().create_connect_args(url)  # Checks the lists of hosts and ports.
            return url
    remedy = "Give postgresql://USER:PASSWORD@HOST/DATABASE, and write any other @ as %40."
    raise InputError(Problem("This is not a PostgreSQL URL.", remedy, source, code="invalid_value"))


def _with_hosts_in_query(text: str) -> URL:
    """libpq takes `h1:5432,h2:5432` in the place of one host. SQLAlchemy takes it in the query."""
    if not (parts := _SEVERAL_HOSTS.fullmatch(text)):
        return make_url(text)
    hosts, ports = [], []
    for address in parts[2].split(","):
        if not (found := _HOST_AND_PORT.fullmatch(address)):
            raise ValueError
        hosts.append(found[1] or found[2])
        ports.append(found[3] or "5432")
    url = make_url(parts[1] + (parts[3] or ""))
    addresses = {"host": ",".join(hosts), "port": ",".join(ports)}
    # Without this, the first host that answers is used, even if it is a standby.
    return url.set(query={"target_session_attrs": "read-write", **url.query, **addresses})


def describe(url: URL) -> str:
    """The database's name and host, with no password."""
    host, port = url.host or url.query.get("host"), url.port or url.query.get("port")
    return f'"{url.database or url.username}" on {host or "this machine"}' + (
        f", port {port}" if port else ""
    )


def engines(url: URL) -> tuple[Engine, Engine]:
    """An engine to read with, and one to write with, so that readers never keep a write waiting."""
    engine = partial(
        create_engine,
        url,
        max_overflow=0,
        pool_timeout=SECONDS_FOR_A_CONNECTION,
        pool_use_lifo=True,
        hide_parameters=True,
        **json_columns.ENGINE_OPTIONS,
    )
    reading = engine(pool_size=READING_CONNECTIONS, isolation_level="AUTOCOMMIT")
    writing = engine(pool_size=1, isolation_level="READ COMMITTED")
    for each in (reading, writing):
        # This comes before SQLAlchemy's own first queries, which would wait without a deadline.
        event.listen(each, "connect", _set_up, insert=True)
        event.listen(each, "checkout", partial(_check_out, ping=each is writing))
        event.listen(each, "handle_error", _as_outage)
    return reading, writing


def lock_table(connection: Connection, table: Table) -> None:
    """Keep other writers from a table until the transaction ends, as SQLite always does."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"LOCK TABLE {table.name} IN EXCLUSIVE MODE")


def vacuum(engine: Engine, tables: Sequence[str]) -> None:
    """Free the space of deleted rows for reuse, without keeping any writer waiting."""
    with engine.connect() as connection:
        connection.connection.rollback()  # VACUUM cannot run in the transaction of a pooler.
        connection.exec_driver_sql(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {', '.join(tables)}")


def lock_publishing(connection: Connection) -> None:
    """Let one transaction at a time publish a test. A table's lock would hold up examinees."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK + 1})")


def plan_afresh(connection: Connection) -> None:
    """For a transaction among many that fill a table, where a plan made early would scan it all."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL plan_cache_mode = force_custom_plan")


def begin_maintenance(connection: Connection) -> None:
    """Lift the timeouts for this transaction, whose work grows with the store."""
    if connection.dialect.name == "postgresql":
        for name in ("lock", "statement", "idle_in_transaction_session"):
            connection.exec_driver_sql(f"SET LOCAL {name}_timeout = 0")


def begin_migration(connection: Connection) -> None:
    """Wait for any other process's migration, however long it takes."""
    if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
        remedy = "Make one with `createdb --encoding UTF8 --template template0`."
        message = "The database cannot hold every name."
        raise InputError(Problem(message, remedy, code="database_error"), VARIABLE)
    begin_maintenance(connection)
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")


def is_conflict(error: Exception) -> bool:
    """Whether a transaction was undone for another's sake, and would succeed if it ran again."""
    return isinstance(error, OperationalError) and _state(error.orig) in _CONFLICTS


def _state(error: BaseException | None) -> str | None:
    return getattr(error, "sqlstate", None)


def _set_up(connection: Any, record: ConnectionPoolEntry) -> None:
    """A pooler, such as PgBouncer, gives itself away by reporting a process id of its own."""
    backend = _execute_promptly(connection, "SELECT pg_backend_pid()").get_value(0, 0)
    record.info["pooled"] = int(backend) != connection.info.backend_pid
    if record.info["pooled"]:
        connection.prepare_threshold = None  # A prepared statement stays on one backend.
    else:
        _execute_promptly(connection, _SET_SESSION)


def _check_out(connection: Any, record: ConnectionPoolEntry, _proxy: object, ping: bool) -> None:
    """Begin a pooled connection's transaction, and replace a connection that died while idle."""
    pooled, last_used, now = record.info["pooled"], record.info.get("last_used"), time.monotonic()
    record.info["last_used"] = now
    if pooled or (ping and last_used and now - last_used > PING_AFTER_IDLE_SECONDS):
        try:
            _execute_promptly(connection, _BEGIN_POOLED if pooled else ";")
        except connection.OperationalError as error:
            if last_used and not isinstance(error.__cause__, TimeoutError):
                raise InvalidatePoolError from error
            raise


def _execute_promptly(connection: Any, sql: str) -> Any:
    """Run trivial SQL, and return its last result.

    A pooler with no backend to offer keeps a client waiting for minutes, where no timeout of
    PostgreSQL's can apply. psycopg has no deadline for a query, so this calls libpq.
    """
    from psycopg import OperationalError as DriverError
    from psycopg.pq import ExecStatus

    libpq, last = connection.pgconn, None
    try:
        libpq.send_query(sql.encode())
        libpq.flush()
        with _Selector() as selector:
            selector.register(libpq.socket, selectors.EVENT_READ)
            while True:
                while libpq.is_busy():
                    if not selector.select(SECONDS_FOR_A_CONNECTION):
                        message = f"no reply within {SECONDS_FOR_A_CONNECTION} seconds"
                        raise DriverError(message) from TimeoutError()
                    libpq.consume_input()
                if (result := libpq.get_result()) is None:
                    return last
                if result.status == ExecStatus.FATAL_ERROR:
                    raise DriverError(result.error_message.decode(errors="replace"))
                last = result
    except BaseException:
        connection.close()
        raise


def _as_outage(context: ExceptionContext) -> OperationalError | None:
    """Give every lost connection one type. After a failover, one to the old primary is lost too."""
    if _state(context.original_exception) == _READ_ONLY:
        context.is_disconnect = True
    if context.is_disconnect and not isinstance(context.original_exception, KeyboardInterrupt):
        return OperationalError(None, None, context.original_exception, connection_invalidated=True)
    return None
