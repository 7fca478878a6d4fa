"""Adding, editing and retiring items, at a cost that does not grow with the bank.

The edited items are checked as a small bank file of their own, together with the few others that
stand for the rest. So an edit obeys the very rules of an upload, and its export reads back.
"""

import re
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Row

from cat.bank import MOST_ITEMS, Image, Status
from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.bank_columns import STEPS, bank_name, header_problems
from itembank.formats.banks.bank_file import (
    bank_from_records,
    bank_headers,
    bank_records,
    parse_bank,
)
from itembank.formats.tables.cells import LIST_SEPARATOR, cell_text, quoted
from itembank.formats.tables.grid import check_limit
from itembank.formats.tables.table import csv_lines
from itembank.questions.content import FindImage, find_content
from server.errors import Code, Refusal
from server.limits import MOST_BANK_COLUMNS
from server.operations.publishing.banks import (
    Cells,
    Change,
    Entry,
    Origin,
    Stored,
    add_bank_version,
    check_ids,
    find_bank,
    images_of,
    item_rows,
    items_of,
    store_records,
)
from server.operations.publishing.images import Digests, left_in_store
from server.operations.publishing.versions import Version, check_expected
from server.store.database import Database
from server.store.tables import bank_items, item_records

# Cells that follow from others. An edit of those others works them out afresh.
_DERIVED = {"difficulty": {*STEPS}, "model": {*STEPS, "discrimination", "guessing"}}


class Edit(NamedTuple):
    """Cells to set in an item, where None or "" clears one. A `new` item must not exist yet."""

    item: str
    cells: Mapping[str, object]
    new: bool = False


class Placed(NamedTuple):
    place: int
    record: Cells
    images: Digests | None = None


def edit_bank(
    database: Database,
    name: str,
    edits: Sequence[Edit],
    expected: Container[str] | None,
    origin: Origin,
) -> Version:
    """Make one version with all these edits, unless they change nothing.

    If another editor gets in first, they are applied to that editor's version and checked again.
    """
    ids = [edit.item for edit in edits]
    if len(set(ids)) < len(ids):
        raise InputError(
            Problem(
                "An item is listed twice.", "Give each item once.", "items", code="duplicate_id"
            )
        )
    while True:
        base = find_bank(database, name)
        before = _read(database, base, ids)
        after = _checked(database, base, _applied(base, before, edits), origin.base)
        changed = {item: after[item] for item in ids if after[item] != before.get(item)}
        if not changed:
            return Version(base.id, base.version, created=False)
        check_expected(base, expected)
        closed = changed.keys() & before.keys()
        if taken := next((edit.item for edit in edits if edit.new and edit.item in closed), None):
            raise Refusal(Code.item_exists, f"The bank has a different item {quoted(taken)}.")
        stored = {item: Stored(one.record, one.images) for item, one in changed.items()}
        opened = {item: Entry(changed[item].place, one.digest()) for item, one in stored.items()}
        store_records(database, {opened[item].digest: one for item, one in stored.items()})
        headers = _headers(base, [one.record for one in stored.values()])
        made_from = origin.base or base.version
        made = origin._replace(base=made_from, merged=made_from != base.version)
        if version := add_bank_version(database, Change(name, base, closed, opened, headers, made)):
            return version


def edit_between(item: str, before: Stored | None, after: Stored) -> Edit:
    """The edit that turns an item into another, or adds it."""
    cleared = dict.fromkeys(before.record if before else (), "")
    return Edit(item, cleared | dict(after.record), new=before is None)


def with_cells(record: Cells, item: str, given: Mapping[str, object]) -> dict[str, str]:
    """An item's filled cells after an edit, not yet checked."""
    cells = _cells(item, given)
    stale = [name for name, sources in _DERIVED.items() if any(map(cells.get, sources))]
    kept = {name: text for name, text in record.items() if name not in stale}
    return {name: text for name, text in (kept | cells).items() if text}


def _applied(base: Row[Any], before: dict[str, Placed], edits: Sequence[Edit]) -> dict[str, Placed]:
    """The items as edited, not yet checked. New ones go at the end."""
    items, size = {}, base.size
    for item, given, new in edits:
        if item in before:
            place, record, images = before[item]
        elif new:
            place, record, images, size = size, {}, None, size + 1
        else:
            raise Refusal(Code.not_found, f"The bank has no item {quoted(item)}.")
        items[item] = Placed(place, with_cells({} if new else record, item, given), images)
    check_limit(size, MOST_ITEMS, "items")
    return items


def _cells(item: str, given: Mapping[str, object]) -> dict[str, str]:
    check_ids([item])
    cells = {bank_name(name): cell_text(value).strip() for name, value in given.items()}
    if "" in cells or len(cells) < len(given):
        problem = Problem(
            "A field has no name, or is given twice.",
            "Give each field once.",
            code="duplicate_column",
        )
    elif cells.setdefault("id", item) != item:
        problem = Problem(
            "An item's id cannot change.", "Add a new item, and retire this one.", code="invalid_id"
        )
    else:
        return cells
    raise InputError(replace(problem, place=f"item {quoted(item)}"))


def _checked(
    database: Database, base: Row[Any], edited: dict[str, Placed], made_from: int | None
) -> dict[str, Placed]:
    """The items as a bank file gives them back, or else every problem with them."""
    others = _witnesses(database, base, edited)
    rows = sorted([*edited.values(), *others], key=lambda row: row.place)
    records = [row.record for row in rows]
    headers = _headers(base, records)
    used = {name for row in edited.values() for name in row.record}.union(base.headers)
    try:
        refuse(replace(problem, place="") for problem in header_problems(sorted(used)))
        bank_from_records(records)
    except InputError as error:
        raise InputError(by_item(problem, records) for problem in error.problems) from None
    lines = csv_lines(headers, ([record.get(name) for name in headers] for record in records))
    find = _finder(database, base, rows, made_from)
    columns = {name: [record.get(name, "") for record in records] for name in headers}
    refuse(find_content(columns["id"], columns, find)[1])
    try:
        bank = parse_bank("".join(lines).encode(), "", find)
    except InputError as error:
        # Its lines are those of the small bank, which the editor has never seen.
        raise InputError(replace(problem, place="") for problem in error.problems) from None
    read_back = bank_records(bank)
    if [record["id"] for record in read_back] != [record["id"] for record in records]:
        raise InputError(
            Problem("A bank file cannot hold this id.", "Use plain text.", "id", code="invalid_id")
        )
    return {
        record["id"]: Placed(row.place, *Stored.of(record, bank.images))
        for row, record in zip(rows, read_back, strict=True)
    }


def _finder(
    database: Database, base: Row[Any], rows: Sequence[Placed], made_from: int | None
) -> FindImage:
    """An edit may name any picture of the bank, or else of the version that it was made from.

    Those are read only for a picture that is new to the item.
    """
    own: dict[str, Image] = {}
    for row in rows:
        own |= left_in_store(row.images or {})

    @cache
    def of_version(number: int | None) -> dict[str, Image]:
        return images_of(database, find_bank(database, base.name, number)) if number else {}

    return lambda name: (
        own.get(name) or of_version(base.version).get(name) or of_version(made_from).get(name)
    )


def _witnesses(database: Database, base: Row[Any], edited: dict[str, Placed]) -> list[Placed]:
    """The other items that a rule across the bank could turn on.

    Those are the enemies named, the last row, and one active item, since either all of them have
    a question or none has. Failing that, one item shows that the bank has measures.
    """
    named = {
        enemy.strip()
        for row in edited.values()
        for enemy in row.record.get("enemies", "").split(LIST_SEPARATOR)
    }
    found = {row.place: row for row in _read(database, base, named - edited.keys()).values()}
    rest = items_of(base).where(bank_items.c.item.not_in(edited)).limit(1)
    record = item_records.c.record
    typical = database.row(rest.where(record["status"].as_string() == Status.ACTIVE.value))
    typical = typical or database.row(rest.where(record["difficulty"].as_string().is_not(None)))
    last = database.row(rest.where(bank_items.c.place == base.size - 1))
    found |= {row.place: Placed._make(row) for row in (typical, last) if row}
    return [row._replace(record={**row.record, "enemies": ""}) for row in found.values()]


def _read(database: Database, version: Row[Any], ids: Collection[str]) -> dict[str, Placed]:
    return {row.record["id"]: Placed._make(row) for row in item_rows(database, version, ids)}


def _headers(base: Row[Any], records: Collection[Cells]) -> list[str]:
    used = {name for record in records for name, text in record.items() if text}
    if used - set(base.headers):
        check_limit(len(used.union(base.headers)), MOST_BANK_COLUMNS, "columns")
    return bank_headers([*base.headers, *sorted(used)])


def by_item(problem: Problem, records: Sequence[Cells]) -> Problem:
    """Name the item, where the check names a row of the small bank."""
    place = re.sub(
        r"^row (\d+)", lambda row: f"item {quoted(records[int(row[1]) - 1]['id'])}", problem.place
    )
    return replace(problem, place=place)
