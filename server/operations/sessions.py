"""Starting a session and taking its answers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select, update

from cat.errors import InputError, Problem
from server.errors import Code, Refusal
from server.operations.editions import Edition
from server.operations.keys import TOKEN_PREFIX, digest_of, new_secret
from server.operations.moves import Advance, Start
from server.operations.records import RECORD_COLUMNS, Record, State, find_session
from server.operations.store import Store
from server.operations.tests import find_test
from server.store.tables import answers, sessions

_OF_EXAMINEE = (sessions.c.test == bindparam("of")) & (sessions.c.examinee == bindparam("who"))
_EARLIER = select(sessions.c.state, sessions.c.given).where(_OF_EXAMINEE)
_REISSUE = (
    update(sessions)
    .where(_OF_EXAMINEE, sessions.c.state == State.ACTIVE)
    .returning(*RECORD_COLUMNS)
)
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


def start_session(
    store: Store, test: str, examinee: str, seed: int | None = None, start: float | None = None
) -> Started:
    """Start a session, or give the examinee's active one a token that replaces its last."""
    test_version_id = find_test(store, test).id
    edition, token = store.edition(test_version_id), new_secret(TOKEN_PREFIX)
    digest = digest_of(token)
    reissue = {"of": test, "who": examinee, "token_digest": digest}
    # A round fails only if another request has just started or ended this examinee's session.
    while True:
        earlier = store.database.rows(_EARLIER, of=test, who=examinee)
        if any(session.state == State.ACTIVE for session in earlier):
            if active := store.database.write(lambda db: db.execute(_REISSUE, reissue).first()):
                return Started(Record._make(active), token, created=False)
            continue
        seen = _left_out(edition, {item for session in earlier for item in session.given})
        move = Start(test_version_id, examinee, len(earlier) + 1, seed, start, seen, digest)
        if record := store.recorder.keep(edition, move):
            return Started(record, token, created=True)


def submit_answer(store: Store, record: Record, position: int, answer: Answer) -> Record:
    """Record an answer once, however often it is sent, and return the session as it now is."""
    edition = store.edition(record.test_version_id)
    if position == record.position:
        move = Advance(record, *_scored(edition, record.given[-1], answer))
        if advanced := store.recorder.keep(edition, move):
            return advanced
        record = find_session(store.database, record.id)
    if 1 <= position <= record.answered:
        (kept,) = store.database.rows(_ANSWER, session=record.number, position=position)
        with suppress(InputError):
            if _scored(edition, record.given[position - 1], answer) == tuple(kept):
                return record
        raise Refusal(Code.answer_conflict)
    if record.position is None:
        raise Refusal(Code.session_closed)
    raise Refusal(Code.wrong_position, f"The pending item is at position {record.position}.")


def _left_out(edition: Edition, seen: set[str]) -> list[str]:
    """The items that a new session must do without, if it can."""
    bank, design = edition.bank, edition.design
    left_out = sorted(item for item in seen if item in bank.index and not design.repeat_items)
    if not left_out:
        return []
    unseen = bank.usable.sum() - bank.usable[[bank.index[item] for item in left_out]].sum()
    try:
        if unseen < design.min_items:
            raise InputError(Problem(f"A test needs {design.min_items}, and {unseen} are left."))
        edition.engine.blueprint.opening(left_out)
    except InputError as error:
        message = f"{Code.too_few_unseen.meaning} Add items, or set `repeat_items` in the design."
        raise Refusal(Code.too_few_unseen, message, error.problems) from None
    return left_out


def _scored(edition: Edition, item: str, answer: Answer) -> tuple[Any, int]:
    """The response as it is stored, and its score."""
    if answer.score is not None:
        top = edition.top_score(item)
        if not 0 <= answer.score <= top:
            remedy = f"Give a whole number from 0 to {top}."
            raise InputError(Problem(f'This is not a score on item "{item}".', remedy, "score"))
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
