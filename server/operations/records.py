"""A session as it is stored, and how to find one."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import bindparam, select

from server.errors import Code, Refusal
from server.names import NAME
from server.operations.keys import TOKEN_PREFIX, digest_of
from server.store.database import Database
from server.store.tables import sessions


class State(StrEnum):
    ACTIVE = "active"
    FINISHED = "finished"


class Record(NamedTuple):
    """The columns of `sessions` that delivery and results need. Those from `state` on change."""

    number: int
    id: str
    test: str
    test_version_id: int
    examinee: str
    seed: int
    start: float
    seen: list[str]
    started_at: float
    state: str
    stop_reason: str | None
    decision: str | None
    finished_at: float | None
    answered: int
    given: list[str]
    reserved: list[str]
    scores: list[int]
    issued_at: float
    relaxed: int
    ability: float | None
    see: float | None
    extreme: bool | None

    @property
    def position(self) -> int | None:
        """The position that awaits an answer, if any does."""
        return self.answered + 1 if self.state == State.ACTIVE else None


PROGRESS = Record._fields[Record._fields.index("state") :]
RECORD_COLUMNS = [sessions.c[name] for name in Record._fields]
RECORDS = select(*RECORD_COLUMNS)
_BY_ID = RECORDS.where(sessions.c.id == bindparam("id"))
_BY_TOKEN = RECORDS.where(sessions.c.token_digest == bindparam("digest"))


def find_session(database: Database, session_id: str) -> Record:
    row = database.row(_BY_ID, id=session_id) if NAME.fullmatch(session_id) else None
    if row is None:
        raise Refusal(Code.not_found, "There is no session with this id.")
    return Record._make(row)


def session_of(database: Database, secret: str) -> Record | None:
    """The session that a secret opens, if it is a token."""
    if not secret.startswith(TOKEN_PREFIX):
        return None
    row = database.row(_BY_TOKEN, digest=digest_of(secret))
    return None if row is None else Record._make(row)
