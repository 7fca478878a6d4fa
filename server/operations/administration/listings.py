"""Lists of banks, tests and the audit trail."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, func, select

from server.operations.paging import Paging, matching, page_of
from server.operations.publishing.banks import find_bank
from server.operations.searching import fold
from server.store.database import Database
from server.store.tables import api_keys, audit_events, bank_versions, test_versions
from server.times import rfc3339

_TESTS = select(
    test_versions, bank_versions.c.name.label("bank"), bank_versions.c.version.label("bank_version")
).join_from(test_versions, bank_versions)


def bank_view(bank: Row[Any]) -> dict[str, Any]:
    return _view(bank, "name", "version", "size", "edited")


def list_banks(database: Database, paging: Paging, search: str = "") -> dict[str, Any]:
    query = select(bank_versions).where(_newest_named(bank_versions, search))
    return page_of(database, query, bank_versions.c.name, paging, bank_view)


def list_bank_versions(database: Database, name: str, paging: Paging) -> dict[str, Any]:
    find_bank(database, name)
    query = select(bank_versions).where(bank_versions.c.name == name)
    return page_of(database, query, bank_versions.c.version, paging, bank_view, newest_first=True)


def list_tests(
    database: Database, paging: Paging, search: str = "", bank: str | None = None
) -> dict[str, Any]:
    """The newest version of each test, without its design."""
    query = _TESTS.where(
        _newest_named(test_versions, search), *matching((bank_versions.c.name, bank))
    )
    return page_of(database, query, test_versions.c.name, paging, _test_view)


def list_test_versions(database: Database, name: str, paging: Paging) -> dict[str, Any]:
    """A test's versions with their designs, newest first."""
    return page_of(
        database,
        _TESTS.where(test_versions.c.name == name),
        test_versions.c.version,
        paging,
        _test_with_design,
        newest_first=True,
    )


def find_test_versions(database: Database, name: str, numbers: Iterable[int]) -> dict[int, Any]:
    """Those of these versions that a test has, with their designs, by number."""
    query = _TESTS.where(test_versions.c.name == name, test_versions.c.version.in_(set(numbers)))
    return {test.version: _test_with_design(test) for test in database.rows(query)}


def list_events(database: Database, paging: Paging, **filters: object) -> dict[str, Any]:
    """The audit trail, newest first. A filter is a column's name and its value."""
    query = select(audit_events, api_keys.c.name.label("key_name")).outerjoin(api_keys)
    query = query.where(*matching(*((audit_events.c[name], filters[name]) for name in filters)))
    return page_of(
        database,
        query,
        audit_events.c.id,
        paging,
        lambda event: event._asdict() | {"at": rfc3339(event.at)},
        newest_first=True,
    )


def _newest_named(table: Table, search: str) -> ColumnElement[bool]:
    """Versions are added in turn, so the newest has the highest id. Names are ASCII."""
    newest = select(func.max(table.c.id)).group_by(table.c.name).correlate(None)
    return table.c.id.in_(newest) & table.c.name.icontains(fold(search), autoescape=True)


def _test_view(test: Row[Any]) -> dict[str, Any]:
    return _view(test, "name", "version", "bank", "bank_version")


def _test_with_design(test: Row[Any]) -> dict[str, Any]:
    return _test_view(test) | {"design": test.design}


def _view(row: Row[Any], *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names} | {"created_at": rfc3339(row.created_at)}
