"""One session in full: its result, and each answer as it counts towards that result."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from cat.arrays import Ints
from cat.bank import Bank
from itembank.reports.figures.key_map import Pattern
from server.operations.answering.records import Record, find_session
from server.operations.answering.views import Summary, summary
from server.operations.delivery.results import counted, current_result, current_scores
from server.operations.delivery.timekeeping import settled
from server.operations.publishing.editions import Edition
from server.operations.store import Store
from server.store.tables import answers


class Step(NamedTuple):
    """The `score` is the one that stands. The estimate is the one made during the test."""

    position: int
    item: str
    difficulty: float | None
    response: Any
    score: int
    top_score: int
    seconds: float
    allowance_seconds: float
    ability: float | None
    see: float | None
    counted: bool
    timed_out: bool
    unexpected: bool


class History(NamedTuple):
    """`pattern` is None unless the session has a measure."""

    edition: Edition
    summary: Summary
    steps: list[Step]
    pattern: Pattern | None


def session_history(store: Store, session_id: str) -> History:
    record = settled(store, find_session(store.database, session_id), store.clock())
    edition = store.edition(record.test_version_id)
    scores, without = current_scores(record)
    bank = edition.bank
    if record.rescorings:
        bank = store.bank(record.rescorings[-1]["bank_version_id"])
    indices = counted(edition, record, without)
    ability, see, extreme, _ = current_result(record)
    pattern, odd = None, dict.fromkeys(indices, False)
    if indices and ability is not None and see is not None:
        rows = np.array([bank.index[record.given[index]] for index in indices])
        points = np.array([scores[index] for index in indices], np.int8)
        own, items = _measures_of(bank, rows), np.arange(len(rows), dtype=np.int32)
        pattern = Pattern(own, items, points, edition.design, ability, see, bool(extreme))
        odd = dict(zip(indices, pattern.unexpected().tolist(), strict=True))
    steps = []
    for index, answer in enumerate(_answers(store, record)):
        row = bank.index.get(answer.item)
        measured = row is not None and bank.measured[row]
        step = Step(
            position=answer.position,
            item=answer.item,
            difficulty=float(bank.difficulty[row]) if measured else None,
            response=answer.response,
            score=scores[index],
            top_score=int(bank.max_score[row]) if measured else edition.top_score(answer.item),
            seconds=answer.answered_at - answer.issued_at,
            allowance_seconds=answer.allowance_seconds or 0,
            ability=answer.ability,
            see=answer.see,
            counted=index in odd,
            timed_out=answer.position in (record.timed_out or ()),
            unexpected=odd.get(index, False),
        )
        steps.append(step)
    return History(edition, summary(store, record), steps, pattern)


def _measures_of(bank: Bank, rows: Ints) -> Bank:
    """A bank of just these items, which is quick to send to the process that draws them."""
    slopes, floors = bank.discrimination[rows], bank.guessing[rows]
    ids = [bank.ids[row] for row in rows]
    return Bank(ids, bank.steps[rows], discrimination=slopes, guessing=floors)


def _answers(store: Store, record: Record) -> list[Any]:
    """Those that the record knows of. Another may have come since it was read."""
    query = select(answers).filter_by(session_number=record.number).order_by(answers.c.position)
    return list(store.database.rows(query.where(answers.c.position <= record.answered)))
