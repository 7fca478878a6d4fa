"""Routes that stream a test's data."""

from collections.abc import Iterable, Iterator
from itertools import islice

from flask import Response

from server.api.access import Access, Caller
from server.api.images import BINARY
from server.api.routing import Routes
from server.operations.access.keys import Role
from server.operations.administration.exports import responses_csv, results_csv
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test

routes = Routes("exports", "Results and responses as CSV")

LINES_PER_CHUNK = 1_000
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
CSV = {200: {"description": "UTF-8 CSV.", "content": {"text/csv": {"schema": {"type": "string"}}}}}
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


def download(lines: Iterator[str], filename: str) -> Response:
    chunks = iter(lambda: "".join(islice(lines, LINES_PER_CHUNK)), "")
    return attachment(chunks, "text/csv", filename)


def attachment(chunks: Iterable[str] | Iterable[bytes], mimetype: str, filename: str) -> Response:
    response = Response(chunks, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response
