"""Storing and loading the versions of a bank. Each stores only how it differs from the last."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    insert,
    select,
    update,
)

from cat.bank import Bank, Image
from cat.errors import Problem, refuse
from itembank.formats.banks.bank_file import bank_from_checked, bank_headers, bank_records
from itembank.formats.tables.cells import quoted
from itembank.questions.content import image_names
from server.errors import Code, Refusal
from server.limits import LONGEST_ITEM_ID
from server.names import NAME, check_name
from server.operations.audit import audit
from server.operations.publishing.images import Digests, StagedImage, left_in_store, store_images
from server.operations.publishing.versions import Version, check_expected, newest
from server.store.bulk import Bulk
from server.store.database import Database
from server.store.tables import bank_items, bank_versions, item_records

ROWS_PER_READ = 200
ROWS_PER_WRITE = 250
CHARACTERS_PER_WRITE = 2**19
# A version that changes more rows than this begins a series of its own, in many short writes.
MOST_ROWS_AT_ONCE = 500
# The `until` of an item that the newest version still holds.
STILL_HELD = 2**31 - 1

T = TypeVar("T")
Cells = Mapping[str, str]

_CLOSE = update(bank_items).where(
    bank_items.c.series == bindparam("of"),
    bank_items.c.item == bindparam("id"),
    bank_items.c.until == STILL_HELD,
)
_ADD_ITEMS = Bulk(insert(bank_items), ["series", "since", "until", "item", "place", "digest"])
_ADD_RECORDS = Bulk(insert(item_records), ["digest", "record", "images"])
_STORED = select(item_records.c.digest).where(
    item_records.c.digest.in_(bindparam("digests", expanding=True))
)
_canonical = json.JSONEncoder(sort_keys=True).encode


class Entry(NamedTuple):
    """Where an item stands in a version, and the digest of its record."""

    place: int
    digest: str


class Stored(NamedTuple):
    """An item's cells, with the pictures that they name."""

    record: Cells
    images: Digests | None

    @classmethod
    def of(cls, record: Cells, images: Mapping[str, Image]) -> "Stored":
        names = image_names(record) if images else ()
        return cls(record, {name: images[name].digest for name in names} or None)

    def digest(self) -> str:
        content = self if self.images else self.record
        return hashlib.sha256(_canonical(content).encode()).hexdigest()


class Change(NamedTuple):
    """The version after `base`: less the `closed` items, and then with the `opened` ones."""

    name: str
    base: Row[Any] | None
    closed: Collection[str]
    opened: Mapping[str, Entry]
    headers: list[str]
    edited: bool


def store_bank(
    database: Database,
    name: str,
    bank: Bank,
    expected: Container[str] | None = None,
    key_id: int | None = None,
    staged: Collection[StagedImage] = (),
) -> Version:
    """Make `bank` the newest version. Edits made on the server give way only to `expected`."""
    check_name(name)
    check_ids(bank.ids)
    records = bank_records(bank)
    items = [Stored.of(record, bank.images) for record in records]
    wanted = {item.record["id"]: Entry(place, item.digest()) for place, item in enumerate(items)}
    headers = bank_headers([*bank.columns, *set().union(*records)])
    while True:
        base = database.row(newest(bank_versions, name))
        held = _entries(database, base) if base else {}
        if base and held == wanted:
            return Version(base.id, base.version, created=False)
        check_expected(base, expected)
        if base and base.edited and expected is None:
            raise Refusal(
                Code.edited_on_server,
                f"Version {base.version} of the bank holds edits made on the server, which this "
                f'file would undo. To replace it all the same, send If-Match: "{base.version}".',
            )
        closed = [item for item, entry in held.items() if wanted.get(item) != entry]
        opened = {item: entry for item, entry in wanted.items() if held.get(item) != entry}
        store_images(database, bank.images.values(), staged)
        store_records(database, {entry.digest: items[entry.place] for entry in opened.values()})
        change = Change(name, base, closed, opened, headers, edited=False)
        if version := add_bank_version(database, change, key_id):
            return version


def add_bank_version(database: Database, change: Change, key_id: int | None) -> Version | None:
    """The new version, or None if another has come after the change's base in the meantime."""
    base = change.base
    size = (base.size if base else 0) + len(change.opened) - len(change.closed)
    details = {"items": list(change.opened)} if change.edited else {"size": size}
    if base and len(change.closed) + len(change.opened) <= MOST_ROWS_AT_ONCE:
        return database.write(partial(_add_version, change, base.series, size, details, key_id))
    held, closed = _entries(database, base) if base else {}, set(change.closed)
    kept = {item: entry for item, entry in held.items() if item not in closed}
    series = secrets.randbits(63)
    for part in _in_parts({**kept, **change.opened}):
        database.write(partial(_open, series, 0, part))
    rest = change._replace(closed=(), opened={})
    return database.write(partial(_add_version, rest, series, size, details, key_id))


def store_records(database: Database, records: Mapping[str, Stored]) -> None:
    """A record is unseen until a version lists it."""
    for part in _in_parts(records, lambda one: sum(map(len, one.record.values()))):
        database.write(partial(_add_records, part))


def find_bank(database: Database, name: str, version: int | None = None) -> Row[Any]:
    """A version of a bank, by default the newest."""
    query = newest(bank_versions, name)
    if version is not None:
        query = query.where(bank_versions.c.version == version)
    row = database.row(query) if NAME.fullmatch(name) else None
    if row is None:
        which = "" if version is None else f" with a version {version}"
        raise Refusal(Code.not_found, f"There is no bank of this name{which}.")
    return row


def load_bank(database: Database, bank_version_id: int) -> Bank:
    (version,) = database.rows(select(bank_versions).where(bank_versions.c.id == bank_version_id))
    digests: dict[str, Image] = {}

    def records() -> Iterator[Cells]:
        for row in read_items(database, version):
            if row.images:
                digests.update(left_in_store(row.images))
            yield row.record

    return bank_from_checked(records(), digests)


def read_items(database: Database, version: Row[Any]) -> Iterator[Row[Any]]:
    """The rows of `items_of` in order, by short reads that let other threads run in between."""
    place, first = bank_items.c.place, bindparam("first", type_=bank_items.c.place.type)
    query = items_of(version).where(place >= first, place < first + ROWS_PER_READ).order_by(place)
    for start in range(0, version.size, ROWS_PER_READ):
        yield from database.rows(query, first=start)


def images_of(database: Database, version: Row[Any]) -> dict[str, Image]:
    """The pictures of a row of `bank_versions` by name, without their bytes."""
    named = item_records.c.images
    query = items_of(version).with_only_columns(named).where(named.is_not(None))
    return _images_in(database.rows(query))


def items_of(version: Row[Any]) -> Select[Any]:
    """The place, record and pictures of each item in a row of `bank_versions`."""
    columns = item_records.c["record", "images"]
    query = select(bank_items.c.place, *columns).join_from(bank_items, item_records)
    return query.where(held_by(version))


def held_by(version: Row[Any]) -> ColumnElement[bool]:
    series, since, until = bank_items.c["series", "since", "until"]
    return and_(series == version.series, since <= version.version, until > version.version)


def check_ids(ids: Collection[str]) -> None:
    remedy = f"Use at most {LONGEST_ITEM_ID} characters."
    refuse(
        Problem("The id is too long.", remedy, f"item {quoted(item)}")
        for item in ids
        if len(item) > LONGEST_ITEM_ID
    )


def _images_in(rows: Iterable[Row[Any]]) -> dict[str, Image]:
    return left_in_store(dict(pair for row in rows if row.images for pair in row.images.items()))


def _entries(database: Database, version: Row[Any]) -> dict[str, Entry]:
    query = select(*bank_items.c["item", "place", "digest"])
    rows = database.rows(query.where(held_by(version)))
    return {item: Entry(place, digest) for item, place, digest in map(tuple, rows)}


def _in_parts(
    rows: Mapping[str, T], characters: Callable[[T], int] = lambda _: 0
) -> Iterator[dict[str, T]]:
    """Short writes let answers through in between, and in order each touches few pages."""
    part: dict[str, T] = {}
    size = 0
    for key in sorted(rows):
        part[key] = rows[key]
        size += characters(rows[key])
        if len(part) == ROWS_PER_WRITE or size >= CHARACTERS_PER_WRITE:
            yield part
            part, size = {}, 0
    if part:
        yield part


def _add_version(
    change: Change,
    series: int,
    size: int,
    details: Mapping[str, Any],
    key_id: int | None,
    connection: Connection,
) -> Version | None:
    name, base = change.name, change.base
    latest = connection.execute(newest(bank_versions, name)).first()
    if latest and (base is None or latest.id != base.id):
        return None
    number = base.version + 1 if base else 1
    # This row comes first: of two that race for the number, its constraint stops one.
    row = insert(bank_versions).values(
        name=name,
        version=number,
        series=series,
        size=size,
        headers=change.headers,
        edited=change.edited,
        created_at=time.time(),
    )
    version_id = connection.execute(row.returning(bank_versions.c.id)).scalar_one()
    if base and series == base.series:
        if closed := [{"of": series, "id": item, "until": number} for item in change.closed]:
            connection.execute(_CLOSE, closed)
        if change.opened:
            _open(series, number, change.opened, connection)
    action = "bank.edit" if change.edited else "bank.upload"
    audit(connection, key_id, action, name, version=number, **details)
    return Version(version_id, number, created=True)


def _open(series: int, since: int, entries: Mapping[str, Entry], connection: Connection) -> None:
    rows = ((series, since, STILL_HELD, item, *entry) for item, entry in entries.items())
    _ADD_ITEMS.run(connection, rows)


def _add_records(records: Mapping[str, Stored], connection: Connection) -> None:
    stored = set(connection.scalars(_STORED, {"digests": list(records)}))
    if new := [(digest, *one) for digest, one in records.items() if digest not in stored]:
        _ADD_RECORDS.run(connection, new)
