"""Lists, a page at a time. A page begins after a key, so a late one costs what the first does."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select

from server.store.database import Database


class Paging(NamedTuple):
    """How many rows are wanted, after which key."""

    limit: int
    cursor: int | str | None = None


def page_of(
    database: Database,
    query: Select[Any],
    key: ColumnElement[Any],
    paging: Paging,
    view: Callable[[Row[Any]], Any],
    *,
    newest_first: bool = False,
) -> dict[str, Any]:
    """`{items, next}` in the order of `key`, which is unique and among the query's columns."""
    if paging.cursor is not None:
        query = query.where(key < paging.cursor if newest_first else key > paging.cursor)
    rows = database.rows(
        query.order_by(key.desc() if newest_first else key).limit(paging.limit + 1)
    )
    shown = rows[: paging.limit]
    after = str(shown[-1]._mapping[key]) if len(rows) > len(shown) else None
    return {"items": [view(row) for row in shown], "next": after}


def matching(*filters: tuple[ColumnElement[Any], object]) -> list[ColumnElement[bool]]:
    """A condition for each column whose wanted value is given."""
    return [column == wanted for column, wanted in filters if wanted is not None]
