"""Storing and loading the versions of a bank."""

import hashlib
import json
from collections.abc import Container, Mapping
from functools import partial

from sqlalchemy import Connection, insert, select

from cat.bank import Bank
from itembank.formats.bank_file import bank_from_records, bank_records
from server.names import check_name
from server.operations.versions import Version, add_version, check_expected, newest
from server.store.database import Database
from server.store.tables import bank_items, bank_versions, item_records

RECORDS_PER_WRITE = 1_000


def store_bank(
    database: Database, name: str, bank: Bank, expected: Container[str] | None = None
) -> Version:
    """Make `bank` the newest version under this name. Unchanged items are not stored again."""
    check_name(name)
    records = bank_records(bank)
    digests = [_digest(record) for record in records]
    whole = _digest(digests)
    latest = database.row(newest(bank_versions, name))
    if latest is not None and latest.digest == whole:
        return Version(latest.id, latest.version, created=False)
    check_expected(latest, expected)

    # A record is unseen until a version lists it. Small writes let answers through in between.
    for first in range(0, len(records), RECORDS_PER_WRITE):
        part = slice(first, first + RECORDS_PER_WRITE)
        database.write(partial(_add_records, dict(zip(digests[part], records[part], strict=True))))

    def add(connection: Connection) -> Version:
        version = add_version(connection, bank_versions, name, {"digest": whole}, expected)
        if version.created:
            rows = [
                {"bank_version_id": version.id, "place": place, "digest": digest}
                for place, digest in enumerate(digests)
            ]
            connection.execute(insert(bank_items), rows)
        return version

    return database.write(add)


def load_bank(database: Database, bank_version_id: int) -> Bank:
    query = (
        select(item_records.c.record)
        .join(bank_items)
        .where(bank_items.c.bank_version_id == bank_version_id)
        .order_by(bank_items.c.place)
    )
    return bank_from_records([row.record for row in database.rows(query)])


def _add_records(records: Mapping[str, Mapping[str, str]], connection: Connection) -> None:
    stored = select(item_records.c.digest).where(item_records.c.digest.in_(records))
    if new := records.keys() - set(connection.scalars(stored)):
        rows = [{"digest": digest, "record": records[digest]} for digest in sorted(new)]
        connection.execute(insert(item_records), rows)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
