"""Asking for a refresh of a test's bank, and accepting what it proposes.

A proposal is the result of a job. Accepting it merges its changes into the bank's newest version,
if that version still bears out what the proposal was worked out from.
"""

import json
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from cat.bank import Bank, Status
from cat.design import Design
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_file import bank_from_records
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.writing import spreadsheet_bytes
from itembank.refreshing.proposal import MIN_ANSWERS, PILOT_MIN_ANSWERS, chosen
from server.errors import Code, Refusal
from server.jobs import records
from server.jobs.offload import offload
from server.operations.administration.edits import edit_bank, edit_between, with_cells
from server.operations.audit import audit
from server.operations.publishing.banks import (
    Means,
    Origin,
    Stored,
    differing_ids,
    find_bank,
    images_of,
    read_items,
    stored_items,
)
from server.operations.publishing.deliverable import check_deliverable
from server.operations.publishing.merging import (
    MEASURE_PART,
    QUESTION_PART,
    WHOLE_ITEM,
    Difference,
    Items,
    Side,
    is_measured,
    merge,
    same_measure,
)
from server.operations.publishing.tests import find_test, publish_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions

KIND = "refresh"

_JUDGED = (QUESTION_PART, MEASURE_PART, "status")


class Accepted(NamedTuple):
    """`applied` lists the items that this call changed. `test_version` is None if not asked for."""

    bank: str
    bank_version: int
    applied: list[str]
    test: str
    test_version: int | None


class Conflict(NamedTuple):
    """An item as the proposal saw it, and as it is now. Its `key` holds while it stays so."""

    key: str
    then: Stored
    now: Stored | None


class ProposalState(NamedTuple):
    """Where each of a proposal's changes stands in the bank's newest version.

    Those `accepted` have the version that took them, or None if they came in by another way. Each
    of the rest is `due`, as the item that it would give, even if it is among the `conflicts`.
    The `remeasured` items have had other measures since, so the scale may have moved.
    """

    accepted: dict[str, int | None]
    due: dict[str, Stored]
    conflicts: dict[str, Conflict]
    remeasured: list[str]


def submit_refresh(
    store: Store, test: str, key_id: int | None, min_answers: int | None = None
) -> str:
    """Queue a refresh against the newest version of the test's bank, and return the job's id."""
    current = find_test(store, test)
    bank = find_bank(store.database, _bank_name(store.database, current.bank_version_id))
    request = {"test": test, "bank": bank.name, "bank_version": bank.version}
    min_answers = min_answers or (PILOT_MIN_ANSWERS if current.design.get("pilot") else MIN_ANSWERS)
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


def review_proposal(database: Database, job: Row[Any]) -> tuple[dict[str, Any], ProposalState]:
    """A proposal, and where it stands now. Call it by `offload`."""
    proposal = read_proposal(database, job)
    return proposal, _proposal_state(
        database, job.id, proposal, find_bank(database, proposal["bank"])
    )


def proposal_spreadsheet(database: Database, job: Row[Any], extension: str) -> bytes:
    """A row for each item that was judged. Call it by `offload`."""
    proposal, state = review_proposal(database, job)
    headers = [name for name in proposal["items"][0] if name != "diff"]
    rows = ([*map(item.get, headers), state.accepted.get(item["id"])] for item in proposal["items"])
    return spreadsheet_bytes(extension, [*headers, "accepted_in_version"], rows)


def accept_proposal(
    store: Store,
    job_id: str,
    key_id: int | None,
    items: Collection[str] | None = None,
    publish: bool = False,
    design: Design | None = None,
    *,
    overriding: Collection[str] = (),
    console: bool = False,
) -> Accepted:
    """Make the proposed changes to these items, or to all. Those made already are passed over.

    With `publish` or a `design`, new sessions of the test get the resulting bank. A change that
    conflicts is made only if `overriding` has its conflict's key.
    """
    database = store.database
    job = find_refresh(database, job_id)
    name, test = job.request["bank"], job.request["test"]
    current = find_test(store, test)
    publish = publish or design is not None
    origin = Origin(Means.REFRESH, key_id, console, job.request["bank_version"], job=job.id)
    number, applied, design = offload(
        database, _apply, job, origin, items, overriding, current if publish else None, design
    )
    test_version = current.version if publish else None
    if design:
        published = publish_test(store, test, name, design, number, {str(current.version)}, key_id)
        test_version = published.version.number
    return Accepted(name, number, applied, test, test_version)


def _apply(
    database: Database,
    job: Row[Any],
    origin: Origin,
    items: Collection[str] | None,
    overriding: Collection[str],
    current: Row[Any] | None,
    design: Design | None,
) -> tuple[int, list[str], Design | None]:
    """Edit the bank. Return its version, the items changed, and any design to publish on it.

    `current` is the test's newest version, if the test is to get the resulting bank.
    """
    proposal = read_proposal(database, job)
    name = proposal["bank"]
    picked = chosen([item["id"] for item in proposal["items"] if item["diff"]], items)
    if current and _bank_name(database, current.bank_version_id) != name:
        raise Refusal(Code.proposal_outdated, "The test now uses another bank.")
    while True:
        newest = find_bank(database, name)
        state = _proposal_state(database, job.id, proposal, newest)
        _check_current(state, picked, overriding)
        due = {item: after for item, after in state.due.items() if item in picked}
        before, published = stored_items(database, newest, picked), design
        if current and (design or due or not _is_in_use(database, current, before)):
            rows = (due.get(row.record["id"], row).record for row in read_items(database, newest))
            after = bank_from_records(rows, images_of(database, newest))
            published = design or _carried_over(Design.from_dict(current.design), after)
            check_deliverable(after, published)
        if not due:
            return newest.version, [], published
        edits = [edit_between(item, before[item], due[item]) for item in due]
        try:
            number = edit_bank(database, name, edits, {str(newest.version)}, origin).number
        except Refusal as refusal:
            if refusal.code is not Code.version_mismatch:
                raise
        else:
            database.write(partial(_audit_refresh, origin.key_id, name, job.id, number))
            return number, list(due), published


def _proposal_state(
    database: Database, job_id: str, proposal: Mapping[str, Any], newest: Row[Any]
) -> ProposalState:
    began = find_bank(database, newest.name, proposal["bank_version"])
    diffs = {item["id"]: item["diff"] for item in proposal["items"] if item["diff"]}
    since, taken = differing_ids(database, began, newest), _taken(database, newest.name, job_id)
    base, theirs = (stored_items(database, own, {*diffs, *since}) for own in (began, newest))
    state, mine = ProposalState({}, {}, {}, []), dict(base)
    for item, diff in diffs.items():
        then, now = base[item], theirs.get(item)
        cells = {name: change["to"] for name, change in diff.items()}
        mine[item] = then._replace(record=with_cells(then.record, item, cells))
        left = {item: now} if now else {}
        merged = merge({item: then}, {item: mine[item]}, left, lambda _: Side.MINE)
        if merged.items == left or (item in taken and now != then):
            state.accepted[item] = taken.get(item)
            continue
        state.due[item] = merged.items[item]
        # A verdict rests on the item's question, measure and status, even where it changes none.
        if merged.conflicts or any(one.part in _JUDGED for one in merged.kept):
            key = Difference(item, WHOLE_ITEM, then, now or then).key
            state.conflicts[item] = Conflict(key, then, now)

    had_scale = any(item["old"] is not None for item in proposal["items"])
    for item in sorted(theirs.keys() & since):
        if item in base:
            known = any(same_measure(theirs[item], own[item]) for own in (base, mine))
        else:
            known = had_scale or not is_measured(theirs[item])
        if not known:
            state.remeasured.append(item)
    return state


def _taken(database: Database, name: str, job_id: str) -> dict[str, int]:
    """The items whose changes were accepted from this proposal, with the version of each."""
    query = select(bank_versions).filter_by(name=name).order_by(bank_versions.c.version)
    return {
        item: version.version
        for version in database.rows(
            query.where(bank_versions.c.origin["job"].as_string() == job_id)
        )
        for item in differing_ids(database, find_bank(database, name, version.version - 1), version)
    }


def _check_current(state: ProposalState, picked: set[str], overriding: Collection[str]) -> None:
    """Refuse changes to items that were edited since, or on a scale that may have moved."""
    due = picked & state.due.keys()
    remedy = "Refresh again, or accept the other items without it."
    problems = [
        Problem(
            "It has been edited or removed since.",
            remedy,
            f"item {quoted(item)}",
            code="edit_conflict",
        )
        for item, conflict in state.conflicts.items()
        if item in due and not (conflict.now and conflict.key in overriding)
    ]
    message = "Its measure has changed since, so the scale may have too."
    problems += [
        Problem(message, "Refresh again.", f"item {quoted(item)}", code="edit_conflict")
        for item in state.remeasured
        if due and item not in due
    ]
    if problems:
        raise Refusal(Code.proposal_outdated, problems=problems)


def _is_in_use(database: Database, test: Row[Any], items: Items) -> bool:
    """Whether a test has these items with these measures and statuses already."""
    (version,) = database.rows(select(bank_versions).filter_by(id=test.bank_version_id))
    used = stored_items(database, version, items)
    return used.keys() == items.keys() and all(
        same_measure(own, items[item]) and own.record["status"] == items[item].record["status"]
        for item, own in used.items()
    )


def _audit_refresh(
    key_id: int | None, bank: str, job_id: str, version: int, connection: Connection
) -> None:
    audit(connection, key_id, "bank.refresh", bank, job=job_id, version=version)


def _bank_name(database: Database, bank_version_id: int) -> str:
    (version,) = database.rows(select(bank_versions.c.name).filter_by(id=bank_version_id))
    return str(version.name)


def _carried_over(design: Design, bank: Bank) -> Design:
    """The test's own design, with no more pretest items than the bank has left."""
    if design.pilot:
        remedy = 'Give the design of the real test, such as {"see": 0.3}.'
        raise InputError(
            Problem(
                "The test is a pilot, which gives no scores.",
                remedy,
                "design",
                code="missing_value",
            )
        )
    left = int(bank.has_status(Status.PRETEST).sum())
    return design.replace(pretest_items=min(design.pretest_items, left))
