"""Banks: uploading them, their versions, and how two versions differ."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from flask import Response, current_app, request, url_for
from sqlalchemy import Row

from itembank.formats.banks.bank_columns import NUMBERS
from itembank.formats.banks.bank_file import bank_headers
from itembank.formats.tables.cells import parse_number
from server.api.access import Caller
from server.api.administration.banks import DiffQuery, NamesQuery, VersionQuery, compared, history
from server.api.exports import attachment
from server.api.queries import PageQuery, read_query
from server.jobs.offload import offload
from server.limits import LARGEST_BANK
from server.operations.administration import items, listings
from server.operations.publishing.banks import Means, Origin, find_bank, images_of
from server.operations.publishing.uploads import submit_upload, upload_images
from server.operations.publishing.versions import Version
from server.pages.console.bank_drafts import outcome_in_words, saved
from server.pages.console.downloads import EXTENSION, send_spreadsheet
from server.pages.console.filters import cell, counted
from server.pages.console.frame import Pages, done, listed, render, uploaded

pages = Pages("banks")


@pages.blueprint.app_template_global()
def has_pictures(bank: Row[Any]) -> bool:
    store, _ = current_app.extensions["raschcat"]
    return items.has_pictures(store.database, bank)


@pages.blueprint.app_template_filter()
def in_file_order(columns: Iterable[str]) -> list[str]:
    given = list(columns)
    return [name for name in bank_headers(given) if name in given]


@pages.blueprint.app_template_filter()
def brief(text: str, column: str) -> str | float:
    """A cell that may be as it was typed, and so no number where one belongs."""
    number = parse_number(text) if column in NUMBERS else None
    return text if number is None else cell(number, column)


@pages.get("/banks")
def index(caller: Caller) -> Response:
    return render("banks", banks=listings.list_banks(caller.store.database, **listed(NamesQuery())))


@pages.post("/banks", again=index, upload=LARGEST_BANK)
def upload(caller: Caller) -> Response:
    data, filename = uploaded("file")
    name = request.form.get("name", "").strip() or "-".join(PurePath(filename).stem.split())
    return _store(caller, name, data, filename)


@pages.post("/images", again=index, upload=LARGEST_BANK)
def send_images(caller: Caller) -> Response:
    name = request.form.get("bank", "").strip()
    count = offload(caller.store.database, upload_images, name, *uploaded("pictures"))
    notice = f"{counted(count, 'picture')} received for {name}. Send more, or upload its bank file."
    return done(url_for(".index", bank=name), notice)


@pages.get("/banks/<name>/versions")
def versions(caller: Caller, name: str) -> Response:
    page = history(caller, name, listed(PageQuery())["paging"])
    newest = find_bank(caller.store.database, name)
    return render("bank_versions", bank=newest, newest=newest, versions=page)


@pages.post("/banks/<name>/versions", again=versions, upload=LARGEST_BANK)
def replace(caller: Caller, name: str) -> Response:
    return _store(caller, name, *uploaded("file"))


@pages.get("/banks/<name>/diff")
def diff(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(DiffQuery())
    old, new = compared(caller, name, query)
    page = items.diff(database, old, new, query["paging"])
    return render("bank_diff", bank=new, newest=find_bank(database, name), old=old, changes=page)


@pages.get(f"/banks/<name>/bank.{EXTENSION}")
def download(caller: Caller, name: str, extension: str) -> Response:
    bank = find_bank(caller.store.database, name, **read_query(VersionQuery()))
    data = offload(caller.store.database, items.bank_spreadsheet, bank, extension)
    return send_spreadsheet(f"{name}-{bank.version}", extension, data)


@pages.get("/banks/<name>/bank.zip")
def download_zip(caller: Caller, name: str) -> Response:
    database = caller.store.database
    bank = find_bank(database, name, **read_query(VersionQuery()))
    table = offload(database, items.bank_spreadsheet, bank, "xlsx")
    chunks = items.zipped(database, table, offload(database, images_of, bank), "bank.xlsx")
    return attachment(chunks, "application/zip", f"{name}-{bank.version}.zip")


def _store(caller: Caller, name: str, data: bytes, filename: str) -> Response:
    origin = Origin(Means.UPLOAD, caller.key_id, console=True, file=filename or None)
    outcome, notes = offload(caller.store.database, submit_upload, name, data, origin)
    if notes and isinstance(outcome, Version):
        return render("bank_notes", name=name, said=outcome_in_words(outcome), notes=notes)
    return saved(name, outcome)
