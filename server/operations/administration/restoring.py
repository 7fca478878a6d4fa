"""What a restored store takes over from the one that it replaces.

A backup knows nothing of what was withdrawn after it: keys, links, sessions and people's data.
The old store may be damaged or of an earlier release, so each part is read by itself, from
columns that every release has.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from server.operations.administration.examinees import delete_examinees
from server.operations.answering.records import State
from server.operations.audit import audit
from server.store.database import Database
from server.store.postgres import begin_maintenance
from server.store.scrubbing import ERASURE
from server.store.tables import api_keys, audit_events, job_files, jobs, logins, sessions

RESTORE = "store.restore"

_KEYS = select(
    *api_keys.c["id", "name", "role", "digest", "from_environment", "created_at", "revoked_at"]
).order_by(api_keys.c.id)
_EVENTS = select(*audit_events.c["at", "key_id", "action", "subject", "details"]).order_by(
    audit_events.c.id
)
_SESSIONS = select(*sessions.c["id", "token_digest", "state", "moves"])
_JOBS = select(*jobs.c["id", "state"])
_OF_SESSION = update(sessions).where(sessions.c.id == bindparam("session"))

Rows = Sequence[Row[Any]]


@dataclass
class Carried:
    """Counts of what was repeated, and the old store's tables that could not be read."""

    keys_added: int = 0
    keys_revoked: int = 0
    sessions_erased: int = 0
    sessions_voided: int = 0
    tokens_replaced: int = 0
    jobs_deleted: int = 0
    logins_ended: int = 0
    # Sessions that began or moved on after the backup, whose progress is lost.
    sessions_behind: int = 0
    unreadable: list[str] = field(default_factory=list)


def carry_over(old: Database | None, restored: Database, same_store: bool) -> Carried:
    """Repeat the old store's withdrawals in the restored one, in one transaction.

    Sessions and jobs have random ids, so no other store's can match. Keys and the audit trail
    are taken only if the old store is known to be the `same_store`.
    """
    carried = Carried()

    def read(table: str, query: Any) -> Rows:
        try:
            return old.rows(query) if old else ()
        except (DBAPIError, ValueError):
            carried.unreadable.append(table)
            return ()

    keys, events = read("api_keys", _KEYS), read("audit_events", _EVENTS)
    old_sessions, old_jobs = read("sessions", _SESSIONS), read("jobs", _JOBS)
    with restored.transaction() as connection:
        begin_maintenance(connection)
        own = connection.execute(_EVENTS).all()
        known = {(event.at, event.action, event.subject) for event in own}
        later = [event for event in events if (event.at, event.action, event.subject) not in known]
        key_ids = _carry_keys(connection, keys, carried) if same_store else {}
        _carry_erasures(connection, later, carried)
        _carry_jobs(connection, later, old_jobs, carried)
        # A standby that is restored every night is older than its backup, and so are its tokens.
        if not events or _last_change(events) >= _last_change(own):
            _carry_sessions(connection, old_sessions, carried)
        carried.logins_ended = connection.execute(delete(logins)).rowcount
        for event in later if same_store else ():
            entry = event._asdict() | {"key_id": key_ids.get(event.key_id)}
            connection.execute(insert(audit_events).values(entry))
        audit(connection, None, RESTORE, "", **vars(carried))
    return carried


def _carry_keys(connection: Connection, keys: Rows, carried: Carried) -> dict[int, int]:
    """Later keys come too, or a store whose admin key was changed would be left with none."""
    own = {key.digest: key for key in connection.execute(_KEYS)}
    taken, ids = {key.id for key in own.values()}, {}
    for key in keys:
        if (same := own.get(key.digest)) is None:
            ids[key.id] = key.id if key.id not in taken else max(taken) + 1
            taken.add(ids[key.id])
            connection.execute(insert(api_keys).values(key._asdict() | {"id": ids[key.id]}))
            carried.keys_added += 1
            continue
        ids[key.id] = same.id
        if key.revoked_at is not None and same.revoked_at is None:
            revoke = update(api_keys).filter_by(id=same.id).values(revoked_at=key.revoked_at)
            carried.keys_revoked += connection.execute(revoke).rowcount
    if carried.keys_added and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(api_keys.name, api_keys.c.id.name)
        connection.execute(select(func.setval(sequence, max(taken))))
    return ids


def _carry_erasures(connection: Connection, events: Rows, carried: Carried) -> None:
    """The trail names an erased person's sessions, and the backup says whose those are."""
    for event in events:
        if event.action == ERASURE:
            ids = event.details["sessions"]
            names = connection.scalars(select(sessions.c.examinee).where(sessions.c.id.in_(ids)))
            counts, _ = delete_examinees(connection, list(set(names)))
            carried.sessions_erased += counts[sessions.name]


def _carry_jobs(connection: Connection, events: Rows, old_jobs: Rows, carried: Carried) -> None:
    """An erased person's id is no longer known, so no job can be searched for it.

    A job goes if an erasure changed it, or could not search it as the backup has it.
    """
    erasures = [event for event in events if event.action == ERASURE]
    gone = {event.subject for event in events if event.action == "job.delete"}
    gone.update(job for event in erasures for job in event.details.get("jobs", ()))
    unchanged = set(map(tuple, old_jobs))
    for job in connection.execute(_JOBS).all():
        if job.id in gone or (erasures and tuple(job) not in unchanged):
            carried.jobs_deleted += connection.execute(delete(jobs).filter_by(id=job.id)).rowcount
    connection.execute(delete(job_files).where(job_files.c.job.not_in(select(jobs.c.id))))


def _carry_sessions(connection: Connection, old_sessions: Rows, carried: Carried) -> None:
    own = {session.id: session for session in connection.execute(_SESSIONS)}
    void = _OF_SESSION.values(
        state=State.VOID,
        moves=sessions.c.moves + 1,
        stop_reason=func.coalesce(sessions.c.stop_reason, "voided"),
        finished_at=func.coalesce(sessions.c.finished_at, time.time()),
        due_at=None,
    )
    for old in old_sessions:
        if (same := own.get(old.id)) is None:
            carried.sessions_behind += 1
            continue
        if old.token_digest != same.token_digest and old.moves >= same.moves:
            connection.execute(_OF_SESSION, {"session": old.id, "token_digest": old.token_digest})
            carried.tokens_replaced += 1
        if old.state == State.VOID != same.state:
            connection.execute(void, {"session": old.id})
            carried.sessions_voided += 1
        elif old.moves > same.moves:
            carried.sessions_behind += 1


def _last_change(events: Iterable[Row[Any]]) -> float:
    return max((event.at for event in events if event.action != RESTORE), default=0.0)
