"""Publishing a test: a design on one version of a bank."""

from collections.abc import Container, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from cat.design import Design
from cat.errors import InputError, Problem
from itembank.reports.finding import Finding
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.names import NAME, check_name
from server.operations.answering.ledger import count_past_sessions
from server.operations.audit import audit
from server.operations.delivery.practice import Separation, check_separation
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.banks import load_bank
from server.operations.publishing.deliverable import check_deliverable, doubts_about
from server.operations.publishing.readiness import obstacles
from server.operations.publishing.versions import Version, add_version, newest
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions, test_versions
from simulations.checks.check import check

_NEWEST = newest(test_versions, bindparam("name"))


class Published(NamedTuple):
    version: Version
    bank_version: int
    findings: tuple[Finding, ...]


def publish_test(
    store: Store,
    name: str,
    bank: str,
    design: Design,
    bank_version: int | None = None,
    expected: Container[str] | None = None,
    key_id: int | None = None,
) -> Published:
    """Make this the test that new sessions get. A design that cannot run is refused."""
    check_name(name)
    chosen = _choose_bank_version(store, name, bank, bank_version)
    content = {"bank_version_id": chosen.id, "design": design.to_dict()}

    def add(separation: Separation, connection: Connection) -> Version | None:
        if not separation.still_holds(connection):
            return None
        version = add_version(connection, test_versions, name, content, expected)
        if version.created:
            about = {"version": version.number, "bank": bank, "bank_version": chosen.version}
            audit(connection, key_id, "test.publish", name, **about)
        return version

    if design.practice:
        sweep(store)  # An abandoned session of a closed test no longer holds its bank.
    while True:
        separation = Separation(store.database, name, design.practice)
        findings = offload(store.database, _review, name, chosen, design, separation.rivals)
        if version := store.database.write(partial(add, separation)):
            return Published(version, chosen.version, findings)


def check_design(
    database: Database, bank_version_id: int, design: Design, *, findings: bool
) -> tuple[Finding, ...]:
    """Refuse a design that cannot run, and perhaps give its `findings`. Call it by `offload`."""
    bank = load_bank(database, bank_version_id)
    check_deliverable(bank, design)
    if not findings:
        return ()
    tried = () if design.pilot else check(bank, design, quick=True).findings
    found = (*obstacles(bank, design), *tried, *doubts_about(bank, design))
    return tuple(sorted(found, key=lambda finding: finding.severity != "warning"))


def _review(
    database: Database,
    name: str,
    bank_version: Row[Any],
    design: Design,
    rivals: Sequence[Row[Any]],
) -> tuple[Finding, ...]:
    findings = check_design(database, bank_version.id, design, findings=True)
    check_separation(database, bank_version, rivals, design.practice)
    count_past_sessions(database, name, design)
    return findings


def find_test(store: Store, name: str) -> Row[Any]:
    """The newest version of a test."""
    test = store.database.row(_NEWEST, name=name) if NAME.fullmatch(name) else None
    if test is None:
        raise Refusal(Code.not_found, "There is no test of this name.")
    return test


def _choose_bank_version(store: Store, test: str, bank: str, wanted: int | None) -> Row[Any]:
    """The version asked for; else the one in use, so that a new design brings no new items."""
    query = select(bank_versions).where(bank_versions.c.name == bank)
    versions = store.database.rows(query.order_by(bank_versions.c.version))
    if not versions:
        raise InputError(
            Problem(f'There is no bank "{bank}".', "Upload it first.", "bank", code="not_found")
        )
    if wanted is None:
        current = store.database.row(_NEWEST, name=test)
        in_use = current.bank_version_id if current else None
        return next((row for row in versions if row.id == in_use), versions[-1])
    for row in versions:
        if row.version == wanted:
            return row
    remedy = f"The newest is {versions[-1].version}."
    raise InputError(
        Problem(f"The bank has no version {wanted}.", remedy, "bank_version", code="not_found")
    )
