"""Starting a session and taking its answers.

The engine's step runs outside any transaction, on the record as it was read. The write then
succeeds only if the record has not moved on, so of racing answers exactly one is kept.
"""

import secrets
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from cat.engine import ENGINE_VERSION
from cat.errors import InputError, Problem
from cat.session import Session
from server.errors import Code, Refusal
from server.operations.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.records import RECORD_COLUMNS, Record, State, find_session
from server.operations.store import Edition, Store
from server.operations.tests import find_test
from server.store.tables import answers, sessions

_ACTIVE = sessions.c.state == State.ACTIVE
_ADD_SESSION = insert(sessions).returning(*RECORD_COLUMNS)
_REISSUE = (
    update(sessions)
    .where(sessions.c.test == bindparam("of"), sessions.c.examinee == bindparam("who"), _ACTIVE)
    .returning(*RECORD_COLUMNS)
)
_ADVANCE = update(sessions).where(
    sessions.c.number == bindparam("session"), sessions.c.answered == bindparam("before"), _ACTIVE
)
_ADD_ANSWER = insert(answers)
_ANSWER = select(answers.c.response, answers.c.score).where(
    answers.c.session_number == bindparam("session"), answers.c.position == bindparam("position")
)


class Answer(NamedTuple):
    """Either a response, which the server scores, or a score from a trusted caller."""

    response: Any = None
    score: int | None = None


class Started(NamedTuple):
    record: Record
    token: str
    created: bool


def start_session(store: Store, test: str, examinee: str, seed: int | None = None) -> Started:
    """Start a session, or give the examinee's active one a token that replaces its last."""
    test_version_id = find_test(store, test).id
    edition = store.edition(test_version_id)
    session = Session(edition.bank, edition.design, seed=seed)
    token = new_secret(TOKEN_PREFIX)
    now = time.time()
    reissue = {"of": test, "who": examinee, "token_digest": digest_of(token)}
    row = _progress(session, now) | {
        "id": secrets.token_hex(16),
        "token_digest": digest_of(token),
        "test": test,
        "test_version_id": test_version_id,
        "examinee": examinee,
        "seed": session.seed,
        "start": edition.design.start,
        "engine_version": ENGINE_VERSION,
        "started_at": now,
    }

    def start(connection: Connection) -> Started:
        if active := connection.execute(_REISSUE, reissue).first():
            return Started(Record._make(active), token, created=False)
        added = connection.execute(_ADD_SESSION, row).one()
        return Started(Record._make(added), token, created=True)

    return store.database.write(start)


def submit_answer(store: Store, record: Record, position: int, answer: Answer) -> Record:
    """Record an answer once, however often it is sent, and return the session as it now is."""
    if position == record.position:
        if advanced := _advance(store, record, answer):
            return advanced
        record = find_session(store.database, record.id)
    if 1 <= position <= record.answered:
        (kept,) = store.database.rows(_ANSWER, session=record.number, position=position)
        edition = store.edition(record.test_version_id)
        with suppress(InputError):
            if _scored(edition, record.given[position - 1], answer) == tuple(kept):
                return record
        raise Refusal(Code.answer_conflict)
    if record.position is None:
        raise Refusal(Code.session_closed)
    raise Refusal(Code.wrong_position, f"The pending item is at position {record.position}.")


def _advance(store: Store, record: Record, answer: Answer) -> Record | None:
    """Answer the pending item. Returns None if another request changed the session first."""
    edition = store.edition(record.test_version_id)
    item = record.given[-1]
    response, score = _scored(edition, item, answer)
    session = Session.resume(
        edition.bank, edition.design, seed=record.seed, items=record.given, scores=record.scores
    )
    session.answer(score)
    now = time.time()
    progress = _progress(session, now)
    advance = progress | {"session": record.number, "before": record.answered}
    row = _estimate(session) | {
        "session_number": record.number,
        "position": record.position,
        "item": item,
        "response": response,
        "score": score,
        "issued_at": record.issued_at,
        "answered_at": now,
    }

    def keep(connection: Connection) -> bool:
        if not connection.execute(_ADVANCE, advance).rowcount:
            return False
        connection.execute(_ADD_ANSWER, row)
        return True

    return record._replace(**progress) if store.database.write(keep) else None


def _scored(edition: Edition, item: str, answer: Answer) -> tuple[Any, int]:
    """The response as it is stored, and its score."""
    if answer.score is not None:
        return None, answer.score
    question = edition.question(item)
    if question is None:
        remedy = 'Send {"score": …} with a delivery key.'
        raise InputError(Problem("This item has no question to score.", remedy, "response"))
    try:
        return question.canonical(answer.response), question.score(answer.response)
    except InputError as error:
        # The place and source could name the item, which an examinee must not learn.
        raise InputError(replace(fault, place="response") for fault in error.problems) from None


def _progress(session: Session, now: float) -> dict[str, Any]:
    """The columns of `sessions` that follow the engine."""
    answered = list(session.items)
    return _estimate(session) | {
        "state": State.FINISHED if session.done else State.ACTIVE,
        "stop_reason": session.stop_reason,
        "finished_at": now if session.done else None,
        "answered": len(answered),
        "given": answered if session.done else [*answered, session.item],
        "scores": list(session.scores),
        "issued_at": now,
    }


def _estimate(session: Session) -> dict[str, Any]:
    if session.ability is None:
        return {"ability": None, "see": None, "extreme": None}
    return {"ability": session.ability, "see": session.see, "extreme": session.extreme}
