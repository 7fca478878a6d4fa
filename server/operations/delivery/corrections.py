"""Applying a test's corrections to its sessions, whenever they end.

A correction names a later version of the bank, or items to leave out. Each session notes the last
one that it has taken into account, and whoever reads its result applies the rest first.

No answer or original result changes. A session whose result does change gains an entry in its
`rescorings`, which the next correction builds on.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, select, text, update

from cat.bank import Bank
from cat.errors import Problem
from itembank.formats.tables.cells import quoted
from itembank.questions.base import response_text
from itembank.questions.content import meaning
from server.operations.answering.records import RECORDS, Record, State, find_session
from server.operations.delivery.results import counted, current_result, measured, original_result
from server.operations.publishing.editions import Edition, questions_of
from server.operations.store import Store
from server.store.tables import (
    HAS_RESULT,
    answers,
    bank_versions,
    corrections,
    sessions,
    test_versions,
)

SESSIONS_PER_WRITE = 200


class Correction(NamedTuple):
    """A row of `corrections`. With `reset`, it replaces earlier ones instead of adding to them."""

    test: str
    number: int
    test_version_id: int
    bank_version_id: int | None
    without: Sequence[str]
    reset: bool
    created_at: float


_OF_TEST = (
    select(*corrections.c[Correction._fields])
    .where(corrections.c.test == bindparam("of"))
    .order_by(corrections.c.number)
)
_NEWEST = (
    select(corrections.c.test, func.max(corrections.c.number).label("number"))
    .group_by(corrections.c.test)
    .subquery()
)
_UNFINISHED_WORK = select(_NEWEST.c.test).where(
    select(sessions.c.number)
    .where(text(HAS_RESULT), sessions.c.test == _NEWEST.c.test)
    .where(sessions.c.correction < _NEWEST.c.number)
    .exists()
)
_RESPONSES = (
    select(answers.c.session_number, answers.c.response)
    .where(answers.c.session_number.in_(bindparam("numbers", expanding=True)))
    .order_by(*answers.primary_key)
)
_KEEP = update(sessions).where(
    sessions.c.number == bindparam("session"), sessions.c.moves == bindparam("before")
)


def corrections_of(store: Store, test: str) -> list[Correction]:
    return [Correction._make(row) for row in store.database.rows(_OF_TEST, of=test)]


def lacks_correction(store: Store, record: Record) -> bool:
    has_result = record.state in (State.FINISHED, State.EXPIRED)
    return has_result and len(corrections_of(store, record.test)) > record.correction


def apply_corrections(store: Store, record: Record) -> Record:
    """The session with every correction of its test, if it has ended."""
    while lacks_correction(store, record):
        store_rescored(store, Rescorer(store, corrections_of(store, record.test)).rescore([record]))
        record = find_session(store.database, record.id)
    return record


def correct_sessions(store: Store, test: str | None = None) -> None:
    """Apply corrections to all the ended sessions that lack one, or to those of one test."""
    query = _UNFINISHED_WORK if test is None else _UNFINISHED_WORK.where(_NEWEST.c.test == test)
    while behind := store.database.rows(query):
        for (name,) in behind:
            known = corrections_of(store, name)
            rescorer = Rescorer(store, known)
            for page in uncorrected_sessions(store, name, len(known)):
                store_rescored(store, rescorer.rescore(page))


def uncorrected_sessions(store: Store, test: str, number: int) -> Iterator[list[Record]]:
    """Pages of the ended sessions that do not have the correction of this number."""
    behind = text(HAS_RESULT), sessions.c.test == test, sessions.c.correction < number
    numbers = sorted(
        row.number for row in store.database.rows(select(sessions.c.number).where(*behind))
    )
    for first in range(0, len(numbers), SESSIONS_PER_WRITE):
        page = sessions.c.number.in_(numbers[first : first + SESSIONS_PER_WRITE])
        rows = store.database.rows(RECORDS.where(page).order_by(sessions.c.number))
        yield [Record._make(row) for row in rows if row.state != State.VOID]


def store_rescored(store: Store, records: Sequence[Record]) -> None:
    """A session that has changed since it was read is left as it is, and so still lacks it."""
    rows = [
        {"session": record.number, "before": record.moves, "moves": record.moves + 1}
        | {"rescorings": record.rescorings, "correction": record.correction}
        for record in records
    ]
    if rows:
        store.database.write(partial(_keep, rows))


class Rescorer:
    """Works out new results, and stores nothing.

    An answer that the corrected bank cannot score is left out, and `problems` says why.
    """

    def __init__(self, store: Store, known: Sequence[Correction]) -> None:
        self._store, self._corrections = store, known
        self.problems: dict[str, Problem] = {}
        used = select(test_versions.c.bank_version_id).where(test_versions.c.name == known[0].test)
        named = bank_versions.c.id.in_({one.bank_version_id for one in known} - {None})
        query = select(*bank_versions.c["id", "name", "version"])
        rows = store.database.rows(query.where(named | bank_versions.c.id.in_(used)))
        self._banks = {row.id: row for row in rows}

    def rescore(self, records: Sequence[Record]) -> list[Record]:
        """The sessions with all the corrections."""
        rekeyed = any(one.bank_version_id for one in self._corrections)
        numbers = [record.number for record in records if rekeyed or record.rescorings]
        responses = defaultdict(list)
        for answer in self._store.database.rows(_RESPONSES, numbers=numbers):
            responses[answer.session_number].append(answer.response)
        return [self._rescored(record, responses[record.number]) for record in records]

    def _rescored(self, record: Record, responses: Sequence[Any]) -> Record:
        if not (pending := self._corrections[record.correction :]):
            return record
        record = record._replace(correction=len(self._corrections))
        edition, own = self._store.edition(record.test_version_id), self._bank_of(record)
        plain = {"bank_version_id": own.id, "without": [], "scores": record.scores}
        last = record.rescorings[-1] if record.rescorings else plain
        # `without` also has what that bank could not score, which a later one may.
        bank_id, without = last["bank_version_id"], set(last.get("dropped", last["without"]))
        for correction in pending:
            if correction.reset:
                bank_id, without = own.id, set()
            newer = self._banks.get(correction.bank_version_id)
            if newer and newer.name == own.name and newer.version >= own.version:
                bank_id = newer.id
            given = set(correction.without).intersection(record.given)
            without.update(item for item in given if self._reaches(correction, record, item))
        bank, dropped = self._store.bank(bank_id), sorted(without)
        scores = self._scores(
            edition, record, responses if bank_id != own.id else (), bank, without
        )
        result = measured(edition, record, bank, counted(edition, record, without), scores)
        if result.matches(original_result(record)):
            result = original_result(record)
        unchanged = (scores, sorted(without)) == (last["scores"], last["without"])
        unchanged &= dropped == last.get("dropped", last["without"])
        if unchanged and result.matches(current_result(record)):
            return record
        at = max(pending[-1].created_at, record.finished_at or 0)
        entry = {"at": at, "bank_version_id": bank_id, "without": sorted(without), "scores": scores}
        rescorings = [
            *(record.rescorings or ()),
            entry | {"dropped": dropped, "result": list(result)},
        ]
        return record._replace(rescorings=rescorings)

    def _bank_of(self, holder: Record | Correction) -> Row[Any]:
        return self._banks[self._store.design(holder.test_version_id).bank_version_id]

    def _reaches(self, correction: Correction, record: Record, item: str) -> bool:
        """A version that was published after an item was dropped may have mended its question."""
        if record.test_version_id <= correction.test_version_id:
            return True
        then, now = self._bank_of(correction), self._bank_of(record)
        old, new = self._store.bank(then.id), self._store.bank(now.id)
        same_item = then.name == now.name and item in old.index
        return same_item and meaning(old, item) == meaning(new, item)

    def _scores(
        self,
        edition: Edition,
        record: Record,
        responses: Sequence[Any],
        bank: Bank,
        without: set[str],
    ) -> list[int]:
        """The scores under a bank's keys. Items that it cannot score are added to `without`."""
        scores = list(record.scores)
        for index, (item, response) in enumerate(zip(record.given, responses, strict=False)):
            if response is not None and item in bank.index:
                asked, marked = edition.question(item), questions_of(bank).get(bank, item)
                score = marked.rescore(response, asked) if asked and marked else None
                scores[index] = score or 0
                if score is None and item not in without:
                    self._leave_out(
                        item, without, _unscorable(response, bool(asked and asked.options))
                    )
        for index in counted(edition, record, without):
            row = bank.index.get(item := record.given[index])
            if row is None or not bank.measured[row] or scores[index] > bank.max_score[row]:
                self._leave_out(
                    item, without, "This version lacks its measure, or one of its steps."
                )
        return scores

    def _leave_out(self, item: str, without: set[str], message: str) -> None:
        without.add(item)
        remedy = "Mend it in the bank, or rescore without it."
        self.problems[item] = Problem(message, remedy, f'item "{item}"', code="scoring_mismatch")


def _unscorable(response: Any, chosen: bool) -> str:
    if chosen:
        return f"This version lacks the option {response_text(response)}, which was chosen."
    return f"This version cannot score {quoted(response_text(response))}, which was typed."


def _keep(rows: Sequence[dict[str, Any]], connection: Connection) -> None:
    connection.execute(_KEEP, rows)
