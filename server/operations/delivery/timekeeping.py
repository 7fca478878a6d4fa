"""What time does to sessions. Whoever reads a session settles it first, and a sweep does the rest.

Each change is dated when it fell due and is an ordinary move, so it comes out the same whichever
process makes it, and however late.
"""

from sqlalchemy import text

from server.operations.answering.moves import Advance, Amend, Move
from server.operations.answering.recorder import prepare
from server.operations.answering.records import RECORDS, Record, State, find_session
from server.operations.delivery.clocks import deadline, due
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


def shown(store: Store, record: Record) -> Record:
    """The session as it is handed out now, which starts the clock of an item not yet shown."""
    while True:
        record = settled(store, record, store.clock())
        if record.position is None or record.issued_at is not None:
            return record
        edition, now = store.edition(record.test_version_id), store.clock()
        after = record._replace(issued_at=now, item_outage_seconds=0)
        after = after._replace(due_at=due(edition.design, after, now, now))
        kept = store.recorder.keep(edition, Amend(record, after))
        record = kept or find_session(store.database, record.id)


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
