"""Lists of sessions, and of one session's answers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, select

from server.operations.administration.examinees import row_view
from server.operations.answering.records import RECORDS, Record, State, find_session
from server.operations.answering.views import summary
from server.operations.delivery.timekeeping import settled, sweep
from server.operations.paging import Paging, matching, page_of
from server.operations.publishing.tests import find_test
from server.operations.searching import fold
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import answers, sessions, test_versions

ROWS_PER_SEARCH = 2_000


def list_sessions(
    store: Store,
    paging: Paging,
    test: str | None = None,
    test_version: int | None = None,
    started_after: float | None = None,
    started_before: float | None = None,
    *,
    search: str = "",
    newest_first: bool = False,
    **columns: str | None,
) -> dict[str, Any]:
    """Sessions as results.csv has them, in the order in which they were made.

    `search` is a session's id, or a part of an examinee's id or attributes in any case and accents.
    """
    if test is not None:
        find_test(store, test)
    wanted = matching(
        (sessions.c.test, test),
        (test_versions.c.version, test_version),
        *((sessions.c[name], value) for name, value in columns.items()),
    )
    if started_after is not None:
        wanted.append(sessions.c.started_at >= started_after)
    if started_before is not None:
        wanted.append(sessions.c.started_at < started_before)
    sweep(store, test)
    if search:
        found = _search(store.database, wanted, search, paging.cursor, newest_first)
        wanted.append(sessions.c.number.in_(list(islice(found, paging.limit + 1))))
    return page_of(
        store.database,
        RECORDS.join(test_versions).where(*wanted),
        sessions.c.number,
        paging,
        lambda row: summary(store, Record._make(row))._asdict(),
        newest_first=newest_first,
    )


def _search(
    database: Database,
    wanted: Sequence[ColumnElement[bool]],
    search: str,
    cursor: int | str | None,
    newest_first: bool,
) -> Iterator[int]:
    """The numbers of the sessions that match, in the list's order from its cursor on."""
    query = (
        select(*sessions.c["number", "id", "examinee", "attributes"])
        .join(test_versions)
        .where(*wanted)
    )
    part = fold(search)
    while True:
        paging = Paging(ROWS_PER_SEARCH, cursor)
        page = page_of(database, query, sessions.c.number, paging, tuple, newest_first=newest_first)
        for number, id_, examinee, attributes in page["items"]:
            if id_ == search or part in fold("\n".join([examinee, *(attributes or {}).values()])):
                yield number
        if page["next"] is None:
            return
        cursor = int(page["next"])


def attributes_of(database: Database, session_ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """The other columns of the roster that each session's examinee was in."""
    query = select(sessions.c.id, sessions.c.attributes).where(sessions.c.id.in_(session_ids))
    return {session.id: session.attributes or {} for session in database.rows(query)}


def any_finished(database: Database) -> bool:
    query = select(sessions.c.number).filter_by(state=State.FINISHED).limit(1)
    return database.row(query) is not None


def list_answers(store: Store, session_id: str, paging: Paging) -> dict[str, Any]:
    session = settled(store, find_session(store.database, session_id), store.clock())
    query = select(answers).where(answers.c.session_number == session.number)
    return page_of(store.database, query, answers.c.position, paging, row_view)
