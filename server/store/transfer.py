"""Copying a whole store from SQLite to PostgreSQL, and checking the copy."""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, Table, Text, cast, func, inspect, select, type_coerce

from cat.errors import InputError, Problem
from server.store.postgres import begin_migration, lock_table
from server.store.tables import metadata

ROWS_PER_FETCH = 200

Progress = Callable[[int, int], None]


class Checksum(NamedTuple):
    """Of a table's rows in any order, since the two databases sort text differently."""

    rows: int
    digest: int


def transfer(source: Connection, target: Connection, progress: Progress) -> dict[str, int]:
    """Fill an empty target in its caller's transaction, and count the rows by table.

    A target that already equals the source is left as it is. Both have today's tables.
    """
    tables = metadata.sorted_tables
    _check_known(source)
    begin_migration(target)
    for table in tables:
        lock_table(target, table)
    was_empty = not any(target.scalar(select(1).select_from(table).limit(1)) for table in tables)
    counts = {
        table.name: source.execute(select(func.count()).select_from(table)).scalar_one()
        for table in tables
    }
    total, done = 2 * sum(counts.values()), 0
    for table in tables:
        if was_empty:
            _copy(source, target, table)
            _continue_sequence(source, target, table)
        progress(done := done + counts[table.name], total)
        if checksum(source, table) != checksum(target, table):
            raise InputError(_unequal(table, was_empty))
        progress(done := done + counts[table.name], total)
    if was_empty:
        target.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")
    return counts


def checksum(connection: Connection, table: Table) -> Checksum:
    rows = digest = 0
    for row in _rows(connection, table):
        rows += 1
        digest += int.from_bytes(hashlib.sha256(ascii(row).encode()).digest())
    return Checksum(rows, digest)


def _rows(connection: Connection, table: Table) -> Iterator[list[Any]]:
    """JSON comes as its text, which keeps its order of keys, and tells its null from SQL's."""
    as_text: Any = cast if connection.dialect.name == "postgresql" else type_coerce
    places = [place for place, column in enumerate(table.c) if isinstance(column.type, JSON)]
    query = select(*(as_text(c, Text) if isinstance(c.type, JSON) else c for c in table.c))
    query = query.order_by(*table.primary_key).execution_options(yield_per=ROWS_PER_FETCH)
    with connection.execute(query) as result:
        for row in map(list, result):
            for place in places:
                # SQLite stores a JSON number as a number.
                if isinstance(row[place], int | float):
                    row[place] = json.dumps(row[place])
            yield row


def _copy(source: Connection, target: Connection, table: Table) -> None:
    from psycopg import Error, OperationalError, sql

    columns = sql.SQL(", ").join(map(sql.Identifier, table.c.keys()))
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table.name), columns)
    driver: Any = target.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in _rows(source, table):
                copy.write_row(row)
    except Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        remedy = "Run this again." if isinstance(error, OperationalError) else "Go on with SQLite."
        message = f"PostgreSQL did not take the table {table.name}: {cause}. Nothing was moved."
        raise InputError(Problem(message, remedy, code="database_error")) from None


def _continue_sequence(source: Connection, target: Connection, table: Table) -> None:
    """With AUTOINCREMENT, SQLite remembers the numbers of deleted rows, which must stay unused."""
    if (column := table.autoincrement_column) is None:
        return
    remembered = "SELECT seq FROM sqlite_sequence WHERE name = ?"
    last = source.exec_driver_sql(remembered, (table.name,)).scalar()
    if last := last or source.scalar(select(func.max(column))):
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        target.execute(select(func.setval(sequence, last)))


def _check_known(source: Connection) -> None:
    known = {*metadata.tables, "alembic_version"}
    if unknown := sorted(set(inspect(source).get_table_names()) - known):
        message = (
            f"These tables are not raschcat's, and would be left behind: {', '.join(unknown)}."
        )
        remedy = "Save them elsewhere, drop them, and run this again."
        raise InputError(Problem(message, remedy, code="database_error"))


def _unequal(table: Table, was_empty: bool) -> Problem:
    if was_empty:
        message = f"The copy of the table {table.name} differs from its source. Nothing was moved."
        return Problem(message, "Go on with SQLite, and report this.", code="database_error")
    message = "The PostgreSQL database holds other data than this folder does. Nothing was moved."
    return Problem(message, "Give --to a new, empty database.", code="wrong_store")
