"""Reading a version of a bank: its items, how it differs from another, and its file."""

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from sqlalchemy import Double, Row, Select, func

from cat.bank import Image
from itembank.formats.banks.archive import zip_chunks
from itembank.formats.banks.bank_columns import NUMBERS
from itembank.formats.tables.table import csv_lines
from itembank.formats.tables.writing import spreadsheet_bytes
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.operations.paging import Paging, matching, page_of
from server.operations.publishing.banks import (
    Cells,
    Stored,
    differing_ids,
    images_of,
    items_of,
    read_items,
    stored_items,
)
from server.operations.publishing.images import load_image
from server.operations.publishing.origins import stamp_of
from server.operations.searching import fold
from server.store.database import Database
from server.store.tables import bank_items, item_records

ROWS_PER_SEARCH_READ = 1_000

_NUMBERS = frozenset(NUMBERS)
_RECORD = item_records.c.record
_DIGITS = re.compile(r"([0-9]+)")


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
    area: str | None = None,
    **cells: str,
) -> dict[str, Any]:
    """The items that have all these `cells`, in the bank's order.

    `search` is part of the id, prompt or content area, and `area` is a whole content area. Both
    ignore case and accents.
    """
    query = items_of(version).where(
        *matching(*((_RECORD[name].as_string(), text) for name, text in cells.items()))
    )
    difficulty = _RECORD["difficulty"].as_string().cast(Double)
    if min_difficulty is not None:
        query = query.where(difficulty >= min_difficulty)
    if max_difficulty is not None:
        query = query.where(difficulty <= max_difficulty)
    if search or area:
        found = _search(database, version, query, paging, fold(search or ""), fold(area or ""))
        query = query.where(bank_items.c.place.in_(list(islice(found, paging.limit + 1))))
    return page_of(database, query, bank_items.c.place, paging, lambda row: item_view(row.record))


def count_measured(database: Database, version: Row[Any]) -> int:
    measured = items_of(version).where(_RECORD["difficulty"].as_string().is_not(None))
    return int(database.rows(measured.with_only_columns(func.count()))[0][0])


def has_pictures(database: Database, version: Row[Any]) -> bool:
    showing = items_of(version).where(item_records.c.images.is_not(None))
    return "prompt" in version.headers and database.row(showing.limit(1)) is not None


def diff(database: Database, old: Row[Any], new: Row[Any], paging: Paging) -> dict[str, Any]:
    """The items that were added, removed or changed, by id, with Q2 before Q10."""
    keys: Iterable[Any] = map(_natural_key, differing_ids(database, old, new))
    if paging.cursor is not None:
        keys = filter(_natural_key(str(paging.cursor)).__lt__, keys)
    ids = [item for _, item in heapq.nsmallest(paging.limit + 1, keys)]
    shown = ids[: paging.limit]
    before, after = (stored_items(database, version, shown) for version in (old, new))
    return {
        "items": [item_difference(item, before.get(item), after.get(item)) for item in shown],
        "next": shown[-1] if len(ids) > len(shown) else None,
    }


def bank_csv(database: Database, version: Row[Any]) -> bytes:
    """The version as a bank file. Call it by `offload`."""
    rows = (map(row.record.get, version.headers) for row in read_items(database, version))
    return b"".join(map(str.encode, csv_lines(version.headers, rows)))


def bank_spreadsheet(database: Database, version: Row[Any], extension: str) -> bytes:
    """The version as a bank file for a person, with its stamp. Call it by `offload`."""
    views = (item_view(row.record) for row in read_items(database, version))
    rows = (map(view.get, version.headers) for view in views)
    headers = [*version.headers, stamp_of(version)]
    return spreadsheet_bytes(extension, headers, (chain(row, [None]) for row in rows))


def whole_bank(database: Database, version: Row[Any]) -> Iterator[bytes]:
    """The version as a zip of its file and its pictures."""
    table = offload(database, bank_csv, version)
    return zipped(database, table, offload(database, images_of, version))


def zipped(
    database: Database, table: bytes, named: Mapping[str, Image], filename: str = "bank.csv"
) -> Iterator[bytes]:
    """A zip of a bank file and these stored pictures, which are read one at a time."""
    images = ((name, load_image(database, named[name].digest).data) for name in sorted(named))
    return zip_chunks(chain([(filename, table)], images))


def _search(
    database: Database, version: Row[Any], query: Select[Any], paging: Paging, text: str, area: str
) -> Iterator[int]:
    """The places of the matches. SQLite folds only A to Z, and so may PostgreSQL."""
    place = bank_items.c.place
    texts = (_RECORD[name].as_string() for name in ("prompt", "content"))
    query = query.with_only_columns(place, bank_items.c.item, *texts).order_by(place)
    start = 0 if paging.cursor is None else int(paging.cursor) + 1
    for first in range(start, version.size, ROWS_PER_SEARCH_READ):
        rows = database.rows(query.where(place >= first, place < first + ROWS_PER_SEARCH_READ))
        for at, *cells in map(tuple, rows):
            item, prompt, content = (fold(cell or "") for cell in cells)
            if area in ("", content) and (text in item or text in prompt or text in content):
                yield at


def _natural_key(item: str) -> tuple[list[str], str]:
    """Numbers compare by their length and then their digits, since an id may hold any number."""
    parts = _DIGITS.split(item.casefold())
    parts[1::2] = (f"{len(bare := digits.lstrip('0')):09}{bare}" for digits in parts[1::2])
    return parts, item


def _fields(item: Stored | None) -> dict[str, Any]:
    if item is None:
        return {}
    pictures = {f"picture {name}": digest for name, digest in (item.images or {}).items()}
    return item_view(item.record) | pictures


def item_difference(item: str, before: Stored | None, after: Stored | None) -> dict[str, Any]:
    change = "added" if before is None else "removed" if after is None else "changed"
    old, new = _fields(before), _fields(after)
    fields = {
        name: {"from": old.get(name), "to": new.get(name)}
        for name in old | new
        if name != "id" and old.get(name) != new.get(name)
    }
    return {"id": item, "change": change, "fields": fields}
