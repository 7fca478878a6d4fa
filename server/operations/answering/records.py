"""A session as it is stored, and how to find one."""

import secrets
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from cat.chance import checked_seed
from server.errors import Code, Refusal
from server.names import NAME
from server.operations.access.keys import TOKEN_PREFIX, digest_of
from server.store.database import Database
from server.store.tables import sessions


class State(StrEnum):
    INVITED = "invited"
    ACTIVE = "active"
    FINISHED = "finished"
    EXPIRED = "expired"
    VOID = "void"


class Record(NamedTuple):
    """The columns of `sessions` that delivery needs. Answers change those from `state` on."""

    number: int
    id: str
    test: str
    test_version_id: int
    examinee: str
    seed: int
    start: float | None
    extra_time_percent: float
    seen: list[str]
    started_at: float | None
    ends_at: float | None
    timed_out: list[int] | None
    rescorings: list[dict[str, Any]] | None
    correction: int
    outage_seconds: float
    on_page: bool
    state: str
    moves: int
    stop_reason: str | None
    decision: str | None
    finished_at: float | None
    answered: int
    given: list[str]
    reserved: list[str]
    scores: list[int]
    issued_at: float | None
    item_outage_seconds: float
    allowance_seconds: float | None
    due_at: float | None
    relaxed: int
    ability: float | None
    see: float | None
    extreme: bool | None

    @property
    def position(self) -> int | None:
        """The position that awaits an answer, if any does."""
        return self.answered + 1 if self.state == State.ACTIVE else None

    @property
    def is_paused(self) -> bool:
        """Whether an item has timed out, and the next is chosen but not yet handed out."""
        return self.state == State.ACTIVE and self.issued_at is None

    def is_due(self, now: float) -> bool:
        """Whether time has brought a change that is not yet made."""
        return self.due_at is not None and self.due_at <= now

    def columns(self) -> dict[str, Any]:
        """What a statement stores. The number is the database's to give."""
        return dict(zip(self._fields[1:], self[1:], strict=True))


PROGRESS = Record._fields[Record._fields.index("state") :]
RECORD_COLUMNS = [sessions.c[name] for name in Record._fields]
RECORDS = select(*RECORD_COLUMNS)
_BY_ID = RECORDS.where(sessions.c.id == bindparam("id"))
_BY_IDS = RECORDS.where(sessions.c.id.in_(bindparam("ids", expanding=True)))
_BY_TOKENS = RECORDS.add_columns(sessions.c.token_digest).where(
    sessions.c.token_digest.in_(bindparam("digests", expanding=True))
)


def unstarted(test: str, test_version_id: int, examinee: str) -> Record:
    """A session that has been given no item, and is not stored yet."""
    fields: dict[str, Any] = dict.fromkeys(Record._fields)
    fields |= {name: [] for name in ("seen", "given", "reserved", "scores")}
    fields |= dict.fromkeys(("number", "extra_time_percent", "moves", "answered", "relaxed"), 0)
    fields |= dict.fromkeys(("correction", "outage_seconds", "item_outage_seconds"), 0)
    fields |= {"id": secrets.token_hex(16), "seed": checked_seed(None), "state": State.INVITED}
    fields |= {"test": test, "test_version_id": test_version_id, "examinee": examinee}
    return Record(**fields)._replace(on_page=False)


def find_session(database: Database, session_id: str) -> Record:
    row = database.row(_BY_ID, id=session_id) if NAME.fullmatch(session_id) else None
    if row is None:
        raise no_such_session()
    return Record._make(row)


def no_such_session() -> Refusal:
    return Refusal(Code.not_found, "There is no session with this id.")


def find_sessions(database: Database, ids: Iterable[str]) -> dict[str, Record]:
    """Those of these sessions that exist, by id."""
    if not (ids := list(filter(NAME.fullmatch, ids))):
        return {}
    records = map(Record._make, database.rows(_BY_IDS, ids=ids))
    return {record.id: record for record in records}


def sessions_of(database: Database, secrets: Iterable[str]) -> dict[str, Record]:
    """The session that each secret opens, for those that are tokens."""
    tokens = {digest_of(secret): secret for secret in secrets if secret.startswith(TOKEN_PREFIX)}
    rows = database.rows(_BY_TOKENS, digests=list(tokens)) if tokens else ()
    return {tokens[row[-1]]: Record._make(row[:-1]) for row in rows}
