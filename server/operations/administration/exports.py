"""A test's results and responses as CSV, read a page at a time so that memory stays flat."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Row, Select, Text, bindparam, select

from itembank.formats.tables.cells import cell_text
from itembank.formats.tables.table import csv_lines
from itembank.questions.base import response_text
from server.operations.answering.records import RECORDS, Record, State
from server.operations.answering.views import Summary, summary
from server.operations.delivery.timekeeping import sweep
from server.operations.publishing.tests import find_test
from server.operations.store import Store
from server.store.tables import answers, bank_versions, sessions, test_versions

SESSIONS_PER_PAGE = 200
KEPT_CELLS = 10_000
RESPONSE_COLUMNS = (
    *("person", "item", "score", "response", "position", "seconds"),
    *("examinee", "start", "bank_version", "adaptive", "kind"),
)

_PEOPLE = (
    select(*sessions.c["number", "id", "examinee", "start"], bank_versions.c.version)
    .add_columns(*sessions.c["answered", "timed_out", "rescorings", "test_version_id"])
    .select_from(sessions.join(test_versions).join(bank_versions))
    .where(sessions.c.state != State.VOID)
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
    rows = (
        summary(store, Record._make(row))
        for page in session_pages(store, test, RECORDS)
        for row in page
    )
    return csv_lines(Summary._fields, rows)


def responses_csv(store: Store, test: str) -> Iterator[str]:
    """A row per answer, as a long response file in which each session is a person.

    Unlike `results_csv` it writes nothing, so a job may call it.
    """
    find_test(store, test)
    return chain(csv_lines(RESPONSE_COLUMNS, ()), _responses(store, test))


def _responses(store: Store, test: str) -> Iterator[str]:
    """A line for each answer. Cells that repeat, which are most, are worked out only once."""

    @lru_cache(KEPT_CELLS)
    def of_item(test_version_id: int, item: str) -> tuple[str, str]:
        question = store.edition(test_version_id).question(item)
        return _cells(item), _cells(question and question.kind)

    @lru_cache(KEPT_CELLS)
    def of_response(stored: str | None) -> str:
        return _cells(response_text(stored and json.loads(stored)))

    for page in session_pages(store, test, _PEOPLE):
        by_number: dict[int, Any] = {person.number: person for person in page}
        rows: Sequence[Any] = store.database.rows(_ANSWERS, numbers=list(by_number))
        for number, own in groupby(rows, itemgetter(0)):
            person = by_number[number]
            _, id_, *_, answered, timed_out, rescorings, edition = person
            about = _cells(person.examinee, person.start, person.version, True)
            for _, position, item, score, response, seconds in own:
                if position > answered:
                    break  # It came after its session was read, which cannot tell if it timed out.
                if timed_out and position in timed_out:
                    score = ""
                elif rescorings:
                    score = rescorings[-1]["scores"][position - 1]
                item, kind = of_item(edition, item)
                given = f"{score},{of_response(response)},{position},{cell_text(seconds)}"
                yield f"{id_},{item},{given},{about},{kind}\n"


def _cells(*values: object) -> str:
    _, line = csv_lines((), [values])
    return line.removesuffix("\n")


def session_pages(store: Store, test: str, query: Select[Any]) -> Iterator[Sequence[Row[Any]]]:
    """A test's sessions. No connection is held between pages, so a slow reader blocks nothing."""
    query = query.where(sessions.c.test == test).order_by(sessions.c.number)
    last = 0
    while page := store.database.rows(
        query.where(sessions.c.number > last).limit(SESSIONS_PER_PAGE)
    ):
        yield page
        last = page[-1].number
