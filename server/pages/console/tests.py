"""The list of tests, one test's overview and files, and its sitting as it happens."""

from typing import Any

from flask import Response, make_response
from flask.typing import ResponseReturnValue

from server.api import exports
from server.api.access import Caller
from server.api.queries import NamedPageQuery, text
from server.monitoring.live import live_counts
from server.operations.administration.listings import list_test_versions, list_tests
from server.operations.administration.results import list_sessions
from server.operations.answering.records import State
from server.operations.delivery.timekeeping import sweep
from server.operations.paging import Paging
from server.operations.publishing.banks import find_bank
from server.operations.publishing.tests import find_test
from server.pages.console.design_form import settings_of
from server.pages.console.downloads import EXTENSION, with_byte_order_mark
from server.pages.console.frame import ROWS_PER_PAGE, Pages, listed, render
from server.running.services import current_services

pages = Pages("tests")

VERSIONS_SHOWN = 10


class TestsQuery(NamedPageQuery):
    search = text("A part of the name.", load_default="")


@pages.get("/tests")
def tests(caller: Caller) -> Response:
    return render("tests", page=list_tests(caller.store.database, **listed(TestsQuery())))


@pages.get("/tests/<name>")
def test(caller: Caller, name: str) -> Response:
    newest, database = newest_version(caller, name), caller.store.database
    return render(
        "test",
        test=newest,
        counts=_counts(caller, name),
        settings=settings_of(newest["design"]),
        versions=list_test_versions(database, name, Paging(VERSIONS_SHOWN))["items"],
        newest_bank=find_bank(database, newest["bank"]).version,
    )


@pages.get("/tests/<name>/live")
def live(caller: Caller, name: str) -> Response:
    newest, paging = newest_version(caller, name), Paging(ROWS_PER_PAGE)
    active = list_sessions(caller.store, paging, name, state=State.ACTIVE)["items"]
    return render("live", test=newest, counts=_counts(caller, name), active=active)


@pages.get(f"/tests/<name>/results.{EXTENSION}")
def results(caller: Caller, name: str, extension: str) -> ResponseReturnValue:
    if extension == "xlsx":
        return exports.get_results_workbook(caller, name)
    return with_byte_order_mark(make_response(exports.get_results(caller, name)))


@pages.get(f"/tests/<name>/responses.{EXTENSION}")
def responses(caller: Caller, name: str, extension: str) -> ResponseReturnValue:
    if extension == "xlsx":
        return exports.get_responses_workbook(caller, name)
    return with_byte_order_mark(make_response(exports.get_responses(caller, name)))


def newest_version(caller: Caller, name: str) -> dict[str, Any]:
    """A test with its design and its bank's name."""
    find_test(caller.store, name)
    return dict(list_test_versions(caller.store.database, name, Paging(1))["items"][0])


def _counts(caller: Caller, name: str) -> dict[str, Any]:
    sweep(caller.store, name)
    return live_counts(caller.store.database, current_services().shared, name)
