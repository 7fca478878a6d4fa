"""Saving an item from a form that was opened some time ago, while others edit the same bank."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from itembank.formats.tables.cells import quoted
from itembank.questions.content import image_names
from server.errors import Code, Refusal
from server.operations.administration.edits import edit_bank, edit_between, with_cells
from server.operations.publishing.banks import Origin, Stored, find_bank, stored_items
from server.operations.publishing.merging import Items, Merge, Side, merge
from server.operations.publishing.versions import Version
from server.store.database import Database
from server.store.tables import bank_versions


class Form(NamedTuple):
    """An item's form, with the version that filled it. Its `id` lasts when a browser goes back."""

    item: str
    opened: int
    id: str | None
    key_id: int | None


class Revision(NamedTuple):
    """A form's cells, and the side chosen for each conflict's key."""

    form: Form
    typed: Mapping[str, str]
    choices: Mapping[str, Side]


def stored_item(database: Database, version: Row[Any], item: str) -> Stored:
    """An item's filled cells, as its bank file has them."""
    if (found := stored_items(database, version, [item]).get(item)) is None:
        raise Refusal(Code.not_found, f"Version {version.version} has no item {quoted(item)}.")
    return found


def form_base(database: Database, name: str, form: Form) -> Stored:
    """The item as a form last knew it: as it was opened, with the cells that it has saved since."""
    record, images = stored_item(database, find_bank(database, name, form.opened), form.item)
    own = select(bank_versions).where(
        bank_versions.c.name == name,
        bank_versions.c.version > form.opened,
        bank_versions.c.origin["form"].as_string() == form.id,
    )
    for version in database.rows(own.order_by(bank_versions.c.version)) if form.id else ():
        origin = Origin.of(version)
        saved = stored_items(database, version, [form.item]).get(form.item)
        if saved and origin.key_id == form.key_id:
            cells = {
                **record,
                **{column: saved.record.get(column, "") for column in origin.columns},
            }
            record = {column: text for column, text in cells.items() if text}
            images = saved.images if image_names(record) == image_names(saved.record) else images
    return Stored(record, images)


def merge_revision(database: Database, newest: Row[Any], revision: Revision) -> Merge:
    """The cells that were changed in the form, merged with the item as it is in `newest`."""
    base = form_base(database, newest.name, revision.form)
    return _merge(base, revision, stored_items(database, newest, [revision.form.item]))


def _merge(base: Stored, revision: Revision, theirs: Items) -> Merge:
    item, choices = revision.form.item, revision.choices
    mine = base._replace(record=with_cells(base.record, item, _changed(base, revision.typed)))
    return merge({item: base}, {item: mine}, theirs, lambda conflict: choices.get(conflict.key))


def revise_item(database: Database, name: str, revision: Revision, origin: Origin) -> Version:
    """Save a revision, unless it has a conflict that is not settled. Call it by `offload`."""
    form, item = revision.form, revision.form.item
    while True:
        newest = find_bank(database, name)
        base, theirs = form_base(database, name, form), stored_items(database, newest, [item])
        merged = _merge(base, revision, theirs)
        if merged.unsettled:
            did = "changed" if theirs else "removed"
            message = f"This item was {did} while you had it open, so nothing was saved."
            raise Refusal(Code.version_mismatch, message)
        if item not in merged.items:
            return Version(newest.id, newest.version, created=False)
        edit = edit_between(item, theirs.get(item), merged.items[item])
        changed = _changed(base, revision.typed)
        declined = _changed(merged.items[item], changed)
        taken = [column for column in changed if column not in declined]
        origin = origin._replace(base=form.opened, form=form.id, columns=taken)
        try:
            return edit_bank(database, name, [edit], {str(newest.version)}, origin)
        except Refusal as refusal:
            if refusal.code is not Code.version_mismatch:
                raise


def _changed(item: Stored, typed: Mapping[str, str]) -> dict[str, str]:
    return {
        column: text
        for column, text in typed.items()
        if _lines(text) != _lines(item.record.get(column, ""))
    }


def _lines(text: str) -> str:
    """A form keeps no difference between kinds of line break."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
