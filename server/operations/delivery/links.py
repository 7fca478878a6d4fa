"""Examinees' links once they are made: showing them again, replacing one, and what may ail them."""

import ipaddress
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row, func, select, update

from cat.errors import Problem
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.operations.access.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.answering.records import Record, State
from server.operations.audit import audit
from server.operations.delivery.admission import OPEN, sessions_in_test
from server.operations.delivery.invitations import Invitation, Status, derive_token
from server.operations.delivery.namesakes import people_like
from server.operations.publishing.banks import has_questions
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions, roster_rows, rosters, sessions

# What has become of a link since it was made, if it no longer opens a test.
REPLACED, VOID = "replaced", "void"
MAX_RECENT_ROSTERS = 100

_FINISHED = select(rosters).where(rosters.c.finished_at.is_not(None))
_ROWS = (
    select(
        roster_rows, *sessions.c["id", "examinee", "state", "token_digest", "extra_time_percent"]
    )
    .add_columns(sessions.c.attributes)
    .join_from(roster_rows, sessions)
)
_HAS_SESSION = (Status.INVITED, Status.ALREADY_INVITED, Status.ALREADY_STARTED)


class SentRow(NamedTuple):
    """A row of a roster and what came of it. `session` is the person's latest at that time."""

    cells: Sequence[str]
    invitation: Invitation
    session: str
    extra_time_percent: float
    attributes: dict[str, str] | None


class RecentRoster(NamedTuple):
    id: str
    created_at: float
    first_examinee: str
    people: int


def find_roster(database: Database, test: str, roster_id: str, secret: str) -> Row[Any] | None:
    """A finished roster, if its tokens come from this secret."""
    own = {"id": roster_id, "test": test, "owner_digest": digest_of(secret)}
    return database.row(_FINISHED.filter_by(**own)) if roster_id.isalnum() else None


def recent_rosters(database: Database, test: str, secret: str) -> list[RecentRoster]:
    """The latest whose links this secret can show again, less those that made none."""
    own = roster_rows.c.roster_number == rosters.c.number
    first = _ROWS.with_only_columns(sessions.c.examinee).where(own).order_by("position").limit(1)
    people = select(func.count()).where(own)
    linked = select(1).where(own, roster_rows.c.has_link).exists()
    query = _FINISHED.filter_by(test=test, owner_digest=digest_of(secret)).where(linked)
    query = query.with_only_columns(
        rosters.c.id, rosters.c.created_at, first.scalar_subquery(), people.scalar_subquery()
    )
    latest = query.order_by(rosters.c.number.desc()).limit(MAX_RECENT_ROSTERS)
    return list(map(RecentRoster._make, database.rows(latest)))


def sent_rows(database: Database, roster: Row[Any], secret: str) -> list[SentRow]:
    """A roster's rows with the links that they got, less anyone erased. Call this by `offload`."""
    query = _ROWS.where(roster_rows.c.roster_number == roster.number).order_by("position")
    rows = []
    for row in database.rows(query):
        token = derive_token(secret, roster.id, row.position) if row.has_link else None
        status, session = row.status, row.id if row.status in _HAS_SESSION else None
        if session and row.state == State.VOID:
            status = VOID
        elif token and digest_of(token) != row.token_digest:
            status = REPLACED
        invitation = Invitation(row.examinee, status, session, token, row.reason)
        rows.append(SentRow(row.cells, invitation, row.id, row.extra_time_percent, row.attributes))
    return rows


def replace_link(store: Store, test: str, examinee: str, key_id: int | None) -> Invitation:
    """Give one person's open session a new token. No clock starts, stops or moves."""
    record, token = _open_session(store, test, examinee), new_secret(TOKEN_PREFIX)
    relink = update(sessions).filter_by(id=record.id)

    def replace(connection: Connection) -> None:
        connection.execute(relink.values(token_digest=digest_of(token), roster_number=None))
        audit(connection, key_id, "session.link", record.id, test=test)

    store.database.write(replace)
    status = Status.ALREADY_STARTED if record.state == State.ACTIVE else Status.ALREADY_INVITED
    return Invitation(examinee, status, record.id, token)


def is_local_link(url: str) -> bool:
    """Whether a link opens only on the computer that the server runs on."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def link_warnings(database: Database, test: Row[Any], prefix: str) -> list[Problem]:
    """Why links that begin with `prefix` may not let people take this version of a test."""
    warnings = []
    if is_local_link(prefix):
        message = f"Links to {urlsplit(prefix).hostname} open only on this computer."
        remedy = (
            "For others, start the server with `--host 0.0.0.0`, and with `RASCHCAT_PUBLIC_URL` "
            "set to the address that they use. Then put that address in any links already made."
        )
        warnings.append(Problem(message, remedy, code="unreachable"))
    (bank,) = database.rows(select(bank_versions).filter_by(id=test.bank_version_id))
    if not has_questions(database, bank):
        message = "This test's bank has no questions, so a link has nothing to show."
        remedy = "Add them and publish the test again, unless your own site shows the items."
        warnings.append(Problem(message, remedy, code="missing_question"))
    return warnings


def _open_session(store: Store, test: str, examinee: str) -> Record:
    find_test(store, test)
    own = sessions_in_test(store, test, examinee)
    if not own:
        alike = offload(store.database, people_like, test, [examinee])
        hint = f' Did you mean "{alike[0].examinee}"?' if alike else ""
        raise Refusal(Code.not_found, f"Nobody of this name has been invited to the test.{hint}")
    if own[-1].state not in OPEN:
        raise Refusal(Code.session_closed, "Their session has ended. Invite them again.")
    return own[-1]
