"""A test's results and responses as CSV or xlsx, read a page at a time to keep memory flat."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby, starmap
from operator import itemgetter
from typing import Any

from sqlalchemy import Row, Select, Text, bindparam, func, select

from itembank.codes.marking import wording_of
from itembank.formats.tables.workbook_scan import MAX_SHEET_ROWS
from itembank.formats.tables.writing import csv_cell, csv_lines, spreadsheet_bytes
from itembank.questions.base import response_text
from server.errors import Code, Refusal
from server.operations.answering.records import RECORDS, Record, State
from server.operations.answering.views import Summary, summary
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import answers, bank_versions, sessions, test_versions

SESSIONS_PER_PAGE = 200
KEPT_CELLS = 10_000
RESPONSE_COLUMNS = (
    *("person", "item", "score", "response", "position", "seconds"),
    *("examinee", "start", "bank_version", "adaptive", "kind", "wording"),
)

_RESPONSE_LINE = ",".join(["{}"] * len(RESPONSE_COLUMNS)) + "\n"
_NOT_VOID = sessions.c.state != State.VOID
_PEOPLE = (
    select(*sessions.c["number", "id", "examinee", "start"], bank_versions.c.version)
    .add_columns(*sessions.c["answered", "timed_out", "rescorings", "test_version_id"])
    .select_from(sessions.join(test_versions).join(bank_versions))
    .where(_NOT_VOID)
)
_ANSWERS = (
    select(*answers.c["session_number", "position", "item", "score"])
    .add_columns(answers.c.response.cast(Text), answers.c.answered_at - answers.c.issued_at)
    .where(answers.c.session_number.in_(bindparam("numbers", expanding=True)))
    .order_by(*answers.primary_key)
)


def results_csv(store: Store, test: str) -> Iterator[str]:
    """A row per session of any version, in the order in which they began."""
    find_test(store, test)
    sweep(store, test)
    return csv_lines(Summary._fields, _results(store, test))


def responses_csv(store: Store, test: str) -> Iterator[str]:
    """A row per answer, as a long response file in which each session is a person.

    Unlike `results_csv` it writes nothing, so a job may call it.
    """
    find_test(store, test)
    lines = starmap(_RESPONSE_LINE.format, _responses(store, test, csv_cell))
    return chain(csv_lines(RESPONSE_COLUMNS, ()), lines)


def results_workbook(database: Database, test: str) -> bytes:
    """The rows of `results_csv` as xlsx. Sweep the test, and then call this by `offload`."""
    _check_fits(database, select(func.count()).where(sessions.c.test == test), "sessions")
    return spreadsheet_bytes("xlsx", Summary._fields, _results(Store(database), test))


def responses_workbook(database: Database, test: str) -> bytes:
    """The rows of `responses_csv` as xlsx, called likewise."""
    count = select(func.sum(sessions.c.answered)).where(sessions.c.test == test, _NOT_VOID)
    _check_fits(database, count, "answers")
    rows = _responses(Store(database), test, lambda value: value)
    return spreadsheet_bytes("xlsx", RESPONSE_COLUMNS, rows)


def _check_fits(database: Database, count: Select[Any], what: str) -> None:
    """Refuse at once what the writer would refuse after minutes."""
    if (rows := database.rows(count)[0][0] or 0) >= MAX_SHEET_ROWS:
        raise Refusal(
            Code.resource_limit,
            f"The test has {rows:,} {what}, and a sheet holds {MAX_SHEET_ROWS - 1:,}. "
            "Download the CSV, and open it in a statistics program.",
        )


def _results(store: Store, test: str) -> Iterator[Summary]:
    for page in session_pages(store, test, RECORDS):
        yield from (summary(store, Record._make(row)) for row in page)


def _responses(store: Store, test: str, cell: Callable[[Any], Any]) -> Iterator[tuple[Any, ...]]:
    """A row for each answer. Cells that repeat, which are most, pass through `cell` only once."""

    @lru_cache(KEPT_CELLS)
    def of_item(test_version_id: int, item: str) -> tuple[Any, Any]:
        question = store.edition(test_version_id).question(item)
        return cell(item), cell(question and question.kind)

    @lru_cache(KEPT_CELLS)
    def of_response(test_version_id: int, item: str, stored: str | None) -> tuple[Any, Any]:
        response = stored and json.loads(stored)
        question = None if response is None else store.edition(test_version_id).question(item)
        text = response_text(response)
        return cell(text), cell(question and wording_of(question, text))

    for page in session_pages(store, test, _PEOPLE):
        by_number: dict[int, Any] = {person.number: person for person in page}
        rows: Sequence[Any] = store.database.rows(_ANSWERS, numbers=list(by_number))
        for number, own in groupby(rows, itemgetter(0)):
            person = by_number[number]
            _, id_, *_, answered, timed_out, rescorings, edition = person
            adaptive = not store.design(edition).design.pilot
            about = tuple(map(cell, (person.examinee, person.start, person.version, adaptive)))
            for _, position, item, score, response, seconds in own:
                if position > answered:
                    break  # It came after its session was read, which cannot tell if it timed out.
                if timed_out and position in timed_out:
                    score = ""
                elif rescorings:
                    score = rescorings[-1]["scores"][position - 1]
                text, wording = of_response(edition, item, response)
                item, kind = of_item(edition, item)
                yield id_, item, score, text, position, cell(seconds), *about, kind, wording


def session_pages(store: Store, test: str, query: Select[Any]) -> Iterator[Sequence[Row[Any]]]:
    """A test's sessions. No connection is held between pages, so a slow reader blocks nothing."""
    query = query.where(sessions.c.test == test).order_by(sessions.c.number)
    last = 0
    while page := store.database.rows(
        query.where(sessions.c.number > last).limit(SESSIONS_PER_PAGE)
    ):
        yield page
        last = page[-1].number
