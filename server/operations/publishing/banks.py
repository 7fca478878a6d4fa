"""Storing and loading the versions of a bank. Each stores only how it differs from the last."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    func,
    insert,
    select,
    update,
)

from cat.bank import Bank, Image
from cat.errors import Problem, refuse
from itembank.formats.banks.bank_file import bank_from_checked
from itembank.formats.tables.cells import quoted
from itembank.questions.content import image_names
from server.errors import Code, Refusal
from server.limits import LONGEST_ITEM_ID
from server.names import NAME
from server.operations.audit import audit
from server.operations.publishing.images import Digests, left_in_store
from server.operations.publishing.versions import Version, newest
from server.store.bulk import Bulk
from server.store.database import Database
from server.store.tables import bank_items, bank_versions, item_records

ROWS_PER_READ = 200
IDS_PER_READ = 1_000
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
PROMPT = item_records.c.record["prompt"].as_string()

_ADD_RECORDS = Bulk(insert(item_records), ["digest", "record", "images"])
_RECORDS = select(item_records).where(
    item_records.c.digest.in_(bindparam("digests", expanding=True))
)
_STORED = _RECORDS.with_only_columns(item_records.c.digest)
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


class Means(StrEnum):
    """What made a version."""

    UPLOAD = "upload"
    EDIT = "edit"
    CALIBRATION = "calibration"
    REFRESH = "refresh"


class Origin(NamedTuple):
    """Who and what made a version, and from which earlier one, its `base`.

    It is `merged` if it also holds changes that others had made since the base. An edit in the
    console has the id of its `form`, and the `columns` that it took from there.
    """

    means: Means
    key_id: int | None = None
    console: bool = False
    base: int | None = None
    merged: bool = False
    file: str | None = None
    job: str | None = None
    form: str | None = None
    columns: Sequence[str] = ()

    @classmethod
    def of(cls, version: Row[Any]) -> "Origin":
        """Release 0.1.0 kept only whether a version was an edit."""
        stored = version.origin or {"means": Means.EDIT if version.edited else Means.UPLOAD}
        return cls(**stored | {"means": Means(stored["means"])})


class Change(NamedTuple):
    """The version after `base`: less the `closed` items, and then with the `opened` ones."""

    name: str
    base: Row[Any] | None
    closed: Collection[str]
    opened: Mapping[str, Entry]
    headers: list[str]
    origin: Origin

    @property
    def edited(self) -> bool:
        return self.origin.means in (Means.EDIT, Means.REFRESH)


def add_bank_version(database: Database, change: Change) -> Version | None:
    """The new version, or None if another has come after the change's base in the meantime."""
    base = change.base
    size = (base.size if base else 0) + len(change.opened) - len(change.closed)
    details = {"items": list(change.opened)} if change.edited else {"size": size}
    if base and len(change.closed) + len(change.opened) <= MOST_ROWS_AT_ONCE:
        return database.write(partial(_add_version, change, base.series, size, details))
    held, closed = entries_of(database, base) if base else {}, set(change.closed)
    kept = {item: entry for item, entry in held.items() if item not in closed}
    series = secrets.randbits(63)
    for part in _in_parts({**kept, **change.opened}):
        database.write(partial(_open, series, 0, part))
    rest = change._replace(closed=(), opened={})
    return database.write(partial(_add_version, rest, series, size, details))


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


def entries_of(database: Database, version: Row[Any]) -> dict[str, Entry]:
    """A version's items by id, in order."""
    query = select(*bank_items.c["item", "place", "digest"]).order_by(bank_items.c.place)
    rows = database.rows(query.where(held_by(version)))
    return {item: Entry(place, digest) for item, place, digest in map(tuple, rows)}


def read_records(database: Database, digests: Iterable[str]) -> dict[str, Stored]:
    """Stored items by digest."""
    wanted = sorted(set(digests))
    found: dict[str, Stored] = {}
    for first in range(0, len(wanted), IDS_PER_READ):
        rows = database.rows(_RECORDS, digests=wanted[first : first + IDS_PER_READ])
        found |= {digest: Stored(record, images) for digest, record, images in map(tuple, rows)}
    return found


def items_with_questions(version: Row[Any]) -> Select[Any]:
    return items_of(version).where(PROMPT.is_not(None))


def has_questions(database: Database, version: Row[Any]) -> bool:
    first = items_with_questions(version).limit(1)
    return "prompt" in version.headers and database.row(first) is not None


def stored_items(database: Database, version: Row[Any], ids: Iterable[str]) -> dict[str, Stored]:
    """Those of these items that a version has."""
    rows = item_rows(database, version, ids)
    return {row.record["id"]: Stored(row.record, row.images) for row in rows}


def item_rows(database: Database, version: Row[Any], ids: Iterable[str]) -> Iterator[Row[Any]]:
    """The rows of `items_of` that have these ids."""
    wanted = list(ids)
    for first in range(0, len(wanted), IDS_PER_READ):
        among = bank_items.c.item.in_(wanted[first : first + IDS_PER_READ])
        yield from database.rows(items_of(version).where(among))


def differing_ids(database: Database, old: Row[Any], new: Row[Any]) -> list[str]:
    """The items that were added, removed or changed. One that only moved is left out."""
    item, digest = bank_items.c["item", "digest"]
    query = (
        select(item)
        .where(bank_items.c.series.in_({old.series, new.series}), held_by(old) != held_by(new))
        .group_by(item)
        .having((func.count() == 1) | (func.min(digest) != func.max(digest)))
    )
    return [row.item for row in database.rows(query)]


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
        Problem("The id is too long.", remedy, f"item {quoted(item)}", code="invalid_id")
        for item in ids
        if len(item) > LONGEST_ITEM_ID
    )


def _images_in(rows: Iterable[Row[Any]]) -> dict[str, Image]:
    return left_in_store(dict(pair for row in rows if row.images for pair in row.images.items()))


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
    change: Change, series: int, size: int, details: Mapping[str, Any], connection: Connection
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
        origin=change.origin._asdict(),
    )
    version_id = connection.execute(row.returning(bank_versions.c.id)).scalar_one()
    if base and series == base.series:
        if closed := [{"of": series, "id": item, "until": number} for item in change.closed]:
            connection.execute(_CLOSE, closed)
        if change.opened:
            _open(series, number, change.opened, connection)
    action = "bank.edit" if change.edited else "bank.upload"
    audit(connection, change.origin.key_id, action, name, version=number, **details)
    return Version(version_id, number, created=True)


def _open(series: int, since: int, entries: Mapping[str, Entry], connection: Connection) -> None:
    rows = ((series, since, STILL_HELD, item, *entry) for item, entry in entries.items())
    _ADD_ITEMS.run(connection, rows)


def _add_records(records: Mapping[str, Stored], connection: Connection) -> None:
    stored = set(connection.scalars(_STORED, {"digests": list(records)}))
    if new := [(digest, *one) for digest, one in records.items() if digest not in stored]:
        _ADD_RECORDS.run(connection, new)
