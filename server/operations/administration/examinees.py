"""All that is stored about one person, exported or erased.

The schema says what that is: any row with their `examinee`, and any that refers to their sessions.
"""

from collections import Counter
from typing import Any

from sqlalchemy import Column, Connection, Row, delete, select

from server.operations.audit import audit
from server.store.database import Database
from server.store.tables import metadata, sessions
from server.times import rfc3339

# A table comes before any that it refers to, which is the order to delete in.
_TABLES = metadata.sorted_tables[::-1]
OF_SESSIONS = [
    (key.parent, key.column)
    for table in _TABLES
    for key in table.foreign_keys
    if key.column.table is sessions
]
NAMING = [table for table in _TABLES if "examinee" in table.c]


def export_examinee(database: Database, examinee: str, key_id: int | None) -> dict[str, Any]:
    """Their rows by table. A session holds those that refer to it."""

    def export(connection: Connection) -> dict[str, Any]:
        def rows(column: Column[Any], value: object) -> list[Row[Any]]:
            query = select(column.table).where(column == value)
            return list(connection.execute(query.order_by(*column.table.primary_key)))

        found = {table.name: rows(table.c.examinee, examinee) for table in NAMING}
        document = {name: list(map(row_view, found[name])) for name in found}
        for session, view in zip(found[sessions.name], document[sessions.name], strict=True):
            for column, target in OF_SESSIONS:
                own = rows(column, getattr(session, target.name))
                view[column.table.name] = list(map(row_view, own))
        ids = [session.id for session in found[sessions.name]]
        audit(connection, key_id, "examinee.export", "", sessions=ids)
        return {"examinee": examinee, **document}

    return database.write(export)


def erase_examinee(database: Database, examinee: str, key_id: int | None) -> dict[str, Any]:
    """Delete their rows, and count them by table. Exposure counts name nobody, and stay."""
    theirs = sessions.c.examinee == examinee

    def erase(connection: Connection) -> dict[str, int]:
        # Locked in the order that answers lock them, so that none arrives between the deletions.
        held = select(sessions.c.id).where(theirs).order_by(sessions.c.number).with_for_update()
        ids = connection.scalars(held).all()
        conditions = [
            *((column.table, column.in_(select(to).where(theirs))) for column, to in OF_SESSIONS),
            *((table, table.c.examinee == examinee) for table in NAMING),
        ]
        counts: Counter[str] = Counter()
        for table, condition in conditions:
            counts[table.name] += connection.execute(delete(table).where(condition)).rowcount
        audit(connection, key_id, "examinee.erase", "", sessions=list(ids))
        return dict(counts)

    erased = database.write(erase)
    return {"erased": erased, "scrubbed": database.scrub([*erased])}


def row_view(row: Row[Any]) -> dict[str, Any]:
    """A stored row with readable times, less the numbers and digests that only we have use for."""
    return {
        name: rfc3339(value) if name.endswith("_at") else value
        for name, value in row._asdict().items()
        if not name.endswith(("number", "digest"))
    }
