"""What time does to sessions. Whoever reads a session settles it first, and a sweep does the rest.

Each change is dated when it fell due and is an ordinary move, so it comes out the same whichever
process makes it, and however late.
"""

from collections.abc import Callable

from sqlalchemy import text

from server.operations.answering.moves import Advance, Amend, Move
from server.operations.answering.recorder import prepare
from server.operations.answering.records import RECORDS, Record, State, find_session
from server.operations.delivery.clocks import MAX_ALLOWANCE_SECONDS, deadline
from server.operations.delivery.corrections import apply_corrections, correct_sessions
from server.operations.delivery.outages import is_heartbeat_late, send_heartbeat
from server.operations.delivery.results import concluded
from server.operations.publishing.editions import Edition
from server.operations.store import Store
from server.store.tables import IS_ACTIVE, sessions

SESSIONS_PER_WRITE = 50

_ACTIVE = RECORDS.where(text(IS_ACTIVE)).order_by(sessions.c.number).limit(SESSIONS_PER_WRITE)


def settled(store: Store, record: Record, now: float) -> Record:
    """The session once all that was due by `now` has happened to it, and any correction."""
    if record.state == State.ACTIVE and is_heartbeat_late(store):
        send_heartbeat(store)
        record = find_session(store.database, record.id)
    while record.is_due(now):
        kept = store.recorder.keep(*_timeout(store, record))
        record = kept or find_session(store.database, record.id)
    return apply_corrections(store, record)


def shown(store: Store, record: Record, position: int | None = None) -> Record:
    """The session as it is handed out now. A paused one goes on, unless it is past `position`."""

    def issue(record: Record, now: float) -> Record:
        if not record.is_paused or position not in (None, record.position):
            return record
        return record._replace(issued_at=now, item_outage_seconds=0)

    return _change_clock(store, record, issue)


def open_on_page(store: Store, record: Record) -> Record:
    """The session once our page has it, from when on each item's clock waits to be drawn."""

    def mark(record: Record, now: float) -> Record:
        return record._replace(on_page=True)

    return _change_clock(store, record, mark)


def report_drawn(store: Store, record: Record, position: int) -> Record:
    """Start the clock of the item at `position`, unless that has happened already."""

    def start(record: Record, now: float) -> Record:
        reported = record.allowance_seconds is not None
        timed = store.design(record.test_version_id).design.item_time_limit
        if reported or not timed or record.issued_at is None or position != record.position:
            return record
        waited = max(0, now - record.issued_at - record.item_outage_seconds)
        return record._replace(on_page=True, allowance_seconds=min(waited, MAX_ALLOWANCE_SECONDS))

    return _change_clock(store, record, start)


def _change_clock(
    store: Store, record: Record, change: Callable[[Record, float], Record]
) -> Record:
    """Settle a session and, if it is active, store a change to the clock of its pending item."""
    while True:
        record = settled(store, record, now := store.clock())
        if record.state != State.ACTIVE or (after := change(record, now)) == record:
            return record
        edition = store.edition(record.test_version_id)
        if edition.design.item_time_limit and not after.is_paused:
            after = after._replace(due_at=deadline(edition.design, after, after.issued_at))
        if kept := store.recorder.keep(edition, Amend(record, after)):
            return kept
        record = find_session(store.database, record.id)


def stopped(edition: Edition, record: Record, state: State, reason: str, at: float) -> Record:
    """A session cut short. Its pending item stays among those given, with no score."""
    ended = record._replace(state=state, stop_reason=reason, finished_at=at, due_at=None)
    return concluded(edition, ended)


def sweep(store: Store, test: str | None = None, grace: float = 0) -> None:
    """Settle every session, or those of one test, that has been due for `grace` seconds or more."""
    query = _ACTIVE.where(sessions.c.due_at <= store.clock() - grace)
    if test is not None:
        query = query.where(sessions.c.test == test)
    while rows := store.database.rows(query):
        if is_heartbeat_late(store):
            send_heartbeat(store)
            continue
        entries = [prepare(*_timeout(store, Record._make(row))) for row in rows]
        for kept in store.recorder.keep_many(entries):
            if isinstance(kept, Exception):
                raise kept
    correct_sessions(store, test)


def _timeout(store: Store, record: Record) -> tuple[Edition, Move]:
    """The move for what is due. An answer that came in time is stored first, and makes it void."""
    assert record.due_at is not None
    edition = store.edition(record.test_version_id)
    store.arrivals.wait_for(record.id, record.position, record.due_at)
    return edition, _lapse(edition, record, record.due_at)


def _lapse(edition: Edition, record: Record, at: float) -> Move:
    if at == record.ends_at:
        return Amend(record, stopped(edition, record, State.FINISHED, "time", at))
    if at == deadline(edition.design, record, record.issued_at):
        return Advance(record, None, 0, at, None)
    return Amend(record, stopped(edition, record, State.EXPIRED, "abandoned", at))
