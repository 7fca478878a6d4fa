"""Asking for a refresh of a test's bank, and accepting what it proposes.

A proposal is the result of a job. Accepting it is an ordinary edit of the bank's newest version,
made only if that version still bears out what the proposal was worked out from.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, select

from cat.bank import Bank, Status
from cat.design import Design
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_file import bank_from_records, bank_records
from itembank.formats.tables.cells import quoted
from itembank.questions.content import meaning
from itembank.refreshing.proposal import MIN_ANSWERS, Diff, chosen
from server.errors import Code, Refusal
from server.jobs import records
from server.jobs.offload import offload
from server.operations.administration.edits import Edit, edit_bank
from server.operations.audit import audit
from server.operations.publishing.banks import find_bank, load_bank
from server.operations.publishing.deliverable import check_deliverable
from server.operations.publishing.tests import find_test, publish_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions

KIND = "refresh"


class Accepted(NamedTuple):
    """`applied` lists the items that this call changed. `test_version` is None if not asked for."""

    bank: str
    bank_version: int
    applied: list[str]
    test: str
    test_version: int | None


def submit_refresh(
    store: Store, test: str, key_id: int | None, min_answers: int = MIN_ANSWERS
) -> str:
    """Queue a refresh against the newest version of the test's bank, and return the job's id."""
    in_use = find_test(store, test).bank_version_id
    bank = find_bank(store.database, _bank_name(store.database, in_use))
    request = {"test": test, "bank": bank.name, "bank_version": bank.version}
    return records.add_job(store.database, key_id, KIND, request | {"min_answers": min_answers})


def find_refresh(database: Database, job_id: str) -> Row[Any]:
    job = records.find_job(database, job_id)
    if job.kind != KIND:
        raise Refusal(Code.not_found, f"A {job.kind} makes no proposal.")
    return job


def read_proposal(database: Database, job: Row[Any]) -> dict[str, Any]:
    """The result of a refresh that is done."""
    proposal: dict[str, Any] = json.loads(records.read_result(database, job, records.RESULT))
    return proposal


def accept_proposal(
    store: Store,
    job_id: str,
    key_id: int | None,
    items: Collection[str] | None = None,
    publish: bool = False,
    design: Design | None = None,
) -> Accepted:
    """Make the proposed changes to these items, or to all. Those made already are passed over.

    With `publish` or a `design`, new sessions of the test get the resulting bank.
    """
    database = store.database
    job = find_refresh(database, job_id)
    name, test = job.request["bank"], job.request["test"]
    current = find_test(store, test)
    publish = publish or design is not None
    number, applied, design = offload(
        database, _apply, job, key_id, items, current if publish else None, design
    )
    test_version = current.version if publish else None
    if design:
        published = publish_test(store, test, name, design, number, {str(current.version)}, key_id)
        test_version = published.version.number
    return Accepted(name, number, applied, test, test_version)


def _apply(
    database: Database,
    job: Row[Any],
    key_id: int | None,
    items: Collection[str] | None,
    current: Row[Any] | None,
    design: Design | None,
) -> tuple[int, list[str], Design | None]:
    """Edit the bank. Return its version, the items changed, and any design to publish on it.

    `current` is the test's newest version, if the test is to get the resulting bank.
    """
    proposal, bank_of = read_proposal(database, job), cache(partial(load_bank, database))
    name = proposal["bank"]
    changes = {item["id"]: item["diff"] for item in proposal["items"] if item["diff"]}
    picked = chosen(changes, items)
    base = bank_of(find_bank(database, name, proposal["bank_version"]).id)
    proposed = _with(base, changes)
    newest = find_bank(database, name)
    bank = bank_of(newest.id)
    due = {item: own for item, own in changes.items() if item in picked}
    due = {item: own for item, own in due.items() if not _same(bank, proposed, item)}
    if due and (problems := list(_outdated(base, proposed, bank, due))):
        raise Refusal(Code.proposal_outdated, problems=problems)

    if current:
        if _bank_name(database, current.bank_version_id) != name:
            raise Refusal(Code.proposal_outdated, "The test now uses another bank.")
        after, in_use = _with(bank, due), bank_of(current.bank_version_id)
        if design is None and (due or not all(_same(in_use, proposed, item) for item in picked)):
            design = _carried_over(Design.from_dict(current.design), after)
        if design:
            check_deliverable(after, design)

    number = newest.version
    if due:
        edits = [Edit(item, _cells(diff)) for item, diff in due.items()]
        number = edit_bank(database, name, edits, {str(number)}, key_id).number
        database.write(partial(_audit_refresh, key_id, name, job.id, number))
    return number, list(due), design


def _audit_refresh(
    key_id: int | None, bank: str, job_id: str, version: int, connection: Connection
) -> None:
    audit(connection, key_id, "bank.refresh", bank, job=job_id, version=version)


def _bank_name(database: Database, bank_version_id: int) -> str:
    (version,) = database.rows(select(bank_versions.c.name).filter_by(id=bank_version_id))
    return str(version.name)


def _cells(diff: Diff) -> dict[str, str]:
    return {name: change["to"] or "" for name, change in diff.items()}


def _with(bank: Bank, changes: Mapping[str, Diff]) -> Bank:
    rows = (record | _cells(changes.get(record["id"], {})) for record in bank_records(bank))
    filled = ({name: text for name, text in row.items() if text} for row in rows)
    return bank_from_records(filled, bank.images)


def _same(one: Bank, other: Bank, item: str) -> bool:
    """Whether an item of `other` has the same measure and status in `one`."""
    return (
        item in one.index
        and one.status[one.index[item]] is other.status[other.index[item]]
        and _steps(one, item) == _steps(other, item)
    )


def _steps(bank: Bank, item: str) -> list[float]:
    steps = bank.steps[bank.index[item]]
    return list(steps[~np.isnan(steps)])


def _outdated(base: Bank, proposed: Bank, bank: Bank, due: Collection[str]) -> Iterator[Problem]:
    """Edits since the proposal to the items that it changes, or to the scale that it rests on."""
    remedy = "Refresh again, or accept the other items without it."
    for item in due:
        if not _same(bank, base, item) or meaning(bank, item) != meaning(base, item):
            yield Problem("It has been edited or removed since.", remedy, f"item {quoted(item)}")
    for item in bank.ids:
        if item in base.index:
            known = _steps(bank, item) in (_steps(base, item), _steps(proposed, item))
        else:
            known = bool(base.measured.any()) or not _steps(bank, item)
        if not known and item not in due:
            message = "Its measure has changed since, so the scale may have too."
            yield Problem(message, "Refresh again.", f"item {quoted(item)}")


def _carried_over(design: Design, bank: Bank) -> Design:
    """The test's own design, with no more pretest items than the bank has left."""
    if design.pilot:
        remedy = 'Give the design of the real test, such as {"see": 0.3}.'
        raise InputError(Problem("The test is a pilot, which gives no scores.", remedy, "design"))
    left = int(bank.has_status(Status.PRETEST).sum())
    return design.replace(pretest_items=min(design.pretest_items, left))
