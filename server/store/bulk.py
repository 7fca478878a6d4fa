"""One statement run for many rows, without SQLAlchemy's work for each row."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Update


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
