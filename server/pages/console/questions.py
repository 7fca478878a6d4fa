"""A bank's questions as examinees will see them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flask import Response, url_for
from marshmallow import fields

from itembank.formats.banks.bank_file import bank_from_checked
from itembank.questions.doubts import Doubt, doubts_of
from itembank.questions.markup import show_images
from itembank.questions.question import Question, question_of
from server.api.access import Caller
from server.api.administration.banks import VersionQuery
from server.api.queries import PageQuery
from server.jobs.offload import offload
from server.operations.answering.views import question_view
from server.operations.paging import Paging
from server.operations.publishing.banks import Cells, Stored, find_bank
from server.operations.publishing.images import left_in_store
from server.operations.publishing.questions import list_doubtful, list_questions
from server.pages.console.frame import Pages, listed, render

pages = Pages("questions")

QUESTIONS_PER_PAGE = 20


class QuestionsQuery(PageQuery, VersionQuery):
    doubts = fields.Boolean(load_default=False)


class Preview(NamedTuple):
    """An item's cells, its question as the API gives it to an examinee, and what to look at."""

    record: Cells
    item: dict[str, Any]
    doubts: list[Doubt]


@pages.get("/banks/<name>/questions")
def index(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(QuestionsQuery())
    bank = find_bank(database, name, query.get("version"))
    paging = Paging(QUESTIONS_PER_PAGE, query["paging"].cursor)
    if query["doubts"]:
        page = offload(database, list_doubtful, bank, paging)
    else:
        page = list_questions(database, bank, paging)
    page["items"] = list(map(_stored_preview, page["items"]))
    newest = find_bank(database, name)
    return render("questions", bank=bank, newest=newest, page=page, only_doubts=query["doubts"])


@pages.blueprint.app_template_global()
def question_preview(
    record: Cells, question: Question, with_images: Callable[[str], str]
) -> Preview:
    item = question_view(question, question.options, with_images)
    return Preview(record, item, doubts_of(record))


def _stored_preview(stored: Stored) -> Preview:
    question = question_of(bank_from_checked([{**stored.record, "enemies": ""}], {}), 0)
    assert question is not None
    images, prefix = left_in_store(stored.images or {}), url_for("console.items.image", digest="")
    return question_preview(stored.record, question, lambda html: show_images(html, images, prefix))
