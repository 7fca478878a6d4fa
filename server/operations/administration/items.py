"""Reading a version of a bank: its items, how it differs from another, and its file."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Double, Row, func, select

from cat.bank import Image
from itembank.formats.banks.bank_columns import NUMBERS
from itembank.formats.banks.bank_file import bank_zip
from itembank.formats.tables.table import csv_lines
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.operations.paging import Paging, matching, page_of
from server.operations.publishing.banks import Cells, held_by, images_of, items_of, read_items
from server.operations.publishing.images import load_image
from server.store.database import Database
from server.store.tables import bank_items, item_records

_NUMBERS = frozenset(NUMBERS)
_RECORD = item_records.c.record


def item_view(record: Cells) -> dict[str, Any]:
    """An item's filled cells, with measures as numbers."""
    cells = {name: float(text) if name in _NUMBERS else text for name, text in record.items()}
    return {"id": record["id"], **cells}


def find_item(database: Database, version: Row[Any], item: str) -> dict[str, Any]:
    row = database.row(items_of(version).where(bank_items.c.item == item))
    if row is None:
        raise Refusal(Code.not_found, "The bank has no item with this id.")
    return item_view(row.record)


def list_items(
    database: Database,
    version: Row[Any],
    paging: Paging,
    search: str | None = None,
    min_difficulty: float | None = None,
    max_difficulty: float | None = None,
    **cells: str,
) -> dict[str, Any]:
    """The items that have all these `cells`, in the bank's order."""
    query = items_of(version).where(
        *matching(*((_RECORD[name].as_string(), text) for name, text in cells.items()))
    )
    if search is not None:
        in_prompt = _RECORD["prompt"].as_string().icontains(search, autoescape=True)
        query = query.where(bank_items.c.item.icontains(search, autoescape=True) | in_prompt)
    difficulty = _RECORD["difficulty"].as_string().cast(Double)
    if min_difficulty is not None:
        query = query.where(difficulty >= min_difficulty)
    if max_difficulty is not None:
        query = query.where(difficulty <= max_difficulty)
    return page_of(database, query, bank_items.c.place, paging, lambda row: item_view(row.record))


def diff(database: Database, old: Row[Any], new: Row[Any], paging: Paging) -> dict[str, Any]:
    """The items that were added, removed or changed, by id. One that only moved is left out."""
    item, digest = bank_items.c["item", "digest"]
    differing = (
        select(item)
        .where(bank_items.c.series.in_({old.series, new.series}), held_by(old) != held_by(new))
        .group_by(item)
        .having((func.count() == 1) | (func.min(digest) != func.max(digest)))
    )
    page = page_of(database, differing, item, paging, lambda row: row.item)
    ids = page["items"]
    before, after = (
        {
            row.record["id"]: item_view(row.record) | _picture_fields(row)
            for row in database.rows(items_of(version).where(item.in_(ids)))
        }
        for version in (old, new)
    )
    return page | {"items": [_difference(id_, before.get(id_), after.get(id_)) for id_ in ids]}


def bank_csv(database: Database, version: Row[Any]) -> bytes:
    """The version as a bank file. Call it by `offload`."""
    rows = (map(row.record.get, version.headers) for row in read_items(database, version))
    return b"".join(map(str.encode, csv_lines(version.headers, rows)))


def whole_bank(database: Database, version: Row[Any]) -> Iterator[bytes]:
    """The version as a zip of its file and its pictures."""
    table = offload(database, bank_csv, version)
    return zipped(database, table, offload(database, images_of, version))


def zipped(database: Database, table: bytes, named: Mapping[str, Image]) -> Iterator[bytes]:
    """A zip of a bank file and these stored pictures, which are read one at a time."""
    images = ((name, load_image(database, named[name].digest)) for name in sorted(named))
    return bank_zip(table, images)


def _picture_fields(row: Row[Any]) -> dict[str, str]:
    return {f"picture {name}": digest for name, digest in (row.images or {}).items()}


def _difference(
    item: str, before: dict[str, Any] | None, after: dict[str, Any] | None
) -> dict[str, Any]:
    change = "added" if before is None else "removed" if after is None else "changed"
    old, new = before or {}, after or {}
    fields = {
        name: {"from": old.get(name), "to": new.get(name)}
        for name in old | new
        if name != "id" and old.get(name) != new.get(name)
    }
    return {"id": item, "change": change, "fields": fields}
