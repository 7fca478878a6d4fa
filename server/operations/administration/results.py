"""Lists of sessions, and of one session's answers."""

from typing import Any

from sqlalchemy import select

from server.operations.administration.examinees import row_view
from server.operations.answering.records import RECORDS, Record, State, find_session
from server.operations.answering.views import summary
from server.operations.delivery.timekeeping import settled, sweep
from server.operations.paging import Paging, matching, page_of
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import answers, sessions, test_versions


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

    `search` is a part of an examinee's id, or the whole of a session's.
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
    if search:
        named = sessions.c.examinee.icontains(search, autoescape=True)
        wanted.append(named | (sessions.c.id == search))
    sweep(store, test)
    return page_of(
        store.database,
        RECORDS.join(test_versions).where(*wanted),
        sessions.c.number,
        paging,
        lambda row: summary(store, Record._make(row))._asdict(),
        newest_first=newest_first,
    )


def any_finished(database: Database) -> bool:
    query = select(sessions.c.number).filter_by(state=State.FINISHED).limit(1)
    return database.row(query) is not None


def list_answers(store: Store, session_id: str, paging: Paging) -> dict[str, Any]:
    session = settled(store, find_session(store.database, session_id), store.clock())
    query = select(answers).where(answers.c.session_number == session.number)
    return page_of(store.database, query, answers.c.position, paging, row_view)
