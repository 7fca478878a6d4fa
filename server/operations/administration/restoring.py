"""What a restored store takes over from the one that it replaces.

A backup knows nothing of what was withdrawn after it: keys, links, sessions and people's data.
The old store may be damaged or of an earlier release, so each part is read by itself, from
columns that every release has.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from server.operations.administration.examinees import delete_examinees
from server.operations.answering.records import State
from server.operations.audit import audit
from server.operations.delivery.admission import OPEN
from server.store.backup import read_snapshot
from server.store.database import Database
from server.store.postgres import begin_maintenance
from server.store.scrubbing import ERASURE
from server.store.tables import (
    api_keys,
    audit_events,
    job_files,
    jobs,
    logins,
    sessions,
    test_versions,
)

RESTORE = "store.restore"

_KEYS = select(
    *api_keys.c["id", "name", "role", "digest", "from_environment", "created_at", "revoked_at"]
).order_by(api_keys.c.id)
_EVENTS = select(*audit_events.c["at", "key_id", "action", "subject", "details"]).order_by(
    audit_events.c.id
)
# A rescoring raises `moves` too, and changes none of these.
_PROGRESS = ("state", "answered", "extra_time_percent", "ends_at")
_SESSIONS = select(*sessions.c["id", "token_digest", "moves", *_PROGRESS])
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
    # Open sessions that an earlier restore dropped or set back, so a replaced token may work.
    tokens_unverified: int = 0
    # Each has a `test`, and the `body` of the request that repeats it. The oldest is first.
    rescorings_lost: list[dict[str, Any]] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def carry_over(
    old: Database | None, restored: Database, same_store: bool, replaced: Sequence[Path] = ()
) -> Carried:
    """Repeat the old store's withdrawals in the restored one, in one transaction.

    Sessions and jobs have random ids, so no other store's can match. Keys and the audit trail
    are taken only if the old store is known to be the `same_store`. `replaced` has the stores
    that earlier restores put aside, the oldest first.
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
        carried.rescorings_lost = _lost_rescorings(connection, later)
        voided = _voided(later, old_sessions)
        # A standby that is restored every night is older than its backup, and so are its tokens.
        if not events or _last_change(events) >= _last_change(own):
            restored_since = any(event.action == RESTORE for event in later)
            stores = _replaced_sessions(replaced if restored_since else (), _last_change(own))
            unverified = _carry_tokens(connection, chain(stores, [old_sessions]), carried)
            carried.tokens_unverified = len(unverified - voided) if restored_since else 0
            carried.sessions_behind = _count_behind(connection, old_sessions)
        _carry_voids(connection, voided, carried)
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


def _voided(events: Rows, old_sessions: Rows) -> set[str]:
    """Only the trail has the voids of sessions that an earlier restore dropped."""
    voided = {event.subject for event in events if event.action == "session.void"}
    return voided | {old.id for old in old_sessions if old.state == State.VOID}


def _carry_voids(connection: Connection, voided: Iterable[str], carried: Carried) -> None:
    void = _OF_SESSION.where(sessions.c.state != State.VOID).values(
        state=State.VOID,
        moves=sessions.c.moves + 1,
        stop_reason=func.coalesce(sessions.c.stop_reason, "voided"),
        finished_at=func.coalesce(sessions.c.finished_at, time.time()),
        due_at=None,
    )
    for session_id in voided:
        carried.sessions_voided += connection.execute(void, {"session": session_id}).rowcount


def _carry_tokens(connection: Connection, stores: Iterable[Rows], carried: Carried) -> set[str]:
    """Give each session the token that it has in the last of `stores` to hold it.

    That needs one of them to have followed the session as far as the backup did. Return the
    ids of open sessions whose token is in doubt because none has.
    """
    own = {session.id: session for session in connection.execute(_SESSIONS)}
    newest, followed, unverified = {}, set(), set()
    for old in chain.from_iterable(stores):
        if same := own.get(old.id):
            newest[old.id] = old.token_digest
            if old.moves >= same.moves:
                followed.add(old.id)
    for session in own.values():
        if (digest := newest.get(session.id)) == session.token_digest:
            continue
        if session.id in followed:
            connection.execute(_OF_SESSION, {"session": session.id, "token_digest": digest})
            carried.tokens_replaced += 1
        elif session.state in OPEN:
            unverified.add(session.id)
    return unverified


def _replaced_sessions(files: Iterable[Path], since: float) -> Iterator[Rows]:
    """The sessions of each of these stores that can be read, and is not older than `since`."""
    for file in files:
        with suppress(DBAPIError, ValueError):
            if _last_change(read_snapshot(file, _EVENTS)) >= since:
                yield read_snapshot(file, _SESSIONS)


def _count_behind(connection: Connection, old_sessions: Rows) -> int:
    own = {session.id: session for session in connection.execute(_SESSIONS)}
    progress = attrgetter(*_PROGRESS)
    return sum(
        (same := own.get(old.id)) is None
        or (old.state != State.VOID and old.moves > same.moves and progress(old) != progress(same))
        for old in old_sessions
    )


def _lost_rescorings(connection: Connection, events: Rows) -> list[dict[str, Any]]:
    """A rescoring is not repeated, since the bank version that it names may be lost too."""
    tests = set(connection.scalars(select(test_versions.c.name)))
    terms = ("bank_version", "without", "reset")
    return [
        {
            "test": event.subject,
            "body": {t: event.details[t] for t in terms if event.details.get(t)},
        }
        for event in events
        if event.action == "test.rescore" and event.subject in tests
    ]


def _last_change(events: Iterable[Row[Any]]) -> float:
    return max((event.at for event in events if event.action != RESTORE), default=0.0)
