"""The things that change a session: its start, an answer, and a change that needs no engine."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection

from cat.engine import ENGINE_VERSION
from cat.live.exposure import Exposure
from cat.live.session import Session
from server.operations.answering.records import Record, State
from server.operations.delivery.clocks import allowance, due, end_of_test
from server.operations.delivery.results import concluded
from server.operations.publishing.editions import Edition


class Outcome(NamedTuple):
    """The session after a move, and the row that the move stores in `sessions` or `answers`."""

    record: Record
    row: dict[str, Any]


class Start(NamedTuple):
    """The first item of a session. `record` has a number if it is stored, as an invitation is.

    `columns` holds those of a new row that a record lacks.
    """

    record: Record
    columns: dict[str, Any]
    now: float

    def play(self, edition: Edition, exposure: Exposure | None) -> Outcome:
        record, design, now = self.record, edition.design, self.now
        session = edition.session(
            edition.bank,
            design,
            record.seed,
            start=record.start,
            seen=record.seen,
            exposure=exposure,
        )
        ends_at = end_of_test(design, record.extra_time_percent, now)
        record = record._replace(start=session.start, started_at=now, ends_at=ends_at)
        record = _progressed(record, session, [], now, now)
        return Outcome(record, record.columns() | self.columns | {"engine_version": ENGINE_VERSION})


class Advance(NamedTuple):
    """An answer to the pending item of `record`, which came `at` a time, or the end of its time.

    The next item's clock starts at `issued_at`. After a timeout that is None, since nobody is there
    to be shown it.
    """

    record: Record
    response: Any
    score: int
    at: float
    issued_at: float | None

    @property
    def timed_out(self) -> bool:
        return self.issued_at is None

    def play(self, edition: Edition, exposure: Exposure | None) -> Outcome:
        record, now = self.record, self.at
        session = edition.session.resume(
            edition.bank,
            edition.design,
            seed=record.seed,
            items=record.given,
            scores=record.scores,
            # Checking a start costs as much as the step, and the design's own needs no check.
            start=None if record.start == edition.design.start else record.start,
            seen=record.seen,
            exposure=exposure,
        )
        session.answer(self.score)
        after = _progressed(record, session, [*record.scores, self.score], self.issued_at, now)
        if self.timed_out:
            after = after._replace(timed_out=[*(record.timed_out or ()), after.answered])
        row = {
            "session_number": record.number,
            "position": record.position,
            "item": record.given[-1],
            "response": self.response,
            "score": self.score,
            "ability": after.ability,
            "see": after.see,
            "extreme": after.extreme,
            "issued_at": now if record.issued_at is None else record.issued_at,
            "answered_at": now,
            "allowance_seconds": allowance(edition.design, record),
        }
        return Outcome(concluded(edition, after) if session.done else after, row)


class Amend(NamedTuple):
    """A change from `record` to `after`. If it is kept, `also` runs in the same transaction."""

    record: Record
    after: Record
    also: Callable[[Connection], None] | None = None

    def play(self, edition: Edition, exposure: Exposure | None) -> Outcome:
        record = self.after._replace(moves=self.record.moves + 1)
        return Outcome(record, record.columns())


Move = Start | Advance | Amend


def _progressed(
    before: Record, session: Session, scores: list[int], issued_at: float | None, now: float
) -> Record:
    """The record once every item that it was given has its score, and the engine has chosen."""
    item, ability = session.item, session.ability
    given = before.given if item is None else [*before.given, item]
    reserved: set[str] = set()
    if "testlet" in session.bank.columns:
        reserved = {issued for _, issued in session.tallies}.difference(given, [""])
    if before.item_outage_seconds or before.allowance_seconds is not None:
        before = before._replace(item_outage_seconds=0, allowance_seconds=None)
    return before._replace(
        state=State.FINISHED if item is None else State.ACTIVE,
        moves=before.moves + 1,
        stop_reason=session.stop_reason if item is None else None,
        decision=session.decision if item is None else None,
        finished_at=now if item is None else None,
        answered=len(scores),
        given=given,
        reserved=sorted(reserved),
        scores=scores,
        issued_at=issued_at,
        due_at=None if item is None else due(session.design, before, issued_at, now),
        relaxed=before.relaxed + session.relaxed,
        ability=ability,
        see=session.see,
        extreme=None if ability is None else session.extreme,
    )
