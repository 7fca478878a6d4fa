"""Invitations: sessions that have a link, but no item and no clock until their examinees start.

A long roster is stored in short writes, and its links are shown only after the last. If it stops
halfway, nobody has the links that it made. So the ids of its sessions all end in the name of its
batch, and the audit trail tells which batches began and never ended. Their sessions count as not
yet invited, and the next roster that lists them gives them new links.
"""

import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import StrEnum
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from cat.design import Design
from cat.engine import ENGINE_VERSION
from server.errors import Code, Refusal
from server.operations.access.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.answering.records import State, unstarted
from server.operations.audit import audit
from server.operations.delivery.admission import OPEN, has_attempt_left
from server.operations.delivery.clocks import check_not_closed
from server.operations.delivery.roster import Invitee
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.bulk import Bulk
from server.store.database import Database
from server.store.postgres import lock_publishing
from server.store.tables import audit_events, sessions

INVITEES_PER_WRITE = 200

_BATCH_DIGITS = 12
_BEGUN, _TAKEN_OVER, _ENDED = "test.invite_begin", "test.invite_resume", "test.invite"
_BATCH = audit_events.c.details["batch"].as_string()
_BATCHES = select(_BATCH).where(
    audit_events.c.subject == bindparam("of"), audit_events.c.action == bindparam("event")
)
_EARLIER = select(*sessions.c["id", "examinee", "state"]).where(
    sessions.c.test == bindparam("of"), sessions.c.examinee.in_(bindparam("who", expanding=True))
)
_COLUMNS = [column.name for column in sessions.c if not column.primary_key]
_ADD, _values_of = Bulk(insert(sessions).inline(), _COLUMNS), itemgetter(*_COLUMNS)
_RENEW = update(sessions).where(sessions.c.id == bindparam("session"))
_TAKE_OVER = _RENEW.where(sessions.c.state == State.INVITED).values(moves=sessions.c.moves + 1)
_REVISE = _RENEW.where(sessions.c.state == State.INVITED).values(
    moves=sessions.c.moves + 1,
    start=func.coalesce(bindparam("opening", type_=sessions.c.start.type), sessions.c.start),
    extra_time_percent=func.coalesce(
        bindparam("percent", type_=sessions.c.extra_time_percent.type),
        sessions.c.extra_time_percent,
    ),
)


class Status(StrEnum):
    INVITED = "invited"
    ALREADY_INVITED = "already_invited"
    ALREADY_STARTED = "already_started"
    NO_ATTEMPTS_LEFT = "no_attempts_left"


class Invitation(NamedTuple):
    """`token` is None unless one was made just now."""

    examinee: str
    status: Status
    session: str | None
    token: str | None

    def url(self, prefix: str) -> str | None:
        return self.token and f"{prefix}{self.session}#{self.token}"


class _Batch(NamedTuple):
    """One roster's writes. `name` is blank if there is only one, which cannot stop halfway."""

    test: str
    name: str
    design: Design
    renew: bool
    key_id: int | None


class _Candidate(NamedTuple):
    """A person, with the token and the session that they get if they need one."""

    invitee: Invitee
    token: str
    row: dict[str, Any]


def find_open_test(store: Store, name: str) -> Row[Any]:
    """The newest version of a test that people may be invited to, with its sessions up to date."""
    test = find_test(store, name)
    check_not_closed(Design.from_dict(test.design), store.clock())
    sweep(store, name)
    return test


def invite(
    database: Database, test: Row[Any], invitees: Sequence[Invitee], renew: bool, key_id: int | None
) -> list[Invitation]:
    """Invite everyone. A link that was sent earlier goes on working, unless `renew`.

    `test` is from `find_open_test`. Call this by `offload`.
    """
    name = secrets.token_hex(_BATCH_DIGITS // 2) if len(invitees) > INVITEES_PER_WRITE else ""
    batch = _Batch(test.name, name, Design.from_dict(test.design), renew, key_id)
    if not name:
        candidates = [_candidate(test, batch, invitee) for invitee in invitees]
        return database.write(partial(_add_all, batch, candidates))
    database.write(partial(_begin, batch))
    invitations: list[Invitation] = []
    counts: Counter[str] = Counter()
    for first in range(0, len(invitees), INVITEES_PER_WRITE):
        part = invitees[first : first + INVITEES_PER_WRITE]
        candidates = [_candidate(test, batch, invitee) for invitee in part]
        made, changes = database.write(partial(_add, batch, candidates))
        invitations += made
        counts.update(changes)
    database.write(partial(_end, batch, dict(counts)))
    return invitations


def _candidate(test: Row[Any], batch: _Batch, invitee: Invitee) -> _Candidate:
    token, record = new_secret(TOKEN_PREFIX), unstarted(test.name, test.id, invitee.examinee)
    row = record.columns() | {
        "id": record.id[len(batch.name) :] + batch.name,
        "start": invitee.start,
        "extra_time_percent": invitee.extra_time_percent or 0,
        "token_digest": digest_of(token),
        "engine_version": ENGINE_VERSION,
    }
    return _Candidate(invitee, token, row)


def _begin(batch: _Batch, connection: Connection) -> None:
    audit(connection, batch.key_id, _BEGUN, batch.test, batch=batch.name)


def _end(batch: _Batch, counts: dict[str, int], connection: Connection) -> None:
    lock_publishing(connection)
    if batch.name in _batches(connection, batch.test, _TAKEN_OVER):
        raise Refusal(Code.busy, "Another request invited some of these people. Send it again.")
    audit(connection, batch.key_id, _ENDED, batch.test, **counts, batch=batch.name)


def _add_all(
    batch: _Batch, candidates: Sequence[_Candidate], connection: Connection
) -> list[Invitation]:
    invitations, counts = _add(batch, candidates, connection)
    if any(counts.values()):
        audit(connection, batch.key_id, _ENDED, batch.test, **counts)
    return invitations


def _add(
    batch: _Batch, candidates: Sequence[_Candidate], connection: Connection
) -> tuple[list[Invitation], dict[str, int]]:
    """Each candidate's invitation, and how many changes of each kind that took."""
    lock_publishing(connection)
    earlier: defaultdict[str, list[Row[Any]]] = defaultdict(list)
    who = [candidate.invitee.examinee for candidate in candidates]
    for session in connection.execute(_EARLIER, {"of": batch.test, "who": who}):
        earlier[session.examinee].append(session)

    @cache
    def unended() -> set[str]:
        return _batches(connection, batch.test, _BEGUN) - _batches(connection, batch.test, _ENDED)

    invitations, added, taken, renewed, revised = [], [], [], [], []
    for (examinee, percent, start), token, row in candidates:
        own = earlier[examinee]
        waiting = next((session for session in own if session.state in OPEN), None)
        if waiting is None:
            if has_attempt_left(batch.design, (session.state for session in own)):
                added.append(row | {"attempt": len(own) + 1})
                invitations.append(Invitation(examinee, Status.INVITED, row["id"], token))
            else:
                invitations.append(Invitation(examinee, Status.NO_ATTEMPTS_LEFT, None, None))
            continue
        if waiting.state == State.ACTIVE:
            # Renewing must not throw out someone who is in the middle of the test.
            invitations.append(Invitation(examinee, Status.ALREADY_STARTED, waiting.id, None))
            continue
        if (percent, start) != (None, None):
            revised.append({"session": waiting.id, "percent": percent, "opening": start})
        link = {"session": waiting.id, "token_digest": row["token_digest"]}
        if waiting.id[-_BATCH_DIGITS:] in unended():
            taken.append(link | {"id": row["id"]})
            invitations.append(Invitation(examinee, Status.INVITED, row["id"], token))
        else:
            renewed += [link] if batch.renew else []
            fresh = token if batch.renew else None
            invitations.append(Invitation(examinee, Status.ALREADY_INVITED, waiting.id, fresh))

    if added:
        _ADD.run(connection, map(_values_of, added))
    for statement, changes in ((_REVISE, revised), (_RENEW, renewed), (_TAKE_OVER, taken)):
        if changes:
            connection.execute(statement, changes)
    if stopped := {link["session"][-_BATCH_DIGITS:] for link in taken}:
        for name in sorted(stopped - _batches(connection, batch.test, _TAKEN_OVER)):
            audit(connection, batch.key_id, _TAKEN_OVER, batch.test, batch=name)
    invited = len(added) + len(taken)
    return invitations, {"invited": invited, "renewed": len(renewed), "revised": len(revised)}


def _batches(connection: Connection, test: str, action: str) -> set[str]:
    return set(connection.scalars(_BATCHES, {"of": test, "event": action}))
