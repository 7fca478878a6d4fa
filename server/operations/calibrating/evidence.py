"""The stored answers of a test that still say something about a version of its bank."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Row, select

from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.questions.content import image_names, meaning
from itembank.refreshing.proposal import Proposal, Review, Verdict
from itembank.responses import Responses, name_some
from server.operations.administration.exports import session_pages
from server.operations.answering.records import State
from server.operations.publishing.editions import questions_of
from server.operations.store import Store
from server.store.tables import answers, bank_versions, sessions, test_versions

REASONS = ("void", "timed_out", "rescored_without", "changed", "other_bank")

_WORDING = ("prompt", *OPTIONS, "dont_know", "most_choices")
_ASK_AGAIN = "Publish the test on this version of the bank, and refresh when more have taken it."
_WHY_CHANGED = {
    "reworded": "the wording, options or pictures have changed since",
    "unmarkable": "the scoring has changed since, and there is no response that it can mark",
}
_SESSIONS = select(
    *sessions.c["number", "state", "start", "started_at", "answered", "timed_out", "rescorings"],
    sessions.c.test_version_id,
)
_ANSWERS = select(
    *answers.c["session_number", "position", "item", "score", "response"],
    answers.c.answered_at - answers.c.issued_at,
)


class Evidence(NamedTuple):
    """Sessions are in the order in which they began. `left_out` counts answers by reason.

    `outdated` counts those left out as "changed" by cause and item, if the item is still in use.
    `marked_again` has the items on which the present key gives someone another score.
    """

    responses: Responses
    seconds: "pd.Series[float]"
    left_out: dict[str, int]
    outdated: dict[str, Counter[str]]
    marked_again: list[str]


class _Answer(NamedTuple):
    """`score` is by the present key. `reason` says why the answer stays out, if it does."""

    session: Row[Any]
    item: str
    stored_score: int
    score: int
    seconds: float
    reason: str | None


def gather_evidence(store: Store, test: str, version: Row[Any]) -> Evidence:
    """Every answer that counts, from sessions of any version of the test. Nothing is written."""
    bank, left_out = store.bank(version.id), Counter[str]()
    people: dict[int, Row[Any]] = {}
    kept: list[tuple[int, int, int, float]] = []
    outdated, marked_again = {cause: Counter[str]() for cause in _WHY_CHANGED}, set()
    for session, item, stored_score, score, seconds, reason in _judged(store, test, version):
        if reason in outdated:
            outdated[reason][item] += 1
            left_out["changed"] += 1
        elif reason:
            left_out[reason] += 1
        else:
            if score != stored_score:
                marked_again.add(item)
            people[session.number] = session
            kept.append((session.number, bank.index[item], score, seconds))
    if not kept:
        remedy = " ".join(_outdated_notes(outdated)) or "Refresh it once people have taken it."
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
    counts = {reason: left_out[reason] for reason in REASONS}
    return Evidence(
        responses, timed, counts, outdated, sorted(marked_again, key=bank.index.__getitem__)
    )


def explained(proposal: Proposal, evidence: Evidence) -> Proposal:
    """The proposal, saying which answers were marked again, and why an item has lost its own."""

    def with_cause(review: Review) -> Review:
        causes = [
            f"Earlier answers are left out ({count:,}), because {_WHY_CHANGED[cause]}."
            for cause, items in evidence.outdated.items()
            if (count := items[review.id])
        ]
        if not causes or review.verdict is not Verdict.TOO_RARE:
            return review
        return replace(review, reason=" ".join([review.reason, *causes, _ASK_AGAIN]))

    notes = [*proposal.notes, *_outdated_notes(evidence.outdated)]
    if items := evidence.marked_again:
        notes.append(f"Earlier answers are marked again by the present key: {name_some(items)}.")
    return replace(proposal, reviews=tuple(map(with_cause, proposal.reviews)), notes=tuple(notes))


def _outdated_notes(outdated: dict[str, Counter[str]]) -> list[str]:
    return [
        f"Earlier answers to {name_some(list(items))} are left out, because {_WHY_CHANGED[cause]}. "
        + _ASK_AGAIN
        for cause, items in outdated.items()
        if items
    ]


def _judged(store: Store, test: str, version: Row[Any]) -> Iterator[_Answer]:
    bank = store.bank(version.id)

    @cache
    def since(test_version_id: int) -> "_Changes | None":
        query = select(bank_versions).join(test_versions)
        (own,) = store.database.rows(query.where(test_versions.c.id == test_version_id))
        return _Changes(store.bank(own.id), bank) if own.name == version.name else None

    for page in session_pages(store, test, _SESSIONS):
        by_number = {session.number: session for session in page}
        of_page = _ANSWERS.where(answers.c.session_number.in_(by_number))
        for answer in store.database.rows(of_page):
            number, position, item, stored, response, seconds = tuple(answer)
            session = by_number[number]
            # One that came after its session was read may be a timeout.
            if position <= session.answered:
                score, reason = stored, _set_aside(session, position, item)
                if not reason:
                    changes = since(session.test_version_id)
                    score, reason = (
                        changes.mark(item, stored, response) if changes else (stored, "other_bank")
                    )
                yield _Answer(session, item, stored, score, seconds, reason)


def _set_aside(session: Row[Any], position: int, item: str) -> str | None:
    if session.state == State.VOID:
        return "void"
    if position in (session.timed_out or ()):
        return "timed_out"
    if session.rescorings and item in session.rescorings[-1]["without"]:
        return "rescored_without"
    return None


class _Changes:
    """What has become of the items of the version that a session was given."""

    def __init__(self, then: Bank, now: Bank) -> None:
        self._then, self._now = then, now
        withdrawn = compress(now.ids, now.has_status(Status.RETIRED) & ~now.measured)
        self._kept = (now.index.keys() & then.index.keys()).difference(withdrawn)
        changed = [item for item in self._kept if not self._is_same(item)]
        self._reworded = {item for item in changed if _wording(then, item) != _wording(now, item)}
        self._rekeyed = set(changed) - self._reworded

    def mark(self, item: str, score: int, response: object) -> tuple[int, str | None]:
        """An answer's score by the present key, or else why it has none."""
        if item not in self._kept:
            return score, "changed"
        if item in self._reworded:
            return score, "reworded"
        if item not in self._rekeyed:
            return score, None
        asked, marking = (questions_of(bank).get(bank, item) for bank in (self._then, self._now))
        new = (
            marking.rescore(response, asked) if asked and marking and response is not None else None
        )
        return (score, "unmarkable") if new is None else (new, None)

    def _is_same(self, item: str) -> bool:
        then, now = self._then, self._now
        tops = {bank.max_score[bank.index[item]] for bank in (then, now)} - {0}
        return len(tops) < 2 and meaning(then, item) == meaning(now, item)


def _wording(bank: Bank, item: str) -> list[object]:
    """What an examinee is shown. Judgment scoring adds an option that no cell has."""
    row, question = bank.index[item], questions_of(bank).get(bank, item)
    cells = {name: bank.columns[name][row] if name in bank.columns else "" for name in _WORDING}
    pictures = [bank.images[name].digest for name in image_names(cells)]
    return [cells, pictures, question and (question.kind, len(question.options))]
