"""A bank's questions as examinees will see them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flask import Response, url_for

from itembank.formats.banks.bank_file import bank_from_checked
from itembank.questions.markup import show_images
from itembank.questions.question import Question, question_of
from server.api.access import Caller
from server.api.administration.banks import VersionQuery
from server.api.queries import PageQuery
from server.operations.answering.views import question_view
from server.operations.paging import Paging, page_of
from server.operations.publishing.banks import Cells, Stored, find_bank, items_of
from server.operations.publishing.images import left_in_store
from server.pages.console.frame import Pages, listed, render
from server.store.tables import bank_items, item_records

pages = Pages("questions")

QUESTIONS_PER_PAGE = 20


class QuestionsQuery(PageQuery, VersionQuery):
    pass


class Preview(NamedTuple):
    """An item's cells, and its question as the API gives it to an examinee."""

    record: Cells
    item: dict[str, Any]


@pages.get("/banks/<name>/questions")
def index(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(QuestionsQuery())
    bank = find_bank(database, name, query.get("version"))
    asked = items_of(bank).where(item_records.c.record["prompt"].as_string().is_not(None))
    paging = Paging(QUESTIONS_PER_PAGE, query["paging"].cursor)
    page = page_of(
        database,
        asked,
        bank_items.c.place,
        paging,
        lambda row: _stored_preview(Stored(row.record, row.images)),
    )
    return render("questions", bank=bank, newest=find_bank(database, name), page=page)


@pages.blueprint.app_template_global()
def question_preview(
    record: Cells, question: Question, with_images: Callable[[str], str]
) -> Preview:
    return Preview(record, question_view(question, question.options, with_images))


def _stored_preview(stored: Stored) -> Preview:
    question = question_of(bank_from_checked([{**stored.record, "enemies": ""}], {}), 0)
    assert question is not None
    images, prefix = left_in_store(stored.images or {}), url_for("console.items.image", digest="")
    return question_preview(stored.record, question, lambda html: show_images(html, images, prefix))
