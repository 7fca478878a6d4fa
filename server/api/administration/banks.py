"""Routes that read banks and edit their items."""

from typing import Any

from flask import Response
from flask.typing import ResponseReturnValue
from marshmallow import INCLUDE, Schema, ValidationError, fields, validate, validates_schema
from sqlalchemy import Row

from cat.bank import Status
from server.api.access import Access, Caller
from server.api.exports import CSV, ZIP, attachment
from server.api.publishing import (
    IF_MATCH,
    OF_LONG_WORK,
    etag,
    expected_versions,
    stored,
    version_replies,
)
from server.api.queries import (
    NamedPageQuery,
    PageQuery,
    Query,
    listing,
    number,
    read_query,
    taking,
    text,
)
from server.api.routing import Routes, reply
from server.api.schemas import BankVersionSchema, Body
from server.errors import Code
from server.jobs.offload import offload
from server.operations.access.keys import Role
from server.operations.administration import items, listings
from server.operations.administration.edits import Edit, edit_bank
from server.operations.paging import Paging
from server.operations.publishing.banks import Means, Origin, find_bank
from server.operations.publishing.origins import origins_of

routes = Routes("banks", "Banks, their items and their history")


class BankSchema(BankVersionSchema):
    size = number("The number of items.", required=True)
    edited = fields.Boolean(required=True, metadata={"description": "Made on the server."})
    created_at = fields.DateTime(required=True)


class OriginSchema(Schema):
    means = fields.Enum(Means, by_value=True, required=True)
    key_id = fields.Integer(required=True, allow_none=True)
    key_name = fields.String(required=True, allow_none=True)
    console = fields.Boolean(required=True, metadata={"description": "Not through the API."})
    base = number("The version that the change was made from.", required=True, allow_none=True)
    merged = fields.Boolean(required=True, metadata={"description": "With changes since `base`."})
    file = text("The bank file or response file.", required=True, allow_none=True)
    job = text("The calibration or refresh.", required=True, allow_none=True)


class BankHistorySchema(BankSchema):
    origin = fields.Nested(OriginSchema, required=True, allow_none=True)


class ItemEditSchema(Body):
    """Columns of the bank file, each with text or a number. Null clears one."""

    class Meta:
        unknown = INCLUDE

    @validates_schema
    def _cells(self, cells: dict[str, Any], **_: Any) -> None:
        message = "Give text, a number or null. Write a list as text, with | between its parts."
        if nested := [name for name, value in cells.items() if isinstance(value, dict | list)]:
            raise ValidationError({name: [message] for name in nested})


class BankItemSchema(ItemEditSchema):
    id = fields.String(required=True, validate=validate.Regexp(r"^\S(.*\S)?$", error="Not an id."))


class BatchSchema(Body):
    add = fields.List(fields.Nested(BankItemSchema))
    edit = fields.List(fields.Nested(BankItemSchema))


class DifferenceSchema(Schema):
    id = fields.String(required=True)
    change = text("added, removed or changed.", required=True)
    changes = fields.Dict(
        data_key="fields", required=True, metadata={"description": "Each column's `from` and `to`."}
    )


class VersionQuery(Query):
    version = number("By default the newest.")


class ItemsQuery(PageQuery, VersionQuery):
    status = fields.String(validate=validate.OneOf([status.value for status in Status]))
    content = text("The content area.")
    testlet = text("The testlet's name.")
    search = text("Part of the id, the prompt or the content area, in any case and accents.")
    min_difficulty = fields.Float()
    max_difficulty = fields.Float()


class DiffQuery(NamedPageQuery):
    old = number("By default the version before `to`.", data_key="from")
    new = number("By default the newest.", data_key="to")


class NamesQuery(NamedPageQuery):
    search = text("Part of the name.")


_ADMIN = Access(Role.ADMIN)
_NAMES, _PAGE, _VERSION = NamesQuery(), PageQuery(), VersionQuery()
_ITEMS, _DIFF = ItemsQuery(), DiffQuery()
_ITEM = "/banks/<name>/items/<item:item_id>"
_EDITING: dict[str, Any] = {
    "replies": version_replies(BankVersionSchema),
    "refusals": [Code.version_mismatch, Code.item_exists, Code.invalid_input, *OF_LONG_WORK],
    "parameters": [IF_MATCH],
}


@routes.add("GET", "/banks", _ADMIN, **listing(_NAMES, BankSchema))
def list_banks(caller: Caller) -> ResponseReturnValue:
    """List the newest version of each bank."""
    return listings.list_banks(caller.store.database, **read_query(_NAMES))


@routes.add("GET", "/banks/<name>", _ADMIN, **taking(_VERSION, {200: reply("A bank.", BankSchema)}))
def get_bank(caller: Caller, name: str) -> ResponseReturnValue:
    """Describe a version of a bank."""
    bank = find_bank(caller.store.database, name, **read_query(_VERSION))
    return listings.bank_view(bank), etag(bank.version)


@routes.add("GET", "/banks/<name>/versions", _ADMIN, **listing(_PAGE, BankHistorySchema))
def list_bank_versions(caller: Caller, name: str) -> ResponseReturnValue:
    """List a bank's versions, newest first, with who and what made each."""
    return history(caller, name, read_query(_PAGE)["paging"])


@routes.add("GET", "/banks/<name>/bank.csv", _ADMIN, **taking(_VERSION, CSV))
def export_bank(caller: Caller, name: str) -> Response:
    """Download a version as a bank file, which names its pictures but does not hold them."""
    bank = find_bank(caller.store.database, name, **read_query(_VERSION))
    table = offload(caller.store.database, items.bank_csv, bank)
    response = attachment([table], "text/csv", f"{name}-{bank.version}.csv")
    response.headers.update(etag(bank.version))
    return response


@routes.add("GET", "/banks/<name>/bank.zip", _ADMIN, **taking(_VERSION, ZIP))
def export_whole_bank(caller: Caller, name: str) -> Response:
    """Download a version as a zip of its bank file and its pictures."""
    bank = find_bank(caller.store.database, name, **read_query(_VERSION))
    chunks = items.whole_bank(caller.store.database, bank)
    response = attachment(chunks, "application/zip", f"{name}-{bank.version}.zip")
    response.headers.update(etag(bank.version))
    return response


@routes.add("GET", "/banks/<name>/diff", _ADMIN, **listing(_DIFF, DifferenceSchema, "from", "to"))
def diff_bank(caller: Caller, name: str) -> ResponseReturnValue:
    """List the items that differ between two versions."""
    old, new = compared(caller, name, query := read_query(_DIFF))
    page = items.diff(caller.store.database, old, new, query["paging"])
    return page | {"from": old.version, "to": new.version}


@routes.add("GET", "/banks/<name>/items", _ADMIN, **listing(_ITEMS, BankItemSchema, "version"))
def list_items(caller: Caller, name: str) -> ResponseReturnValue:
    """List a version's items, with their questions and keys.

    Pass the reply's `version` along with `cursor`, so that every page is of the same version.
    """
    query = read_query(_ITEMS)
    bank = find_bank(caller.store.database, name, query.pop("version", None))
    page = items.list_items(caller.store.database, bank, **query)
    return page | {"version": bank.version}, etag(bank.version)


@routes.add("GET", _ITEM, _ADMIN, **taking(_VERSION, {200: reply("An item.", BankItemSchema)}))
def get_item(caller: Caller, name: str, item_id: str) -> ResponseReturnValue:
    """Read an item. The ETag is the bank's version."""
    bank = find_bank(caller.store.database, name, **read_query(_VERSION))
    return items.find_item(caller.store.database, bank, item_id), etag(bank.version)


@routes.add("POST", "/banks/<name>/items", _ADMIN, body=BankItemSchema(), **_EDITING)
def add_item(caller: Caller, body: dict[str, Any], name: str) -> ResponseReturnValue:
    """Add an item, in a new version of the bank."""
    return _edit(caller, name, Edit(body["id"], body, new=True))


@routes.add("PATCH", _ITEM, _ADMIN, body=ItemEditSchema(), **_EDITING)
def edit_item(caller: Caller, body: dict[str, Any], name: str, item_id: str) -> ResponseReturnValue:
    """Change some of an item's columns, in a new version of the bank."""
    return _edit(caller, name, Edit(item_id, body))


@routes.add("DELETE", _ITEM, _ADMIN, **_EDITING)
def retire_item(caller: Caller, name: str, item_id: str) -> ResponseReturnValue:
    """Retire an item, in a new version of the bank. It keeps its row."""
    return _edit(caller, name, Edit(item_id, {"status": Status.RETIRED.value}))


@routes.add("PATCH", "/banks/<name>/items", _ADMIN, body=BatchSchema(), **_EDITING)
def edit_items(caller: Caller, body: dict[str, Any], name: str) -> ResponseReturnValue:
    """Add and change several items in one version: all of them, or none."""
    added = (Edit(cells["id"], cells, new=True) for cells in body.get("add", ()))
    changed = (Edit(cells["id"], cells) for cells in body.get("edit", ()))
    return _edit(caller, name, *added, *changed)


def _edit(caller: Caller, name: str, *edits: Edit) -> ResponseReturnValue:
    database, expected = caller.store.database, expected_versions()
    origin = Origin(Means.EDIT, caller.key_id)
    return stored(name, offload(database, edit_bank, name, edits, expected, origin))


def history(caller: Caller, name: str, paging: Paging) -> dict[str, Any]:
    page = listings.list_bank_versions(caller.store.database, name, paging)
    origins = origins_of(caller.store.database, name, [one["version"] for one in page["items"]])
    return page | {"items": [one | {"origin": origins[one["version"]]} for one in page["items"]]}


def compared(caller: Caller, name: str, query: dict[str, Any]) -> tuple[Row[Any], Row[Any]]:
    """The older and the newer version that a `DiffQuery` means."""
    database = caller.store.database
    new = find_bank(database, name, query.get("new"))
    return find_bank(database, name, query.get("old", max(new.version - 1, 1))), new
