"""Giving back the time in which no server could take an answer.

Every serving process stores a heartbeat each second, through the writer that stores answers. A
longer gap between any two is an outage, whatever its cause. So is the time since an answer could
not be stored, since a full disk may still have room for a heartbeat. The transaction that finds an
outage also moves the deadlines of every active session, so it is given back exactly once.
"""

import logging
from functools import partial
from operator import attrgetter

from sqlalchemy import Connection, bindparam, insert, select, text, update

from cat.design import Design
from server.operations.answering.records import RECORDS, Record
from server.operations.audit import audit
from server.operations.delivery.clocks import deadline, latest_end
from server.operations.store import Store
from server.store.bulk import Bulk
from server.store.tables import IS_ACTIVE, heartbeat, sessions
from server.times import rfc3339

HEARTBEAT_SECONDS = 1
MIN_OUTAGE_SECONDS = 2
# Failures that are this close together, as a client's retries are, belong to one outage.
MAX_RETRY_SECONDS = 5

_LAST = select(heartbeat).with_for_update()
_STORE = update(heartbeat)
_ACTIVE = RECORDS.where(text(IS_ACTIVE)).order_by(sessions.c.number).with_for_update()
_MOVED = ("ends_at", "due_at", "outage_seconds", "item_outage_seconds", "moves")
_MOVE = Bulk(
    update(sessions).where(sessions.c.number == bindparam("session")), [*_MOVED, "session"]
)
_moved_of = attrgetter(*_MOVED, "number")

log = logging.getLogger(__name__)


def send_heartbeat(store: Store) -> None:
    failed_at = store.failed_at
    store.heartbeat_at, seconds = store.database.write(partial(_store_heartbeat, store, failed_at))
    if failed_at and store.failed_at == failed_at:
        store.failed_at = None
    if seconds:
        log.warning("No server could take answers for %.1f s. Examinees get that back.", seconds)


def is_heartbeat_late(store: Store) -> bool:
    """Whether there may have been an outage that is not yet given back."""
    allowed = HEARTBEAT_SECONDS / 2 if store.failed_at else MIN_OUTAGE_SECONDS
    return store.heartbeat_at is not None and store.clock() - store.heartbeat_at > allowed


def after_outage(design: Design, record: Record, began_at: float, ended_at: float) -> Record:
    """An active session with its clocks stopped for an outage. The closing time stands."""
    if record.ends_at is not None and record.ends_at <= began_at:
        return record
    seconds = ended_at - max(began_at, record.started_at or began_at)
    after = record._replace(moves=record.moves + 1)
    if design.time_limit or design.item_time_limit:
        after = after._replace(outage_seconds=record.outage_seconds + seconds)
    if record.ends_at is not None:
        ends_at = min(record.ends_at + seconds, latest_end(design, record.extra_time_percent))
        after = after._replace(ends_at=ends_at)
    if record.due_at is None or record.is_due(began_at):
        return after
    seconds = ended_at - max(began_at, record.issued_at or began_at)
    after = after._replace(item_outage_seconds=record.item_outage_seconds + seconds)
    limit = deadline(design, after, after.issued_at)
    if record.due_at == deadline(design, record, record.issued_at):
        return after._replace(due_at=limit)
    return after._replace(due_at=min(record.due_at + seconds, limit or float("inf")))


def _store_heartbeat(
    store: Store, failed_at: float | None, connection: Connection
) -> tuple[float, float]:
    """The time stored, and the seconds that examinees got back."""
    last, now = connection.execute(_LAST).first(), store.clock()
    if last is None:
        connection.execute(insert(heartbeat).values(id=1, at=now, given_back_until=0))
        return now, 0
    began_at = last.at if now - last.at > MIN_OUTAGE_SECONDS else now
    if failed_at:
        same_outage = failed_at - last.given_back_until < MAX_RETRY_SECONDS
        began_at = min(began_at, last.given_back_until if same_outage else failed_at)
    gave_back = began_at < now and give_back(store, connection, began_at, now)
    # Read again, or the time that it took to give an outage back could pass for another.
    stored = store.clock()
    # Another machine's clock may be a little ahead.
    until = max(last.given_back_until, now if failed_at or began_at < now else 0)
    connection.execute(_STORE, {"at": max(last.at, stored), "given_back_until": until})
    return stored, now - began_at if gave_back else 0


def give_back(store: Store, connection: Connection, began_at: float, ended_at: float) -> bool:
    """Move the deadlines of every active session, and return whether there were any."""
    moved = []
    for record in map(Record._make, connection.execute(_ACTIVE).all()):
        design = store.design(record.test_version_id).design
        if (after := after_outage(design, record, began_at, ended_at)) != record:
            moved.append(_moved_of(after))
    if moved:
        _MOVE.run(connection, moved)
        times = {"began_at": rfc3339(began_at), "ended_at": rfc3339(ended_at)}
        audit(connection, None, "server.outage", "", sessions=len(moved), **times)
    return bool(moved)
