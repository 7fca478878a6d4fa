"""One statement run for many rows, without SQLAlchemy's work for each row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Column, Connection, Dialect, Insert, Table, Update

from server.store.json_columns import encode


class Bulk:
    """A statement whose parameters are `names`. Each row gives their values in that order."""

    def __init__(self, statement: Insert | Update, names: Sequence[str]) -> None:
        self._statement, self._names = statement, list(names)
        self._prepared = cache(self._prepare)

    def run(self, connection: Connection, rows: Iterable[Sequence[Any]]) -> None:
        sql, shape = self._prepared(connection.dialect)
        connection.exec_driver_sql(sql, list(map(shape, rows)))

    def _prepare(self, dialect: Dialect) -> tuple[str, Callable[[Sequence[Any]], Any]]:
        """The SQL, and what turns a row into the parameters that the driver takes."""
        compiled = self._statement.compile(dialect=dialect, column_keys=self._names)
        converters = [
            (place, convert)
            for place, name in enumerate(self._names)
            if (convert := compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
        ]
        order = [self._names.index(name) for name in compiled.positiontup or ()]

        def shape(row: Sequence[Any]) -> Any:
            values = list(row)
            for place, convert in converters:
                values[place] = convert(values[place])
            if order:
                return tuple(map(values.__getitem__, order))
            return dict(zip(self._names, values, strict=True))

        return str(compiled), shape


def update_and_insert(
    connection: Connection,
    key: Column[int],
    updates: Sequence[Mapping[str, Any]],
    other: Table,
    inserts: Sequence[Mapping[str, Any]],
) -> None:
    """On PostgreSQL, update rows found by `key` and insert whole rows into another table.

    It is one statement with JSON parameters, since the driver is slow for each row and round trip.
    The updates all name the same columns.
    """
    table, own = key.table, f"{key.table.name}.{key.name}"
    changes = ", ".join(f'"{name}" = sent."{name}"' for name in updates[0] if name != key.name)
    # The planner cannot see into the JSON, and the array of keys leads it to the index.
    sql = f"""
        WITH added AS (INSERT INTO {other.name} SELECT * FROM {_recordset(other, "inserts")})
        UPDATE {table.name} SET {changes} FROM {_recordset(table, "updates")} AS sent
        WHERE {own} = sent.{key.name} AND {own} = ANY(%(keys)s::integer[])
    """
    keys = ",".join(str(row[key.name]) for row in updates)
    values = {"updates": encode(updates), "inserts": encode(inserts), "keys": f"{{{keys}}}"}
    connection.exec_driver_sql(sql, values)


def _recordset(table: Table, parameter: str) -> str:
    return f"json_populate_recordset(NULL::{table.name}, %({parameter})s::json)"
