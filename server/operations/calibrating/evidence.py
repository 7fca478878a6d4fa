"""The stored answers of a test that still say something about a version of its bank."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Row, select

from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.questions.content import meaning
from itembank.responses import Responses
from server.operations.administration.exports import session_pages
from server.operations.answering.records import State
from server.operations.store import Store
from server.store.tables import answers, bank_versions, sessions, test_versions

REASONS = ("void", "timed_out", "rescored_without", "changed", "other_bank")

_SESSIONS = select(
    *sessions.c["number", "state", "start", "started_at", "answered", "timed_out", "rescorings"],
    sessions.c.test_version_id,
)
_ANSWERS = select(
    *answers.c["session_number", "position", "item", "score"],
    answers.c.answered_at - answers.c.issued_at,
)


class Evidence(NamedTuple):
    """Sessions are in the order in which they began. `left_out` counts answers by reason."""

    responses: Responses
    seconds: "pd.Series[float]"
    left_out: dict[str, int]


def gather_evidence(store: Store, test: str, version: Row[Any]) -> Evidence:
    """Every answer that counts, from sessions of any version of the test. Nothing is written."""
    bank, left_out = store.bank(version.id), Counter[str]()
    people: dict[int, Row[Any]] = {}
    kept: list[tuple[int, int, int, float]] = []
    for session, item, score, seconds, reason in _judged(store, test, version):
        if reason:
            left_out[reason] += 1
        else:
            people[session.number] = session
            kept.append((session.number, bank.index[item], score, seconds))
    if not kept:
        remedy = "Refresh it once people have taken it."
        raise InputError(
            Problem("The test has no answers that count.", remedy, "test", code="too_little_data")
        )
    order = sorted(people.values(), key=lambda session: (session.started_at, session.number))
    numbers, rows, scores, times = map(np.array, zip(*kept, strict=True))
    persons = pd.Index([session.number for session in order]).get_indexer(pd.Index(numbers))
    answered, items = np.unique(rows, return_inverse=True)
    ids, names = [bank.ids[row] for row in answered], [str(session.number) for session in order]
    editions = {session.test_version_id for session in order}
    responses = Responses(
        Responses.from_answers(persons, items, scores, ids, names).cells,
        tuple(ids),
        names,
        source="The test's answers",
        adaptive=not all(store.edition(own).design.pilot for own in editions),
        person_columns={"start": [str(session.start) for session in order]},
        scored=True,
    )
    timed = pd.Series(times, pd.MultiIndex([names, ids], [persons.tolist(), items.tolist()]), float)
    return Evidence(responses, timed, {reason: left_out[reason] for reason in REASONS})


def _judged(
    store: Store, test: str, version: Row[Any]
) -> Iterator[tuple[Row[Any], str, int, float, str | None]]:
    """Each answer's session, item, score and seconds, and why it stays out, if it does."""
    bank = store.bank(version.id)

    @cache
    def unchanged(test_version_id: int) -> set[str] | None:
        query = select(bank_versions).join(test_versions)
        (own,) = store.database.rows(query.where(test_versions.c.id == test_version_id))
        return _unchanged(store.bank(own.id), bank) if own.name == version.name else None

    for page in session_pages(store, test, _SESSIONS):
        by_number = {session.number: session for session in page}
        of_page = _ANSWERS.where(answers.c.session_number.in_(by_number))
        for answer in store.database.rows(of_page):
            number, position, item, score, seconds = tuple(answer)
            session = by_number[number]
            # One that came after its session was read may be a timeout.
            if position <= session.answered:
                reason = _reason(session, position, item, unchanged(session.test_version_id))
                yield session, item, score, seconds, reason


def _reason(session: Row[Any], position: int, item: str, unchanged: set[str] | None) -> str | None:
    if session.state == State.VOID:
        return "void"
    if position in (session.timed_out or ()):
        return "timed_out"
    if session.rescorings and item in session.rescorings[-1]["without"]:
        return "rescored_without"
    if unchanged is None:
        return "other_bank"
    return None if item in unchanged else "changed"


def _unchanged(then: Bank, now: Bank) -> set[str]:
    """The items that ask and score as they did, less those withdrawn before they had a measure."""
    withdrawn = now.has_status(Status.RETIRED) & ~now.measured
    same = set()
    for item in now.index.keys() & then.index.keys():
        tops = {bank.max_score[bank.index[item]] for bank in (then, now)} - {0}
        if len(tops) < 2 and meaning(then, item) == meaning(now, item):
            same.add(item)
    return same.difference(compress(now.ids, withdrawn))
