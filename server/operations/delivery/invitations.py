"""Invitations: sessions that have a link, but no item and no clock until their examinees start.

A roster's tokens are derived from its sender's secret, which is never stored. A sender who keeps
the secret can have the links shown again, and can send the roster again to no effect.

A long roster is stored in short writes, and its links are shown only after the last. If it stops
halfway, nobody has the links that it made, so the next roster to list those people replaces them.
"""

import base64
import hmac
import re
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, StrEnum, auto
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, literal_column, select, update

from cat.design import Design
from cat.engine import ENGINE_VERSION
from itembank.formats.tables.cells import quoted
from server.errors import Refusal
from server.operations.access.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.answering.records import State, unstarted
from server.operations.audit import audit
from server.operations.delivery.admission import OPEN, has_attempt_left, items_left_out
from server.operations.delivery.clocks import check_not_closed
from server.operations.delivery.namesakes import differences, updated
from server.operations.delivery.roster import Invitee, Roster
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.banks import load_bank
from server.operations.publishing.editions import Edition
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.bulk import Bulk
from server.store.database import Database
from server.store.postgres import lock_publishing, plan_afresh
from server.store.tables import roster_rows, rosters, sessions

INVITEES_PER_WRITE = 200

# What a cell says in a column that is not read as extra time. The two shares are the usual ones.
_LIKE_EXTRA_TIME = re.compile(r"(extra|additional|extended) time|^\+?(25|50) ?%$", re.IGNORECASE)
_THEIRS = (
    sessions.c.test == bindparam("of"),
    sessions.c.examinee.in_(bindparam("who", expanding=True)),
)
_TERMS = ("extra_time_percent", "listed_percent", "start", "attributes")
_EARLIER = (
    select(*sessions.c["number", "id", "examinee", "state", *_TERMS])
    .add_columns((rosters.c.number.is_not(None) & rosters.c.finished_at.is_(None)).label("unshown"))
    .outerjoin(rosters, rosters.c.number == sessions.c.roster_number)
    .where(*_THEIRS)
    .order_by(sessions.c.examinee, sessions.c.attempt)
)
_GIVEN = select(*sessions.c["examinee", "state", "given"]).where(*_THEIRS)
_NUMBERS = select(sessions.c.examinee, sessions.c.number).where(*_THEIRS)
_LOCK_INVITED = _NUMBERS.filter_by(state=State.INVITED).order_by("number").with_for_update()
_DIGESTS = select(sessions.c.id, sessions.c.token_digest).where(
    sessions.c.id.in_(bindparam("ids", expanding=True))
)
_COLUMNS = [column.name for column in sessions.c if not column.primary_key]
_ADD, _values_of = Bulk(insert(sessions).inline(), _COLUMNS), itemgetter(*_COLUMNS)
_ADD_ROWS = Bulk(insert(roster_rows).inline(), roster_rows.c.keys())
_CHANGE = update(sessions).where(sessions.c.number == bindparam("session"))
_RELINK = Bulk(_CHANGE, ["token_digest", "roster_number", "session"])
_REVISE = Bulk(_CHANGE.values(moves=sessions.c.moves + literal_column("1")), [*_TERMS, "session"])
_STORED = select(roster_rows.c.position).where(
    roster_rows.c.roster_number == bindparam("number"),
    roster_rows.c.position.between(bindparam("first"), bindparam("last")),
)


class Status(StrEnum):
    INVITED = "invited"
    ALREADY_INVITED = "already_invited"
    ALREADY_STARTED = "already_started"
    NO_ATTEMPTS_LEFT = "no_attempts_left"
    TOO_FEW_UNSEEN = "too_few_unseen"
    NAMESAKE = "namesake"


class Renew(Enum):
    """Whose links are replaced. `OPEN` is for one person, since it can interrupt their test."""

    NONE = auto()
    UNSTARTED = auto()
    OPEN = auto()


class Invitation(NamedTuple):
    """`token` is None unless this roster made one. `reason` is a sentence for the sender."""

    examinee: str
    status: str
    session: str | None
    token: str | None
    reason: str | None = None

    def view(self, prefix: str) -> dict[str, Any]:
        """With its link, which is `prefix` and then the session's id."""
        return self._asdict() | {"url": self.token and f"{prefix}{self.session}#{self.token}"}


class Sender(NamedTuple):
    """`secret` is blank unless the sender keeps one, and then `roster_id` tells a repeat."""

    key_id: int | None
    secret: str = ""
    roster_id: str = ""

    @property
    def owner_digest(self) -> str | None:
        return digest_of(self.secret) if self.secret else None


class Target(NamedTuple):
    """The newest version of a test, at the moment of a request."""

    test: Row[Any]
    design: Design
    now: float


class _Batch(NamedTuple):
    """What all the writes of one roster share."""

    test: str
    design: Design
    renew: Renew
    key_id: int | None
    roster_id: str
    owner_digest: str | None
    headers: Sequence[str]


class _Candidate(NamedTuple):
    """A person, with the token and the session that they get if they need one.

    `shortage` says why the items that they have not seen make no test, if they do not.
    """

    position: int
    invitee: Invitee
    token: str
    row: dict[str, Any]
    shortage: str | None
    is_newcomer: bool


def find_target(store: Store, name: str) -> Target:
    """A test that people are about to be invited to, with its sessions brought up to date."""
    test = find_test(store, name)
    sweep(store, name)
    return Target(test, Design.from_dict(test.design), store.clock())


def derive_token(secret: str, roster_id: str, position: int) -> str:
    digest = hmac.digest(secret.encode(), f"token {roster_id} {position}".encode(), "sha256")
    return TOKEN_PREFIX + base64.urlsafe_b64encode(digest).decode().rstrip("=")


def invite(
    database: Database,
    target: Target,
    roster: Roster,
    renew: Renew,
    sender: Sender,
    newcomers: frozenset[str] = frozenset(),
) -> list[Invitation]:
    """Invite everyone, and return the rows that no earlier sending of this roster had stored.

    `newcomers` are ids that `identify` found unused. Call this by `offload`.
    """
    test, design, _ = target
    _check_open(database, target, roster, renew)
    secret, roster_id = sender.secret or new_secret(""), sender.roster_id or secrets.token_hex(16)
    owner = sender.owner_digest
    batch = _Batch(test.name, design, renew, sender.key_id, roster_id, owner, roster.headers)

    @cache
    def edition() -> Edition:
        return Edition(test.name, test.version, load_bank(database, test.bank_version_id), design)

    def candidates(first: int) -> list[_Candidate]:
        part = roster.invitees[first : first + INVITEES_PER_WRITE]
        shortages = _shortages(database, batch, part, edition)
        made = []
        for position, one in enumerate(part, first):
            token = derive_token(secret, roster_id, position)
            row = unstarted(test.name, test.id, one.examinee).columns()
            row |= {"token_digest": digest_of(token), "engine_version": ENGINE_VERSION}
            shortage, is_newcomer = shortages.get(one.examinee), one.examinee in newcomers
            made.append(_Candidate(position, one, token, row, shortage, is_newcomer))
        return made

    if len(roster.invitees) <= INVITEES_PER_WRITE:
        return database.write(partial(_store_whole, batch, candidates(0)))
    number = database.write(partial(_begin, batch, True))
    invitations: list[Invitation] = []
    counts: Counter[str] = Counter()
    for first in range(0, len(roster.invitees), INVITEES_PER_WRITE):
        made, changes = database.write(partial(_store_part, batch, number, candidates(first)))
        invitations += made
        counts.update(changes)
    database.write(partial(_finish, batch, counts))
    return _without_overtaken(database, invitations)


def _check_open(database: Database, target: Target, roster: Roster, renew: Renew) -> None:
    """Extra time runs past the closing time, so someone may need a new link even then."""
    if renew is Renew.OPEN:
        (one,) = roster.invitees
        own = database.rows(_EARLIER, of=target.test.name, who=[one.examinee])
        if own and own[-1].state == State.ACTIVE:
            return
    check_not_closed(target.design, target.now)


def _shortages(
    database: Database, batch: _Batch, part: Sequence[Invitee], edition: Callable[[], Edition]
) -> dict[str, str]:
    """Why each of those who could not start could not. Only a retake needs the bank loaded."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    states: defaultdict[str, list[str]] = defaultdict(list)
    who = [one.examinee for one in part]
    for session in database.rows(_GIVEN, of=batch.test, who=who):
        seen[session.examinee].update(session.given)
        states[session.examinee].append(session.state)
    shortages = {}
    for examinee, items in seen.items():
        # An active session may yet be voided before the write, so it is taken to use no attempt.
        ended = [state for state in states[examinee] if state != State.ACTIVE]
        if items and not batch.design.repeat_items and has_attempt_left(batch.design, ended):
            try:
                items_left_out(edition(), items)
            except Refusal as error:
                cause = error.problems[0].message
                shortages[examinee] = f"They have seen {len(items):,} of the items. {cause}"
    return shortages


def _without_overtaken(database: Database, invitations: list[Invitation]) -> list[Invitation]:
    """Another roster may have replaced links of this one before it finished."""
    ids = [one.session for one in invitations if one.token]
    current: dict[str | None, str] = {}
    for first in range(0, len(ids), INVITEES_PER_WRITE):
        rows = database.rows(_DIGESTS, ids=ids[first : first + INVITEES_PER_WRITE])
        current |= {row.id: row.token_digest for row in rows}
    reason = "Another request invited them at the same time, and has their link."
    return [
        one._replace(status=Status.ALREADY_INVITED, token=None, reason=reason)
        if one.token and current.get(one.session) != digest_of(one.token)
        else one
        for one in invitations
    ]


def _store_whole(
    batch: _Batch, candidates: Sequence[_Candidate], connection: Connection
) -> list[Invitation]:
    number = _begin(batch, False, connection)
    invitations, counts = _store_part(batch, number, candidates, connection)
    _finish(batch, counts, connection)
    return invitations


def _begin(batch: _Batch, in_parts: bool, connection: Connection) -> int:
    """The number of the roster, which an earlier sending may have begun."""
    lock_publishing(connection)
    number: int | None = connection.scalar(select(rosters.c.number).filter_by(id=batch.roster_id))
    if number is not None:
        return number
    if in_parts:
        audit(connection, batch.key_id, "test.invite_begin", batch.test, roster=batch.roster_id)
    roster = insert(rosters).values(
        id=batch.roster_id,
        test=batch.test,
        owner_digest=batch.owner_digest,
        headers=list(batch.headers),
        created_at=time.time(),
    )
    return int(connection.execute(roster.returning(rosters.c.number)).scalar_one())


def _finish(batch: _Batch, counts: Counter[str], connection: Connection) -> None:
    lock_publishing(connection)
    unfinished = update(rosters).filter_by(id=batch.roster_id, finished_at=None)
    connection.execute(unfinished.values(finished_at=time.time()))
    if counts.total():
        audit(connection, batch.key_id, "test.invite", batch.test, **counts, roster=batch.roster_id)


def _store_part(
    batch: _Batch, number: int, candidates: Sequence[_Candidate], connection: Connection
) -> tuple[list[Invitation], Counter[str]]:
    """Each candidate's invitation, and how many changes of each kind that took."""
    lock_publishing(connection)
    plan_afresh(connection)
    part = {"number": number, "first": candidates[0].position, "last": candidates[-1].position}
    if batch.owner_digest and connection.execute(_STORED, part).all():
        return [], Counter()
    theirs = {"of": batch.test, "who": [one.invitee.examinee for one in candidates]}
    if connection.dialect.name == "postgresql":
        # Nobody may start between being found unstarted and having their link replaced.
        connection.execute(_LOCK_INVITED, theirs).all()
    earlier: defaultdict[str, list[Row[Any]]] = defaultdict(list)
    for session in connection.execute(_EARLIER, theirs):
        earlier[session.examinee].append(session)
    changes = _Changes(batch, number)
    invitations = [changes.invite(one, earlier[one.invitee.examinee]) for one in candidates]
    changes.store(connection)
    if batch.owner_digest:
        by_attempt = connection.execute(_NUMBERS.order_by(sessions.c.attempt), theirs)
        latest = {session.examinee: session.number for session in by_attempt}
        rows = (
            (number, one.position, latest[who], one.invitee.cells, status, reason, bool(token))
            for one, (who, status, _, token, reason) in zip(candidates, invitations, strict=True)
        )
        _ADD_ROWS.run(connection, rows)
    return invitations, changes.counts


class _Changes:
    """What one write does to sessions, gathered so that each kind of change is one statement."""

    def __init__(self, batch: _Batch, roster_number: int) -> None:
        self._batch, self._roster_number = batch, roster_number
        self._rows: dict[Bulk, list[Sequence[Any]]] = {_ADD: [], _REVISE: [], _RELINK: []}
        self._interrupted: list[str] = []
        self.counts = Counter(invited=0, renewed=0, revised=0)

    def invite(self, candidate: _Candidate, earlier: Sequence[Row[Any]]) -> Invitation:
        """`earlier` has the person's sessions, the latest last."""
        one, last = candidate.invitee, earlier[-1] if earlier else None
        outcome = partial(Invitation, one.examinee)
        if last and candidate.is_newcomer and differences(one.attributes, last.attributes or {}):
            reason = "Someone with this name and other details was invited at the same time."
            return outcome(Status.NAMESAKE, None, None, reason)
        if last and last.state == State.ACTIVE:
            return self._started(candidate, last)
        if not has_attempt_left(self._batch.design, (session.state for session in earlier)):
            return outcome(Status.NO_ATTEMPTS_LEFT, None, None)
        if candidate.shortage:
            return outcome(Status.TOO_FEW_UNSEEN, None, None, candidate.shortage)
        terms = _terms(one, last)
        outcome = partial(outcome, reason=_on_extra_time(one, last, terms["extra_time_percent"]))
        if last is None or last.state not in OPEN:
            own = {"attempt": len(earlier) + 1, "roster_number": self._roster_number}
            self._rows[_ADD].append(_values_of(candidate.row | terms | own))
            self.counts["invited"] += 1
            return outcome(Status.INVITED, candidate.row["id"], candidate.token)
        if any(terms[name] != getattr(last, name) for name in _TERMS):
            self._rows[_REVISE].append([*(terms[name] for name in _TERMS), last.number])
            self.counts["revised"] += 1
        if last.unshown:
            return outcome(Status.INVITED, last.id, self._relink(candidate, last, "invited"))
        if self._batch.renew is Renew.NONE:
            return outcome(Status.ALREADY_INVITED, last.id, None)
        return outcome(Status.ALREADY_INVITED, last.id, self._relink(candidate, last, "renewed"))

    def store(self, connection: Connection) -> None:
        for statement, rows in self._rows.items():
            if rows:
                statement.run(connection, rows)
        for session in self._interrupted:
            audit(connection, self._batch.key_id, "session.link", session, test=self._batch.test)

    def _started(self, candidate: _Candidate, session: Row[Any]) -> Invitation:
        one, token, reason = candidate.invitee, None, None
        if self._batch.renew is Renew.OPEN:
            token = self._relink(candidate, session, "renewed")
            self._interrupted.append(session.id)
        if one.extra_time_percent not in (None, session.extra_time_percent):
            reason = f"Their extra time stays at {session.extra_time_percent:g}%."
        return Invitation(one.examinee, Status.ALREADY_STARTED, session.id, token, reason)

    def _relink(self, candidate: _Candidate, session: Row[Any], counted_as: str) -> str:
        digest = candidate.row["token_digest"]
        self._rows[_RELINK].append([digest, self._roster_number, session.number])
        self.counts[counted_as] += 1
        return candidate.token


def _terms(one: Invitee, last: Row[Any] | None) -> dict[str, Any]:
    """What the roster leaves blank stays as it was. A start holds for one attempt only.

    Extra time that only repeats the last roster's undoes no change that was made since.
    """
    percent, listed, start = one.extra_time_percent, one.extra_time_percent, one.start
    if last and listed in (None, last.listed_percent):
        percent, listed = last.extra_time_percent, last.listed_percent
    if start is None and last and last.state == State.INVITED:
        start = last.start
    attributes = updated(last.attributes, one.attributes) if last else one.attributes
    return dict(zip(_TERMS, (percent or 0, listed, start, attributes or None), strict=True))


def _on_extra_time(one: Invitee, last: Row[Any] | None, percent: float) -> str | None:
    """A sentence, if this person's extra time may not be what the sender expects."""
    if last and percent != last.extra_time_percent:
        return f"Their extra time changes from {last.extra_time_percent:g}% to {percent:g}%."
    if one.extra_time_percent not in (None, percent):
        return f"Their extra time stays at {percent:g}%, which was set after the last roster."
    for header, text in () if percent else one.attributes.items():
        if _LIKE_EXTRA_TIME.search(text):
            return f"They have no extra time: {quoted(text)} under {quoted(header)} gives none."
    return None
