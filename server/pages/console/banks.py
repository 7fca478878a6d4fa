"""Banks: uploading them, their versions, and how two versions differ."""

from pathlib import PurePath

from flask import Response, request, url_for

from server.api.access import Caller
from server.api.administration.banks import (
    DiffQuery,
    NamesQuery,
    compared,
    export_bank,
    export_whole_bank,
)
from server.api.queries import PageQuery
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.limits import LARGEST_BANK
from server.operations.administration import items, listings
from server.operations.publishing.banks import find_bank
from server.operations.publishing.uploads import upload_bank, upload_images
from server.operations.publishing.versions import Version
from server.pages.console.filters import counted
from server.pages.console.frame import Pages, done, listed, render, uploaded

pages = Pages("banks")

_CONFLICTS = {
    Code.edited_on_server: "The bank of this name was edited here, and this file would undo that. "
    "To replace it all the same, upload the file under its Versions.",
    Code.version_mismatch: "Someone saved a newer version while this page was open, so your file "
    "was not stored. Look at what changed before you upload it again.",
}


@pages.get("/banks")
def index(caller: Caller) -> Response:
    return render("banks", banks=listings.list_banks(caller.store.database, **listed(NamesQuery())))


@pages.post("/banks", again=index, upload=LARGEST_BANK)
def upload(caller: Caller) -> Response:
    data, filename = uploaded("file")
    name = request.form.get("name", "").strip() or "-".join(PurePath(filename).stem.split())
    return _store(caller, name, data, filename, None)


@pages.post("/images", again=index, upload=LARGEST_BANK)
def send_images(caller: Caller) -> Response:
    name = request.form.get("bank", "").strip()
    count = offload(caller.store.database, upload_images, name, *uploaded("pictures"))
    notice = f"{counted(count, 'picture')} received for {name}. Send more, or upload its bank file."
    return done(url_for(".index", bank=name), notice)


@pages.get("/banks/<name>/versions")
def versions(caller: Caller, name: str) -> Response:
    database = caller.store.database
    page = listings.list_bank_versions(database, name, **listed(PageQuery()))
    newest = find_bank(database, name)
    return render("bank_versions", bank=newest, newest=newest, versions=page)


@pages.post("/banks/<name>/versions", again=versions, upload=LARGEST_BANK)
def replace(caller: Caller, name: str) -> Response:
    return _store(caller, name, *uploaded("file"), {request.form.get("version", "")})


@pages.get("/banks/<name>/diff")
def diff(caller: Caller, name: str) -> Response:
    database, query = caller.store.database, listed(DiffQuery())
    old, new = compared(caller, name, query)
    page = items.diff(database, old, new, query["paging"])
    return render("bank_diff", bank=new, newest=find_bank(database, name), old=old, changes=page)


pages.get("/banks/<name>/bank.csv")(export_bank)
pages.get("/banks/<name>/bank.zip")(export_whole_bank)


def _store(
    caller: Caller, name: str, data: bytes, filename: str, expected: set[str] | None
) -> Response:
    database = caller.store.database
    try:
        version, notes = offload(
            database, upload_bank, name, data, filename, expected, caller.key_id
        )
    except Refusal as refusal:
        raise Refusal(refusal.code, _CONFLICTS.get(refusal.code, refusal.message)) from None
    if notes:
        return render("bank_notes", name=name, said=_outcome(version), notes=notes)
    return saved(name, version)


def saved(name: str, version: Version, item: str | None = None) -> Response:
    """Go on to the bank, or to one of its items, and say which version was made."""
    endpoint = "console.items.index" if item is None else "console.items.item"
    return done(url_for(endpoint, name=name, id=item), _outcome(version))


def _outcome(version: Version) -> str:
    said = "Saved as" if version.created else "Nothing has changed since"
    return f"{said} version {version.number}."
