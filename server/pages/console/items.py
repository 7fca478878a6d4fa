"""A bank's items: finding, previewing, editing, adding and retiring them."""

import secrets
from contextlib import suppress
from typing import Any

from flask import Response, request, url_for
from markupsafe import Markup
from marshmallow.validate import Regexp
from sqlalchemy import Row

from cat.bank import Status
from cat.errors import InputError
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
from server.operations.administration.revisions import (
    Form,
    Revision,
    form_base,
    merge_revision,
    revise_item,
    stored_item,
)
from server.operations.publishing.banks import (
    Cells,
    Means,
    Origin,
    find_bank,
    has_questions,
    stored_items,
)
from server.operations.publishing.images import left_in_store, load_image
from server.pages.console.bank_drafts import chosen_sides, saved
from server.pages.console.frame import Pages, done, filled, listed, render

pages = Pages("items")

FEWEST_OPTIONS = 4
_FORM_ID = Regexp(r"[0-9a-f]{16}\Z", error="This is no id of a form. Open the item again.")
_ALWAYS = ("status", "kind", *QUESTION, "content", "difficulty", "se")


class ItemQuery(VersionQuery):
    """The id is no part of the path, where a browser would rewrite one such as `a/../b`."""

    id = text("The item's id.", required=True)


class EditorQuery(ItemQuery):
    form = text("The form's id.", validate=_FORM_ID)


class Opened(Query):
    form = text("The form's id.", data_key="_form", validate=_FORM_ID)
    opened = number("The version whose cells filled the form.", data_key="_opened", required=True)


@pages.get("/banks/<name>")
def index(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(ItemsQuery())
    bank = find_bank(database, name, query.pop("version", None))
    area = query.pop("content", None)
    return render(
        "items",
        bank=bank,
        newest=find_bank(database, name),
        items=list_items(database, bank, area=area, **query),
        has_questions=has_questions(database, bank),
        statuses=list(Status),
    )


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
    """The address names the version and the form, so both are the same when a browser returns."""
    database, query = caller.store.database, load(EditorQuery(), request.args.to_dict())
    bank, item = find_bank(database, name, query.get("version")), query["id"]
    form = Form(item, bank.version, query.get("form"), caller.key_id)
    opened = form_base(database, name, form)
    if "version" not in query or not form.id:
        form_id = secrets.token_hex(8)
        return done(url_for(".editor", name=name, id=item, version=bank.version, form=form_id))
    newest = find_bank(database, name)
    outdated = stored_items(database, newest, [item]).get(item) != opened
    return _editor(bank, opened.record, newest=newest, outdated=outdated, form_id=form.id)


def _refused_revision(caller: Caller, name: str) -> Response:
    """The form as it was sent, with any conflicts that it has by now."""
    database, revision, conflicts = caller.store.database, _revision(caller), []
    form = revision.form
    bank, newest = find_bank(database, name, form.opened), find_bank(database, name)
    with suppress(InputError):  # The page lists its problems already.
        conflicts = merge_revision(database, newest, revision).conflicts
    record = {**form_base(database, name, form).record, **revision.typed, "id": form.item}
    return _editor(bank, record, newest=newest, conflicts=conflicts, form_id=form.id)


@pages.post("/banks/<name>/edit", again=_refused_revision)
def edit(caller: Caller, name: str) -> Response:
    load(ItemEditSchema(), _typed())
    return _revise(caller, name)


@pages.post("/banks/<name>/retire", again=_refused_revision)
def retire(caller: Caller, name: str) -> Response:
    return _revise(caller, name)


@pages.get("/banks/<name>/new")
def blank(caller: Caller, name: str) -> Response:
    return _editor(find_bank(caller.store.database, name), {"status": Status.PRETEST})


@pages.post("/banks/<name>/new", again=blank)
def add(caller: Caller, name: str) -> Response:
    cells = load(BankItemSchema(), _typed())
    new = Edit(cells["id"], cells, new=True)
    version = offload(caller.store.database, edit_bank, name, [new], None, _origin(caller))
    return saved(name, version, new.item)


def _item_query() -> Any:
    return load(ItemQuery(), request.args.to_dict())


def _typed() -> dict[str, str]:
    """The form's cells. A browser sends every line break as CR LF."""
    cells = {name: text for name, text in request.form.items() if not name.startswith("_")}
    return {name: text.replace("\r\n", "\n").strip() for name, text in cells.items()}


def _origin(caller: Caller) -> Origin:
    return Origin(Means.EDIT, caller.key_id, console=True)


def _revision(caller: Caller) -> Revision:
    retiring = request.endpoint == "console.items.retire"
    typed = {"status": Status.RETIRED.value} if retiring else _typed()
    hidden = filled(Opened())
    form = Form(_item_query()["id"], hidden["opened"], hidden.get("form"), caller.key_id)
    return Revision(form, typed, chosen_sides())


def _revise(caller: Caller, name: str) -> Response:
    database, revision = caller.store.database, _revision(caller)
    version = offload(database, revise_item, name, revision, _origin(caller))
    exists = stored_items(database, find_bank(database, name), [revision.form.item])
    return saved(name, version, revision.form.item if exists else None)


def _editor(bank: Row[Any], record: Cells, **more: Any) -> Response:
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
        **more,
    )
