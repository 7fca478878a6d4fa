"""Listing the items of a bank's version that have a question."""

from typing import Any

from sqlalchemy import Row

from itembank.questions.doubts import doubts_of
from server.operations.paging import Paging, page_of
from server.operations.publishing.banks import ROWS_PER_READ, Stored, items_of, items_with_questions
from server.store.database import Database
from server.store.tables import bank_items


def list_questions(database: Database, version: Row[Any], paging: Paging) -> dict[str, Any]:
    """A page of items, each as it is `Stored`, in the bank's order."""
    return page_of(database, items_with_questions(version), bank_items.c.place, paging, _stored)


def list_doubtful(database: Database, version: Row[Any], paging: Paging) -> dict[str, Any]:
    """The same, of the items that raise a doubt. It may read all, so call it by `offload`."""
    place, found = bank_items.c.place, list[Row[Any]]()
    after = -1 if paging.cursor is None else int(paging.cursor)
    for first in range(after + 1, version.size, ROWS_PER_READ):
        query = items_of(version).where(place >= first, place < first + ROWS_PER_READ)
        found += (row for row in database.rows(query.order_by(place)) if doubts_of(row.record))
        if len(found) > paging.limit:
            break
    shown = found[: paging.limit]
    cursor = str(shown[-1].place) if len(found) > len(shown) else None
    return {"items": list(map(_stored, shown)), "next": cursor}


def _stored(row: Row[Any]) -> Stored:
    return Stored(row.record, row.images)
