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


def insert_recordset(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]
) -> None:
    """On PostgreSQL, insert whole rows from one JSON parameter. The driver is slow for each row."""
    sql = f"INSERT INTO {table.name} SELECT * FROM {_recordset(table)}"
    connection.exec_driver_sql(sql, {"rows": encode(rows)})


def update_recordset(
    connection: Connection, key: Column[Any], rows: Sequence[Mapping[str, Any]]
) -> None:
    """Like `insert_recordset`, for rows that are found by `key` and all name the same columns."""
    table, own = key.table, f"{key.table.name}.{key.name}"
    changes = ", ".join(f'"{name}" = sent."{name}"' for name in rows[0] if name != key.name)
    # The planner cannot see into the JSON, and the list of keys leads it to the index.
    found = f"{own} = sent.{key.name} AND {own} = ANY(%(keys)s)"
    sql = f"UPDATE {table.name} SET {changes} FROM {_recordset(table)} AS sent WHERE {found}"
    connection.exec_driver_sql(sql, {"rows": encode(rows), "keys": [row[key.name] for row in rows]})


def _recordset(table: Table) -> str:
    return f"json_populate_recordset(NULL::{table.name}, %(rows)s::json)"
