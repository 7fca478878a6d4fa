"""A bank's items: finding, previewing, editing, adding and retiring them."""

from typing import Any

from flask import Response, request, url_for
from markupsafe import Markup
from sqlalchemy import Row

from cat.bank import Status
from itembank.formats.banks.bank_columns import MEASURES, OPTIONS, QUESTION, TEXTS
from itembank.formats.banks.bank_file import bank_from_records
from itembank.questions.markup import show_images
from itembank.questions.question import KINDS, question_of
from server.api.access import Caller
from server.api.administration.banks import BankItemSchema, ItemEditSchema, ItemsQuery, VersionQuery
from server.api.bodies import load
from server.api.images import image_response
from server.api.queries import Query, number, text
from server.jobs.offload import offload
from server.operations.administration.edits import Edit, edit_bank
from server.operations.administration.items import list_items
from server.operations.administration.revisions import revise_item, stored_item
from server.operations.publishing.banks import Cells, find_bank
from server.operations.publishing.images import left_in_store, load_image
from server.pages.console.banks import saved
from server.pages.console.frame import Pages, filled, listed, render

pages = Pages("items")

FEWEST_OPTIONS = 4
_ALWAYS = ("status", "kind", *QUESTION, "content", "difficulty", "se")


class ItemQuery(VersionQuery):
    """The id is no part of the path, where a browser would rewrite one such as `a/../b`."""

    id = text("The item's id.", required=True)


class Revision(Query):
    opened = number("The version whose cells filled the form.", data_key="_opened", required=True)
    seen = number("The version that its editor last saw.", data_key="_seen", required=True)


@pages.get("/banks/<name>")
def index(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(ItemsQuery())
    bank = find_bank(database, name, query.pop("version", None))
    page = list_items(database, bank, **query)
    newest = find_bank(database, name)
    return render("items", bank=bank, newest=newest, items=page, statuses=list(Status))


@pages.get("/banks/<name>/item")
def item(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, _item_query()
    bank = find_bank(database, name, query.get("version"))
    record, digests = stored_item(database, bank, query["id"])
    images, prefix = left_in_store(digests or {}), url_for(".image", digest="")
    return render(
        "item",
        bank=bank,
        newest=find_bank(database, name),
        record=record,
        question=question_of(bank_from_records([{**record, "enemies": ""}]), 0),
        shown=lambda html: Markup(show_images(html, images, prefix)),
    )


@pages.get("/images/<digest>")
def image(caller: Caller, digest: str) -> Response:
    return image_response(load_image(caller.store.database, digest))


@pages.get("/banks/<name>/edit")
def editor(caller: Caller, name: str) -> Response:
    bank = find_bank(caller.store.database, name)
    return _editor(bank, stored_item(caller.store.database, bank, _item_query()["id"]).record)


@pages.post("/banks/<name>/edit", again=editor)
def edit(caller: Caller, name: str) -> Response:
    return _revise(caller, name, load(ItemEditSchema(), _typed()))


@pages.post("/banks/<name>/retire", again=item)
def retire(caller: Caller, name: str) -> Response:
    return _revise(caller, name, {"status": Status.RETIRED})


@pages.get("/banks/<name>/new")
def blank(caller: Caller, name: str) -> Response:
    return _editor(find_bank(caller.store.database, name), {"status": Status.PRETEST})


@pages.post("/banks/<name>/new", again=blank)
def add(caller: Caller, name: str) -> Response:
    cells = load(BankItemSchema(), _typed())
    new = Edit(cells["id"], cells, new=True)
    version = offload(caller.store.database, edit_bank, name, [new], None, caller.key_id)
    return saved(name, version, new.item)


def _item_query() -> Any:
    return load(ItemQuery(), request.args.to_dict())


def _typed() -> dict[str, str]:
    """The form's cells. A browser sends every line break as CR LF."""
    cells = {name: text for name, text in request.form.items() if not name.startswith("_")}
    return {name: text.replace("\r\n", "\n").strip() for name, text in cells.items()}


def _revise(caller: Caller, name: str, cells: Cells) -> Response:
    database, item, versions = caller.store.database, _item_query()["id"], filled(Revision())
    version = offload(database, revise_item, name, item, cells, caller.key_id, **versions)
    return saved(name, version, item)


def _editor(bank: Row[Any], record: Cells) -> Response:
    """A field for each column that the bank uses, and room for more options."""
    given = [name for name in OPTIONS if record.get(name) or request.form.get(name)]
    used = [name for name in (*_ALWAYS, *bank.headers) if not name.startswith("_")]
    columns = [name for name in dict.fromkeys((*MEASURES, *TEXTS, *used)) if name in used]
    shown = max(len(given), FEWEST_OPTIONS)
    return render(
        "item_form",
        bank=bank,
        record=record,
        options=OPTIONS[:shown],
        more_options=OPTIONS[shown:],
        measures=[name for name in columns if name in MEASURES and name not in ("id", "status")],
        attributes=[name for name in columns if name not in (*MEASURES, *_ALWAYS)],
        kinds=list(KINDS),
        statuses=list(Status),
    )
