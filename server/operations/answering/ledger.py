"""Exposure counts in the database, by item id across every version of a test.

A test has a ledger from its first capped version on. Each count is a sum over the sessions whose
estimate lies in a band, and a band is known by its two ends, so versions that divide the scale
differently are all kept exact. Every change raises the ledger's revision and stamps it on the
counts that it touched, which lets a process read only what is new to it.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, select, text, update

from cat.design import Design
from cat.live.exposure import Exposure
from server.operations.answering.records import Record
from server.operations.publishing.editions import Edition
from server.store.database import Database
from server.store.postgres import lock_table
from server.store.tables import exposure_counts, ledgers, sessions

SESSIONS_PER_WRITE = 500

_OF_TEST = ledgers.c.test == bindparam("of")
_LOCK = (
    select(ledgers)
    .where(ledgers.c.test.in_(bindparam("tests", expanding=True)))
    .order_by(ledgers.c.test)
    .with_for_update()
)
_REVISE = update(ledgers).where(_OF_TEST)
_SINCE = select(*exposure_counts.c["band", "item", "issued"]).where(
    exposure_counts.c.test == bindparam("of"), exposure_counts.c.revision > bindparam("since")
)
_ADD = text(
    "INSERT INTO exposure_counts (test, band, item, issued, revision)"
    " VALUES (:test, :band, :item, :change, :revision) ON CONFLICT (test, band, item) DO UPDATE"
    " SET issued = exposure_counts.issued + excluded.issued, revision = excluded.revision"
)
_PAST = (
    select(*sessions.c["number", "start", "ability", "given", "reserved"])
    .where(sessions.c.test == bindparam("of"), sessions.c.number > bindparam("after"))
    .order_by(sessions.c.number)
)


class Ledger:
    """A test's counts, locked until the transaction ends. `save` stores what was counted."""

    def __init__(self, connection: Connection, row: Row[Any]) -> None:
        self._connection, self._test, self.revision = connection, row.test, row.revision
        # The number of the last session that each band has counted.
        reach = dict.fromkeys(row.bands, math.inf) | (row.backfill or {})
        self._bands = {band: (*map(float, band.split(":")), reach[band]) for band in reach}
        self._changes: Counter[tuple[str, str]] = Counter()

    def since(self, revision: int) -> Iterable[Any]:
        return self._connection.execute(_SINCE, {"of": self._test, "since": revision})

    def count(self, before: Record, after: Record) -> None:
        """Count a session's step. It takes all its items along when it changes band."""
        number = before.number or math.inf
        bands = [band for band, (*_, reach) in self._bands.items() if number <= reach]
        had, has = self._tallies(before, bands), self._tallies(after, bands)
        self._changes.update(has - had)
        self._changes.subtract(had - has)

    def count_past(self, session: Row[Any]) -> None:
        """Count a whole session in the bands that have not reached it."""
        bands = [band for band, (*_, reach) in self._bands.items() if session.number > reach]
        self._changes.update(self._tallies(session, bands))

    def save(self) -> None:
        if not self._changes:
            return
        self.revision += 1
        stamp = {"test": self._test, "revision": self.revision}
        rows = [
            stamp | {"band": band, "item": item, "change": change}
            for (band, item), change in self._changes.items()
        ]
        self._connection.execute(_ADD, rows)
        self._connection.execute(_REVISE, {"of": self._test, "revision": self.revision})
        self._changes.clear()

    def _tallies(self, session: Record | Row[Any], bands: list[str]) -> set[tuple[str, str]]:
        if not session.given:
            return set()
        ability: Any = session.start if session.ability is None else session.ability
        items = ("", *session.given, *session.reserved)
        within = (band for band in bands if self._bands[band][0] <= ability < self._bands[band][1])
        return {(band, item) for band in within for item in items}


class Copy(NamedTuple):
    """An edition's counts in this process, as of a revision of the ledger."""

    exposure: Exposure
    revision: int


def lock_ledgers(connection: Connection, tests: Collection[str]) -> dict[str, Ledger]:
    """The ledgers of those of these tests that have had a cap."""
    rows = connection.execute(_LOCK, {"tests": list(tests)}).all()
    return {row.test: Ledger(connection, row) for row in rows}


def caught_up(ledger: Ledger, edition: Edition, copy: Copy | None) -> Exposure:
    """The ledger's counts, as the engine needs them."""
    exposure, revision = copy or Copy(Exposure(edition.bank, edition.design), 0)
    if revision < ledger.revision:
        _update(exposure, ledger.since(revision))
    return exposure


def read_counts(database: Database, edition: Edition, copy: Copy | None) -> Copy:
    """Like `caught_up` with no lock. The counts are right if the revision is still the newest."""
    exposure, revision = copy or Copy(Exposure(edition.bank, edition.design), 0)
    (ledger,) = database.rows(select(ledgers.c.revision).where(_OF_TEST), of=edition.test)
    _update(exposure, database.rows(_SINCE, of=edition.test, since=revision))
    return Copy(exposure, ledger.revision)


def _update(exposure: Exposure, counts: Iterable[Any]) -> None:
    rows = {band: row for row, band in enumerate(_bands_of(exposure.engine.design))}
    exposure.update((rows[band], item, issued) for band, item, issued in counts if band in rows)


def count_past_sessions(database: Database, test: str, design: Design) -> None:
    """Count from the test's whole record any band that this design needs and the ledger lacks.

    It takes many short writes, between which examinees carry on. One that was interrupted is taken
    up where it stopped.
    """
    while design.capped and not database.write(partial(_backfill, test, _bands_of(design))):
        pass


def _backfill(test: str, bands: list[str], connection: Connection) -> bool:
    """Count some more sessions, and return whether the bands are now complete."""
    row = connection.execute(_LOCK, {"tests": [test]}).first()
    if row is None:
        # Until now writers have had no row to lock, and one at work would escape the count.
        lock_table(connection, ledgers)
        connection.execute(insert(ledgers).values(test=test, revision=0, bands=[]))
        return False
    reach = row.backfill or {}
    if new := [band for band in bands if band not in row.bands and band not in reach]:
        connection.execute(_REVISE, {"of": test, "backfill": reach | dict.fromkeys(new, 0)})
        return False
    if not reach:
        return True
    ledger = Ledger(connection, row)
    which = {"of": test, "after": min(reach.values())}
    page = connection.execute(_PAST.limit(SESSIONS_PER_WRITE), which).all()
    for session in page:
        ledger.count_past(session)
    ledger.save()
    if len(page) < SESSIONS_PER_WRITE:
        connection.execute(_REVISE, {"of": test, "bands": [*row.bands, *reach], "backfill": None})
        return True
    reach = {band: max(number, page[-1].number) for band, number in reach.items()}
    connection.execute(_REVISE, {"of": test, "backfill": reach})
    return False


def _bands_of(design: Design) -> list[str]:
    """The design's bands in the engine's order, the one that holds everyone first."""
    ends = [(-math.inf, math.inf)]
    if design.max_band_exposure < 1:
        ends += pairwise((-math.inf, *design.exposure_bands, math.inf))
    return [f"{low!r}:{high!r}" for low, high in ends]
