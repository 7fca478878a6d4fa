"""Keeping moves. All that arrive together take the same few statements, whatever their tests.

Without a cap the engine plays a move beforehand, outside any transaction. With one, a choice hangs
on every choice before it, so the move is played here, under the ledger's lock. A shadow test is too
slow for that, so it is solved beforehand, and kept only if the counts have not changed since.

A move is kept only if its session has not moved on, so of racing requests exactly one succeeds.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, bindparam, insert, select, update
from sqlalchemy.exc import OperationalError

from server.operations.answering.ledger import Copy, Ledger, caught_up, lock_ledgers, read_counts
from server.operations.answering.moves import Advance, Amend, Move, Outcome, Start
from server.operations.answering.records import PROGRESS, Record
from server.operations.publishing.editions import Edition
from server.store.bulk import Bulk, update_and_insert
from server.store.database import Database
from server.store.tables import answers, heartbeat, sessions

_ATTEMPTS = select(*sessions.c["test", "examinee", "attempt"]).where(
    sessions.c.test.in_(bindparam("tests", expanding=True)),
    sessions.c.examinee.in_(bindparam("who", expanding=True)),
)
_END_OF_OUTAGE = select(heartbeat.c.given_back_until).with_for_update(read=True)
_MOVES = (
    select(sessions.c.number, sessions.c.moves)
    .where(sessions.c.number.in_(bindparam("numbers", expanding=True)))
    .order_by(sessions.c.number)
    .with_for_update()
)
_ADD_SESSIONS = insert(sessions).returning(sessions.c.id, sessions.c.number)
_ADVANCE = update(sessions).where(sessions.c.number == bindparam("session"))
_ADD_ANSWERS = insert(answers)
_PROGRESS, _progress_of = Bulk(_ADVANCE, [*PROGRESS, "session"]), attrgetter(*PROGRESS, "number")
_ANSWERS, _answer_of = Bulk(_ADD_ANSWERS, answers.c.keys()), itemgetter(*answers.c.keys())


class Entry(NamedTuple):
    """A move, its outcome if it has been played, and the revision of any counts that it used."""

    edition: Edition
    move: Move
    outcome: Outcome | None
    revision: int | None = None


def prepare(edition: Edition, move: Move) -> Entry:
    return Entry(edition, move, None if edition.design.capped else move.play(edition, None))


class Recorder:
    """`on_failure` is called whenever the database is unable to store a move."""

    def __init__(self, database: Database, on_failure: Callable[[], None]) -> None:
        self._database, self._writer, self._on_failure = database, database.writer, on_failure
        self._copies: WeakKeyDictionary[Edition, Copy] = WeakKeyDictionary()
        # A copy may have counted moves that were not kept after all.
        self._writer.on_rollback(self._copies.clear)
        self._shadow_turns: WeakKeyDictionary[Edition, threading.Lock] = WeakKeyDictionary()
        self._shadow_copies: WeakKeyDictionary[Edition, Copy] = WeakKeyDictionary()

    def keep(self, edition: Edition, move: Move) -> Record | None:
        """The session once the move is durable, or None if another request came first."""
        (kept,) = self.keep_many([prepare(edition, move)])
        if isinstance(kept, Exception):
            raise kept
        return kept

    def keep_many(self, entries: Sequence[Entry]) -> list[Record | Exception | None]:
        """Like `keep`, in one commit. A move that fails has its error in place of a session."""
        quick = [entry for entry in entries if not _needs_shadow_test(entry)]
        kept = iter(self._write(quick))
        return [
            self._keep_shadowed(entry) if _needs_shadow_test(entry) else next(kept)
            for entry in entries
        ]

    def _keep_shadowed(self, entry: Entry) -> Record | Exception | None:
        """One at a time, since each would make the others' counts out of date."""
        edition, move = entry.edition, entry.move
        with self._shadow_turns.setdefault(edition, threading.Lock()):
            copy = read_counts(self._database, edition, self._shadow_copies.pop(edition, None))
            played = Entry(edition, move, move.play(edition, copy.exposure), copy.revision)
            (kept,) = self._write([played])
            if isinstance(kept, Record) and not _counts_differently(edition):
                self._shadow_copies[edition] = copy
            return kept

    def _write(self, entries: Sequence[Entry]) -> list[Record | Exception | None]:
        results = self._writer.write_many(self._keep_all, entries)
        if any(isinstance(result, OperationalError) for result in results):
            self._on_failure()
        return results

    def _keep_all(self, connection: Connection, entries: Sequence[Entry]) -> list[Record | None]:
        # Every process locks the heartbeat, ledgers and sessions in that order, so none deadlock.
        starting = any(isinstance(entry.move, Start) for entry in entries)
        last_outage = (starting and connection.scalar(_END_OF_OUTAGE)) or 0
        ledgers = lock_ledgers(connection, {entry.edition.test for entry in entries})
        groups: defaultdict[Edition, dict[int, Entry]] = defaultdict(dict)
        for place in _first_comers(connection, [entry.move for entry in entries], last_outage):
            groups[entries[place].edition][place] = entries[place]
        started: dict[int, Outcome] = {}
        advanced: dict[int, Outcome] = {}
        kept: dict[int, Record] = {}
        for edition, group in groups.items():
            for place, outcome in self._play(edition, ledgers.get(edition.test), group).items():
                move = group[place].move
                if isinstance(move, Advance) and not move.timed_out:
                    advanced[place] = outcome
                elif not move.record.number:
                    started[place] = outcome
                else:
                    kept[place] = _change(connection, move, outcome)
        kept |= _add_sessions(connection, started) | _add_answers(connection, advanced)
        return [kept.get(place) for place in range(len(entries))]

    def _play(
        self, edition: Edition, ledger: Ledger | None, entries: dict[int, Entry]
    ) -> dict[int, Outcome]:
        """The outcome of each move, counted in the test's ledger if it has one."""
        exposure = None
        if ledger and any(entry.outcome is None for entry in entries.values()):
            exposure = caught_up(ledger, edition, self._copies.get(edition))
        outcomes = {}
        for place, (_, move, outcome, revision) in entries.items():
            if ledger and revision not in (None, ledger.revision):
                continue
            outcomes[place] = outcome or move.play(edition, exposure)
            if ledger:
                ledger.count(move.record, outcomes[place].record)
        if ledger:
            ledger.save()
            if exposure and not _counts_differently(edition):
                self._copies[edition] = Copy(exposure, ledger.revision)
        return outcomes


def _needs_shadow_test(entry: Entry) -> bool:
    return entry.outcome is None and bool(entry.edition.design.constraints)


def _counts_differently(edition: Edition) -> bool:
    """A result that ignores timeouts may lie in another band than the engine counted."""
    return edition.design.timed_out == "ignored" and edition.design.max_band_exposure < 1


def _first_comers(connection: Connection, moves: Sequence[Move], last_outage: float) -> list[int]:
    """The places of the moves that no other, stored or earlier in this batch, has overtaken.

    An outage overtakes a start that waited through it, whose clocks would miss the time given back.
    """
    attempts: set[tuple[str, str, int]] = set()
    stored: dict[int, int] = {}
    if new := [move.record for move in moves if not move.record.number]:
        which = {"tests": list({one.test for one in new}), "who": [one.examinee for one in new]}
        attempts.update(map(tuple, connection.execute(_ATTEMPTS, which).all()))
    if numbers := [move.record.number for move in moves if move.record.number]:
        stored.update(map(tuple, connection.execute(_MOVES, {"numbers": numbers}).all()))
    places = []
    for place, move in enumerate(moves):
        record = move.record
        if isinstance(move, Start) and move.now < last_outage:
            continue
        if isinstance(move, Start) and not record.number:
            if (attempt := (record.test, record.examinee, move.columns["attempt"])) not in attempts:
                attempts.add(attempt)
                places.append(place)
        elif stored.get(record.number) == record.moves:
            stored[record.number] += 1
            places.append(place)
    return places


def _change(connection: Connection, move: Move, outcome: Outcome) -> Record:
    """Keep one of the rarer moves, which may touch any column of a stored session."""
    record, row = outcome
    if isinstance(move, Advance):
        connection.execute(_ADD_ANSWERS, row)
        row = record.columns()
    connection.execute(_ADVANCE, row | {"session": record.number})
    if isinstance(move, Amend) and move.also:
        move.also(connection)
    return record


def _add_sessions(connection: Connection, outcomes: dict[int, Outcome]) -> dict[int, Record]:
    if not outcomes:
        return {}
    added = connection.execute(_ADD_SESSIONS, [row for _, row in outcomes.values()])
    numbers = {session.id: session.number for session in added}
    return {
        place: record._replace(number=numbers[record.id]) for place, (record, _) in outcomes.items()
    }


def _add_answers(connection: Connection, outcomes: dict[int, Outcome]) -> dict[int, Record]:
    if not outcomes:
        return {}
    progress = [_progress_of(record) for record, _ in outcomes.values()]
    rows = [row for _, row in outcomes.values()]
    if connection.dialect.name == "postgresql":
        named = [dict(zip((*PROGRESS, "number"), values, strict=True)) for values in progress]
        update_and_insert(connection, sessions.c.number, named, answers, rows)
    else:
        _PROGRESS.run(connection, progress)
        _ANSWERS.run(connection, map(_answer_of, rows))
    return {place: record for place, (record, _) in outcomes.items()}
