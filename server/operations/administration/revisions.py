"""Saving an item from a form that was opened some time ago, while others edit the same bank."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Row

from itembank.formats.tables.cells import quoted
from server.errors import Code, Refusal
from server.operations.administration.edits import edit_bank, edit_between, with_cells
from server.operations.publishing.banks import Origin, Stored, find_bank, stored_items
from server.operations.publishing.merging import Merge, Side, merge
from server.operations.publishing.versions import Version
from server.store.database import Database


class Revision(NamedTuple):
    """A form's cells, the version that filled it, and the side chosen for each conflict's key."""

    item: str
    typed: Mapping[str, str]
    opened: int
    choices: Mapping[str, Side]


def stored_item(database: Database, version: Row[Any], item: str) -> Stored:
    """An item's filled cells, as its bank file has them."""
    if (found := stored_items(database, version, [item]).get(item)) is None:
        raise Refusal(Code.not_found, f"Version {version.version} has no item {quoted(item)}.")
    return found


def merge_revision(database: Database, newest: Row[Any], revision: Revision) -> Merge:
    """The cells that were changed in the form, merged with the item as it is in `newest`."""
    item, typed, opened, choices = revision
    base = stored_item(database, find_bank(database, newest.name, opened), item)
    changed = {
        column: text
        for column, text in typed.items()
        if _lines(text) != _lines(base.record.get(column, ""))
    }
    mine = base._replace(record=with_cells(base.record, item, changed))
    theirs = stored_items(database, newest, [item])
    return merge({item: base}, {item: mine}, theirs, lambda conflict: choices.get(conflict.key))


def revise_item(database: Database, name: str, revision: Revision, origin: Origin) -> Version:
    """Save a revision, unless it has a conflict that is not settled. Call it by `offload`."""
    item, origin = revision.item, origin._replace(base=revision.opened)
    while True:
        newest = find_bank(database, name)
        merged = merge_revision(database, newest, revision)
        theirs = stored_items(database, newest, [item]).get(item)
        if merged.unsettled:
            did = "changed" if theirs else "removed"
            message = f"This item was {did} while you had it open, so nothing was saved."
            raise Refusal(Code.version_mismatch, message)
        if item not in merged.items:
            return Version(newest.id, newest.version, created=False)
        edit = edit_between(item, theirs, merged.items[item])
        try:
            return edit_bank(database, name, [edit], {str(newest.version)}, origin)
        except Refusal as refusal:
            if refusal.code is not Code.version_mismatch:
                raise


def _lines(text: str) -> str:
    """A form keeps no difference between kinds of line break."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
