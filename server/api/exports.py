"""Routes that export a test's data."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from flask import Response

from server.api.access import Access, Caller
from server.api.images import BINARY
from server.api.publishing import OF_LONG_WORK
from server.api.routing import Routes
from server.jobs.offload import offload
from server.operations.access.keys import Role
from server.operations.administration.exports import (
    responses_csv,
    responses_workbook,
    results_csv,
    results_workbook,
)
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test
from server.store.database import Database

routes = Routes("exports", "Results and responses as CSV or xlsx")

LINES_PER_CHUNK = 1_000
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
CSV = {200: {"description": "UTF-8 CSV.", "content": {"text/csv": {"schema": {"type": "string"}}}}}
XLSX = {200: {"description": "A workbook.", "content": {XLSX_TYPE: BINARY}}}
ZIP = {200: {"description": "A zip.", "content": {"application/zip": BINARY}}}


@routes.add("GET", "/tests/<name>/results.csv", Access(Role.READ), replies=CSV)
def get_results(caller: Caller, name: str) -> Response:
    """Download a row per session."""
    return download(results_csv(caller.store, name), f"{name}-results.csv")


@routes.add("GET", "/tests/<name>/responses.csv", Access(Role.ADMIN), replies=CSV)
def get_responses(caller: Caller, name: str) -> Response:
    """Download a row per answer, as a long response file."""
    sweep(caller.store, find_test(caller.store, name).name)
    return download(responses_csv(caller.store, name), f"{name}-responses.csv")


@routes.add(
    "GET", "/tests/<name>/results.xlsx", Access(Role.READ), replies=XLSX, refusals=OF_LONG_WORK
)
def get_results_workbook(caller: Caller, name: str) -> Response:
    """Download a row per session, for a spreadsheet."""
    return _workbook(caller, name, results_workbook, f"{name}-results.xlsx")


@routes.add(
    "GET", "/tests/<name>/responses.xlsx", Access(Role.ADMIN), replies=XLSX, refusals=OF_LONG_WORK
)
def get_responses_workbook(caller: Caller, name: str) -> Response:
    """Download a row per answer, for a spreadsheet."""
    return _workbook(caller, name, responses_workbook, f"{name}-responses.xlsx")


def _workbook(
    caller: Caller, test: str, write: Callable[[Database, str], bytes], filename: str
) -> Response:
    sweep(caller.store, find_test(caller.store, test).name)
    return attachment([offload(caller.store.database, write, test)], XLSX_TYPE, filename)


def download(lines: Iterator[str], filename: str) -> Response:
    chunks = iter(lambda: "".join(islice(lines, LINES_PER_CHUNK)), "")
    return attachment(chunks, "text/csv", filename)


def attachment(chunks: Iterable[str] | Iterable[bytes], mimetype: str, filename: str) -> Response:
    response = Response(chunks, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response
