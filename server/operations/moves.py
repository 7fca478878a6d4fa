"""The two things that change a session, as the engine plays them: its start, and an answer."""

import secrets
import time
from typing import Any, NamedTuple

from cat.engine import ENGINE_VERSION
from cat.exposure import Exposure
from cat.session import Session
from server.operations.editions import Edition
from server.operations.records import Record, State


class Outcome(NamedTuple):
    """The session after a move, and the row that the move adds to `sessions` or `answers`."""

    record: Record
    row: dict[str, Any]


class Start(NamedTuple):
    """`attempt` counts the examinee's sessions of this test, from 1."""

    test_version_id: int
    examinee: str
    attempt: int
    seed: int | None
    start: float | None
    seen: list[str]
    token_digest: str

    def play(self, edition: Edition, exposure: Exposure | None) -> Outcome:
        bank, design, now = edition.bank, edition.design, time.time()
        session = Session(
            bank, design, self.seed, start=self.start, seen=self.seen, exposure=exposure
        )
        record = Record(
            id=secrets.token_hex(16),
            number=0,  # The database gives it one.
            test=edition.test,
            test_version_id=self.test_version_id,
            examinee=self.examinee,
            seed=session.seed,
            start=session.start,
            seen=self.seen,
            started_at=now,
            **_progress(session, 0, now),
        )
        row = record._asdict() | {
            "attempt": self.attempt,
            "token_digest": self.token_digest,
            "engine_version": ENGINE_VERSION,
        }
        del row["number"]
        return Outcome(record, row)


class Advance(NamedTuple):
    """An answer to the pending item of `record`."""

    record: Record
    response: Any
    score: int

    def play(self, edition: Edition, exposure: Exposure | None) -> Outcome:
        record, now = self.record, time.time()
        session = Session.resume(
            edition.bank,
            edition.design,
            seed=record.seed,
            items=record.given,
            scores=record.scores,
            start=record.start,
            seen=record.seen,
            exposure=exposure,
        )
        session.answer(self.score)
        after = record._replace(**_progress(session, record.relaxed, now))
        row = {
            "session_number": record.number,
            "position": record.position,
            "item": record.given[-1],
            "response": self.response,
            "score": self.score,
            "ability": after.ability,
            "see": after.see,
            "extreme": after.extreme,
            "issued_at": record.issued_at,
            "answered_at": now,
        }
        return Outcome(after, row)


def _progress(session: Session, relaxed: int, now: float) -> dict[str, Any]:
    """The fields of a record that follow the engine."""
    answered, item, ability = session.items, session.item, session.ability
    given = answered if item is None else [*answered, item]
    reserved: set[str] = set()
    if "testlet" in session.bank.columns:
        reserved = {issued for _, issued in session.tallies}.difference(given, [""])
    return {
        "state": State.FINISHED if item is None else State.ACTIVE,
        "stop_reason": session.stop_reason,
        "decision": session.decision,
        "finished_at": now if item is None else None,
        "answered": len(answered),
        "given": given,
        "reserved": sorted(reserved),
        "scores": session.scores,
        "issued_at": now,
        "relaxed": relaxed + session.relaxed,
        "ability": ability,
        "see": session.see,
        "extreme": None if ability is None else session.extreme,
    }
