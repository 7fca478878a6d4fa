"""Taking a session's answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, select

from cat.errors import InputError, Problem
from server.errors import Code, Refusal
from server.operations.answering.moves import Advance
from server.operations.answering.recorder import Entry, prepare
from server.operations.answering.records import Record, State, find_session
from server.operations.delivery.outages import is_heartbeat_late
from server.operations.delivery.timekeeping import settled, shown
from server.operations.publishing.editions import Edition
from server.operations.store import Store
from server.store.tables import answers

_ANSWER = select(answers.c.response, answers.c.score).where(
    answers.c.session_number == bindparam("session"), answers.c.position == bindparam("position")
)


class Answer(NamedTuple):
    """Either a response, which the server scores, or a score from a trusted caller."""

    response: Any = None
    score: int | None = None


class Submission(NamedTuple):
    record: Record
    position: int
    answer: Answer
    arrived_at: float


def is_routine(store: Store, record: Record, position: int, arrived_at: float) -> bool:
    """Whether an answer needs no bank loaded, no shadow test solved and no write but its own."""
    edition = store.loaded_edition(record.test_version_id)
    if edition is None or edition.design.constraints or is_heartbeat_late(store):
        return False
    return position == record.position and not record.is_due(arrived_at)


def submit_answers(store: Store, submissions: Sequence[Submission]) -> list[Record | Exception]:
    """Record each answer once, however often it is sent, in one commit for all.

    Returns each session as it now is, or else the error that its answer met.
    """
    results: dict[int, Record | Exception] = {}
    pending, stale = dict(enumerate(submissions)), False
    while pending:
        entries: dict[int, Entry] = {}
        for index, submission in pending.items():
            try:
                step = _next_step(store, submission, stale)
            except Exception as error:
                results[index] = error
                continue
            if isinstance(step, Entry):
                entries[index] = step
            else:
                results[index] = step
        outcomes = zip(entries, store.recorder.keep_many(list(entries.values())), strict=True)
        results |= {index: outcome for index, outcome in outcomes if outcome is not None}
        # Another request has changed these sessions since they were read.
        pending, stale = {i: pending[i] for i in entries if i not in results}, True
    return [results[index] for index in range(len(submissions))]


def _next_step(store: Store, submission: Submission, stale: bool) -> Entry | Record:
    """The move that records an answer, or the session if it has this answer already."""
    record, position, answer, arrived_at = submission
    if stale:
        record = find_session(store.database, record.id)
    record = settled(store, record, arrived_at)
    if position == record.position:
        edition = store.edition(record.test_version_id)
        response, score = scored(edition, record, position, answer)
        return prepare(edition, Advance(record, response, score, arrived_at, store.clock()))
    if position in (record.timed_out or ()):
        raise Refusal(Code.too_late, "The time for this item ran out. Read the session to go on.")
    if 1 <= position <= record.answered:
        edition = store.edition(record.test_version_id)
        kept = store.database.row(_ANSWER, session=record.number, position=position)
        with suppress(InputError):
            if kept and _repeats(edition, record, position, answer, kept):
                # Our page first tells of any timeout, and then asks for the next item itself.
                return record if record.on_page else shown(store, record)
        raise Refusal(Code.answer_conflict)
    if record.state == State.INVITED:
        raise Refusal(Code.not_started)
    if record.state == State.FINISHED and record.stop_reason == "time":
        raise Refusal(Code.too_late, "The time for the test ran out.")
    if record.position is None:
        raise Refusal(Code.session_closed)
    raise Refusal(Code.wrong_position, f"The pending item is at position {record.position}.")


def _repeats(
    edition: Edition, record: Record, position: int, answer: Answer, kept: Row[Any]
) -> bool:
    """Whether an answer means what the kept one does, as 3,5 and 3.50 do."""
    response, score = scored(edition, record, position, answer)
    question = edition.question(record.given[position - 1])
    if question and None not in (response, kept.response):
        return question.read(response) == question.read(kept.response)
    return (response, score) == tuple(kept)


def scored(edition: Edition, record: Record, position: int, answer: Answer) -> tuple[Any, int]:
    """The response as it is stored, in the bank's own letters, and its score."""
    item = record.given[position - 1]
    if answer.score is not None:
        top = edition.top_score(item)
        if not 0 <= answer.score <= top:
            remedy = f"Give a whole number from 0 to {top}."
            message = f'This is not a score on item "{item}".'
            raise InputError(Problem(message, remedy, "score", code="invalid_response"))
        return None, answer.score
    question = edition.question(item)
    if question is None:
        remedy = 'Send {"score": …} with a delivery key.'
        message = "This item has no question to score."
        raise InputError(Problem(message, remedy, "response", code="missing_question"))
    try:
        options = edition.options(item, record.seed)
        response = question.stored(answer.response, options, edition.design.language)
        return response, question.score(response)
    except InputError as error:
        # The place and source could name the item, which an examinee must not learn.
        raise InputError(replace(fault, place="response") for fault in error.problems) from None
