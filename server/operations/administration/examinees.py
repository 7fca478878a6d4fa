"""All that is stored about one person, exported or erased.

The schema says what that is: any row with their `examinee`, and any that refers to their sessions.
Ids that Unicode calls canonically equivalent look the same, and are one person's.
"""

import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Row, delete, select

from server.jobs.erasure import erase_from_jobs, restart_jobs_on
from server.operations.audit import audit
from server.store import scrubbing, sqlite
from server.store.database import Database
from server.store.tables import metadata, sessions
from server.times import rfc3339

IDS_PER_READ = 2_000
ON_POSTGRESQL = "PostgreSQL can keep deleted rows' bytes until VACUUM FULL, and in its WAL."
UNTIL_RESTART = (
    "The file can hold stray bytes of these rows until the server next stops or starts, "
    "with no worker or other server on its folder."
)
BUSY = "A long reader, such as a backup, or a full disk kept old pages. Send this request again."

# ASCII has one form, but for a letter before a mark, and three characters with canonical twins.
_VARIABLE_TEXT = re.compile(r"(?s)(?:.?[^\x00-\x7f]|[K;`])+")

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

    forms = stored_forms(database, examinee)

    def export(connection: Connection) -> dict[str, Any]:
        def rows(column: Column[Any], *values: object) -> list[Row[Any]]:
            query = select(column.table).where(column.in_(values))
            return list(connection.execute(query.order_by(*column.table.primary_key)))

        found = {table.name: rows(table.c.examinee, *forms) for table in NAMING}
        document = {name: list(map(row_view, found[name])) for name in found}
        for session, view in zip(found[sessions.name], document[sessions.name], strict=True):
            for column, target in OF_SESSIONS:
                own = rows(column, getattr(session, target.name))
                view[column.table.name] = list(map(row_view, own))
        ids = [session.id for session in found[sessions.name]]
        audit(connection, key_id, "examinee.export", "", sessions=ids)
        return {"examinee": examinee, **document}

    return database.write(export)


def erase_examinee(
    database: Database, examinee: str, key_id: int | None, copies: Sequence[Path] = ()
) -> dict[str, Any]:
    """Delete their rows, and count them by table. Exposure counts name nobody, and stay.

    `copies` are old databases in the data folder, which this does not reach.
    """
    forms = stored_forms(database, examinee)

    def erase(connection: Connection) -> tuple[dict[str, int], list[str]]:
        counts, erased = delete_examinees(connection, forms)
        restart_jobs_on(connection, (session.test for session in erased))
        ids = [session.id for session in erased]
        audit(connection, key_id, scrubbing.ERASURE, "", sessions=ids)
        return counts, ids

    counts, ids = database.write(erase)
    if jobs := erase_from_jobs(database, [examinee, *ids]):
        # A restore needs to know of these, and a scrub must come after them.
        database.write(lambda db: audit(db, key_id, scrubbing.ERASURE, "", sessions=[], jobs=jobs))
    scrubbed, remaining = _scrub(database, [*counts, *(["jobs", "job_files"] if jobs else [])])
    remaining += [
        f"{copy.name}, an old database in the data folder, is as it was." for copy in copies
    ]
    scrubbed = None if copies and scrubbed else scrubbed
    return {"erased": counts, "jobs": jobs, "scrubbed": scrubbed, "remaining": remaining}


def delete_examinees(
    connection: Connection, names: Sequence[str]
) -> tuple[dict[str, int], Sequence[Any]]:
    """Return the number of rows deleted by table, and the id and test of each session."""
    theirs = sessions.c.examinee.in_(names)
    # Locked in the order that answers lock them, so that none arrives between the deletions.
    held = select(sessions.c.id, sessions.c.test).where(theirs).order_by(sessions.c.number)
    erased = connection.execute(held.with_for_update()).all()
    conditions = [
        *((column.table, column.in_(select(to).where(theirs))) for column, to in OF_SESSIONS),
        *((table, table.c.examinee.in_(names)) for table in NAMING),
    ]
    counts: Counter[str] = Counter()
    for table, condition in conditions:
        counts[table.name] += connection.execute(delete(table).where(condition)).rowcount
    return dict(counts), erased


def stored_forms(database: Database, examinee: str) -> list[str]:
    """This id, and every stored one that is canonically equivalent to it."""
    forms, composed = {examinee}, unicodedata.normalize("NFC", examinee)
    if len(plain := _VARIABLE_TEXT.split(composed)) == 1:
        return [examinee]
    pattern = "%".join(re.sub("[%_/]", r"/\g<0>", text) for text in plain)
    for column in (table.c.examinee for table in NAMING):
        alike = select(column).where(column.like(pattern, escape="/")).distinct().order_by(column)
        last = ""
        while page := database.rows(alike.where(column > last).limit(IDS_PER_READ)):
            forms.update(name for (name,) in page if unicodedata.normalize("NFC", name) == composed)
            (last,) = page[-1]
    return sorted(forms)


def _scrub(database: Database, tables: Sequence[str]) -> tuple[bool | None, list[str]]:
    """True if no byte is left, False if a repeat may help, and None otherwise. Then the reason."""
    if not isinstance(path := database.location, Path):
        database.vacuum_tables(tables)
        return None, [ON_POSTGRESQL]
    try:
        if scrubbing.is_small(path):
            return (True, []) if scrubbing.scrub(path) else (False, [BUSY])
        return (None, [UNTIL_RESTART]) if sqlite.truncate_wal(path) else (False, [BUSY])
    except sqlite3.OperationalError:
        return False, [BUSY]


def row_view(row: Row[Any]) -> dict[str, Any]:
    """A stored row with readable times, less the numbers and digests that only we have use for."""
    return {
        name: rfc3339(value) if name.endswith("_at") else value
        for name, value in row._asdict().items()
        if not name.endswith(("number", "digest"))
    }
