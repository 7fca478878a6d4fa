"""Correcting a test: scoring its sessions again with a later bank, or without some items."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, insert, select

from cat.errors import InputError, Problem, refuse
from server.jobs.offload import offload
from server.operations.answering.records import State
from server.operations.audit import audit
from server.operations.delivery.corrections import (
    Correction,
    Rescorer,
    correct_sessions,
    corrections_of,
    store_rescored,
    uncorrected_sessions,
)
from server.operations.delivery.results import current_result
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions, corrections, sessions, test_versions


class Rescoring(NamedTuple):
    """A correction as it is asked for."""

    bank_version: int | None = None
    without: Collection[str] = ()
    reset: bool = False


class Rescored(NamedTuple):
    finished: int
    changed: int
    decisions_changed: int
    active: int


def rescore(store: Store, test: str, wanted: Rescoring, key_id: int | None) -> Rescored:
    """Correct every session of a test, past or to come, or none. Doing it again changes nothing.

    The correction holds from the one short write that stores it. The results follow in many more,
    and whoever reads one meanwhile applies the correction first.
    """
    sweep(store, find_test(store, test).name)
    return offload(store.database, _rescore, test, wanted, key_id, store.clock())


def _rescore(
    database: Database, test: str, wanted: Rescoring, key_id: int | None, now: float
) -> Rescored:
    store = Store(database)
    newest = find_test(store, test)
    terms = (
        newest.id,
        _checked_bank(store, newest, wanted),
        sorted(set(wanted.without)),
        wanted.reset,
    )
    # A round fails only if the test was rescored meanwhile.
    while True:
        known = corrections_of(store, test)
        correction = Correction(test, len(known) + 1, *terms, now)
        rescorer = Rescorer(store, [*known, correction])
        pages, finished, changed, decisions = [], 0, 0, 0
        for page in uncorrected_sessions(store, test, correction.number):
            rescored = rescorer.rescore(page)
            pages.append(rescored)
            for old, new in zip(page, rescored, strict=True):
                finished += 1
                changed += old.rescorings != new.rescorings
                decisions += current_result(old).decision != current_result(new).decision
        refuse(rescorer.problems.values())
        if known and known[-1][2:-1] == terms and not changed:
            break
        if store.database.write(partial(_add, correction, wanted, changed, key_id)):
            for page in pages:
                store_rescored(store, page)
            correct_sessions(store, test)
            break
    active = select(func.count()).where(sessions.c.test == test, sessions.c.state == State.ACTIVE)
    return Rescored(finished, changed, decisions, store.database.rows(active)[0][0])


def marking_bank(store: Store, test: str) -> Row[Any]:
    """The version of its bank that a test uses, or a later one by which it has been rescored."""
    in_use = find_test(store, test).bank_version_id
    query = select(sessions.c.rescorings).where(
        sessions.c.test == test, sessions.c.rescorings.is_not(None)
    )
    ids = {row.rescorings[-1]["bank_version_id"] for row in store.database.rows(query)}
    name = select(bank_versions.c.name).filter_by(id=in_use).scalar_subquery()
    versions = select(bank_versions).where(
        bank_versions.c.name == name, bank_versions.c.id.in_({in_use, *ids})
    )
    return store.database.rows(versions.order_by(bank_versions.c.version))[-1]


def _checked_bank(store: Store, newest: Row[Any], wanted: Rescoring) -> int | None:
    """The id of the bank version that is asked for, if all that is asked makes sense."""
    query = select(bank_versions).join(test_versions).where(test_versions.c.name == newest.name)
    used = {row.id: row for row in store.database.rows(query)}
    name, version = used[newest.bank_version_id].name, wanted.bank_version
    ids = {
        row.version: row.id
        for row in store.database.rows(select(bank_versions).where(bank_versions.c.name == name))
    }
    if version not in (None, *ids):
        message = f'The bank "{name}" has no version {version}.'
        remedy = f"The newest is {max(ids)}."
        raise InputError(Problem(message, remedy, "bank_version", code="not_found"))
    published = [row.version for row in used.values() if row.name == name]
    if version and min(published) >= version < max(published):
        message = f"The test has used version {max(published)}, and no rescoring goes back."
        remedy = "Upload the right keys as a new version, and rescore with that."
        raise InputError(Problem(message, remedy, "bank_version", code="invalid_value"))
    refuse(
        Problem(
            f'The test has never had an item "{item}".',
            "Check its id.",
            "without",
            code="unknown_item",
        )
        for item in wanted.without
        if not any(item in store.bank(bank).index for bank in sorted(used, reverse=True))
    )
    return ids.get(version)


def _add(
    correction: Correction,
    wanted: Rescoring,
    changed: int,
    key_id: int | None,
    connection: Connection,
) -> bool:
    taken = select(corrections).filter_by(test=correction.test, number=correction.number)
    if connection.execute(taken).first():
        return False
    connection.execute(insert(corrections).values(correction._asdict()))
    audit(connection, key_id, "test.rescore", correction.test, changed=changed, **wanted._asdict())
    return True
