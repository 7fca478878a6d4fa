"""A whole bank on its way to becoming a version: from an upload, or from a calibration.

A draft that needs confirmation is held among the files of jobs. No job has its id, so it is
cleared away as their stray files are. All of this is long work: call it by `offload`.
"""

import secrets
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Insert, Row

from cat.bank import Bank
from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.bank_columns import MEASURES
from itembank.formats.banks.bank_file import bank_from_records, bank_headers, bank_records
from itembank.formats.tables.cells import quoted
from server.errors import Code, Refusal
from server.jobs import records
from server.operations.administration.edits import by_item
from server.operations.administration.items import item_difference
from server.operations.publishing.banks import (
    Change,
    Entry,
    Origin,
    Stored,
    add_bank_version,
    check_ids,
    entries_of,
    find_bank,
    read_records,
    store_records,
)
from server.operations.publishing.images import StagedImage, store_images, unstage_images
from server.operations.publishing.merging import (
    MEASURE_PART,
    WHOLE_ITEM,
    Choose,
    Difference,
    Items,
    Merge,
    Side,
    is_measured,
    merge,
)
from server.operations.publishing.versions import Version, newest
from server.store.database import Database
from server.store.tables import bank_versions

MAX_CONFLICTS_SHOWN = 100
MAX_CHANGES_SHOWN = 10

_FILE = "draft"


class Draft(NamedTuple):
    """Its origin's base is `guessed` if it is the version that the items most resemble."""

    name: str
    items: dict[str, Stored]
    digests: dict[str, str]
    columns: list[str]
    origin: Origin
    guessed: bool = False
    notes: tuple[str, ...] = ()
    staged: tuple[StagedImage, ...] = ()

    @classmethod
    def of(cls, name: str, bank: Bank, origin: Origin) -> "Draft":
        check_ids(bank.ids)
        items = {record["id"]: Stored.of(record, bank.images) for record in bank_records(bank)}
        digests = {item: stored.digest() for item, stored in items.items()}
        return cls(name, items, digests, list(bank.columns), origin)


class Losses(NamedTuple):
    """The ids of the items that would go or lose their measure, and columns that would empty."""

    items: list[str]
    measures: list[str]
    columns: list[str]


class Decision(NamedTuple):
    """What a person said of a draft, having `seen` it beside that version.

    `choices` has a side for a conflict's key, and the `rest` take one side. To `replace` is to
    store the draft as it is.
    """

    seen: int
    choices: Mapping[str, Side]
    rest: Side | None = None
    replace: bool = False


class Summary(NamedTuple):
    """What a person needs to know before a draft is saved, small enough for a page.

    `changed` has the ids of the items that merging would add, alter or remove, and `changes` the
    old and new cells of the first few that it would add or alter.
    """

    origin: Origin
    guessed: bool
    notes: tuple[str, ...]
    newest: int
    changed: list[str]
    changes: list[dict[str, Any]]
    losses: Losses
    kept: dict[str, list[str]]
    conflicts: list[Difference]
    conflict_count: int


class Review:
    """A draft beside its bank's newest version. Only items that differ from it are read."""

    def __init__(self, database: Database, draft: Draft) -> None:
        self._database, self.draft = database, draft
        self.newest: Row[Any] | None = database.row(newest(bank_versions, draft.name))
        self.held = entries_of(database, self.newest) if self.newest else {}
        self._known = {draft.digests[item]: stored for item, stored in draft.items.items()}

    @cached_property
    def base(self) -> dict[str, Entry]:
        number = self.draft.origin.base
        if number is None or self.newest is None:
            return {}
        if number == self.newest.version:
            return self.held
        return entries_of(self._database, find_bank(self._database, self.draft.name, number))

    @cached_property
    def theirs(self) -> Items:
        return self._read(self.held)

    def is_stored(self) -> bool:
        """Whether the newest version is the draft already."""
        held = [entry.digest for entry in self.held.values()]
        return held == list(self.draft.digests.values())

    def has_changes(self) -> bool:
        """Whether the draft differs from its base."""
        base = self._read(self.base)
        return merge(base, self.draft.items, base).items != base

    def merge(self, choose: Choose = lambda _: None) -> Merge:
        return merge(self._read(self.base), self.draft.items, self.theirs, choose)

    def losses(self, items: Items) -> Losses:
        """What the newest version has and these items lack."""
        removed = [item for item in self.held if item not in items]
        bare = {
            item: entry
            for item, entry in self.held.items()
            if item in items and not is_measured(items[item])
        }
        unmeasured = [item for item, old in self._read(bare).items() if is_measured(old)]
        used = set(MEASURES if unmeasured else ["difficulty"])
        used.update(*(stored.record for stored in items.values()))
        unused = [name for name in self.newest.headers if name not in used] if self.newest else []
        if unused:
            left = set().union(*(old.record for item, old in self.theirs.items() if item in items))
            unused = [name for name in unused if name in left]
        return Losses(removed, unmeasured, unused)

    def save_as_sent(self) -> Version | None:
        """Store the draft in place of the newest version. None if another has come meanwhile."""
        return self._save(self.draft.items, self.draft.columns, merged=False)

    def save_merged(self, merged: Merge) -> Version | None:
        """Store a merge that has no unsettled conflict. None if another version has come."""
        if not (merged.kept or merged.conflicts):
            items = merged.items
            if self.draft.guessed:  # A guess is too little ground for changing the file's order.
                items = {item: items[item] for item in self.draft.items}
            return self._save(items, self.draft.columns, merged=False)
        assert self.newest
        _check_merged(merged.items)
        used = set().union(*(stored.record for stored in merged.items.values()))
        theirs = [name for name in self.newest.headers if name in used]
        return self._save(merged.items, [*self.draft.columns, *theirs], merged=True)

    def _save(self, items: Items, columns: list[str], *, merged: bool) -> Version | None:
        draft, held, database = self.draft, self.held, self._database
        digests = {id(stored): digest for digest, stored in self._known.items()}
        wanted = {
            item: Entry(place, digests.get(id(stored)) or stored.digest())
            for place, (item, stored) in enumerate(items.items())
        }
        version: Version | None
        if self.newest and wanted == held:
            version = Version(self.newest.id, self.newest.version, created=False)
        else:
            closed = [item for item, entry in held.items() if wanted.get(item) != entry]
            opened = {item: entry for item, entry in wanted.items() if held.get(item) != entry}
            store_records(database, {entry.digest: items[item] for item, entry in opened.items()})
            used = set().union(*(stored.record for stored in items.values()))
            headers = bank_headers([*columns, *sorted(used)])
            origin = draft.origin._replace(merged=merged)
            if draft.guessed and not merged and self.newest:
                origin = origin._replace(base=self.newest.version)
            change = Change(draft.name, self.newest, closed, opened, headers, origin)
            version = add_bank_version(database, change)
        if version:
            unstage_images(database, draft.staged)
        return version

    def _read(self, entries: Mapping[str, Entry]) -> dict[str, Stored]:
        unread = (entry.digest for entry in entries.values() if entry.digest not in self._known)
        self._known |= read_records(self._database, unread)
        return {item: self._known[entry.digest] for item, entry in entries.items()}


def submit_draft(database: Database, draft: Draft, bank: Bank, *, ask_first: bool) -> Version | str:
    """Save a draft if that needs no confirmation. Otherwise hold it, and return its id.

    Conflicts need one. With `ask_first`, so do losses, and a merge that keeps later changes.
    """
    store_images(database, bank.images.values(), draft.staged)
    while True:
        review = Review(database, draft)
        merged = review.merge()
        if merged.conflicts or (ask_first and (merged.kept or any(review.losses(merged.items)))):
            return _hold(database, draft)
        if version := review.save_merged(merged):
            return version


def summarize_draft(database: Database, name: str, draft_id: str) -> Summary:
    draft = _held(database, name, draft_id)
    review = Review(database, draft)
    merged = review.merge()
    assert review.newest
    old, new = review.theirs, merged.items
    changed = [item for item in {**new, **old} if new.get(item) != old.get(item)]
    shown = [item for item in changed if item in new][:MAX_CHANGES_SHOWN]
    return Summary(
        draft.origin,
        draft.guessed,
        draft.notes,
        review.newest.version,
        changed,
        [item_difference(item, old.get(item), new[item]) for item in shown],
        review.losses(merged.items),
        by_kind(merged.kept),
        merged.conflicts[:MAX_CONFLICTS_SHOWN],
        len(merged.conflicts),
    )


def save_draft(
    database: Database, name: str, draft_id: str, decision: Decision, key_id: int | None
) -> Version:
    """Save a held draft. A decision about all at once holds only for the version that was seen."""
    draft = _held(database, name, draft_id)
    draft = draft._replace(origin=draft.origin._replace(key_id=key_id))
    while True:
        review = Review(database, draft)
        assert review.newest
        current = review.newest.version == decision.seen
        moved_on = f"Version {review.newest.version} was saved while this page was open."
        if decision.replace:
            if not (current or review.is_stored()):
                raise Refusal(
                    Code.version_mismatch, f"{moved_on} Look again before you replace it."
                )
            version = review.save_as_sent()
        else:
            merged = review.merge(_chooser(decision.choices, decision.rest if current else None))
            if merged.unsettled:
                message = "Nothing was saved yet. Choose a side for each conflict."
                raise Refusal(
                    Code.version_mismatch, message if current else f"{moved_on} {message}"
                )
            version = review.save_merged(merged)
        if version:
            return version


def by_kind(differences: Iterable[Difference]) -> dict[str, list[str]]:
    """The ids that their side has "added", "removed", "measured" or otherwise "edited"."""
    kinds: dict[str, dict[str, None]] = {}
    for one in differences:
        if one.part == WHOLE_ITEM and not (one.mine.record and one.theirs.record):
            kind = "added" if one.theirs.record else "removed"
        else:
            kind = "measured" if one.part == MEASURE_PART else "edited"
        kinds.setdefault(kind, {})[one.item] = None
    return {kind: list(ids) for kind, ids in kinds.items()}


def _chooser(choices: Mapping[str, Side], rest: Side | None) -> Choose:
    return lambda conflict: choices.get(conflict.key, rest)


def _check_merged(items: Items) -> None:
    """Two sound banks can merge into an unsound one, as when an item's new enemy is removed."""
    rows = [stored.record for stored in items.values()]
    try:
        if not rows:
            raise InputError(
                Problem("No item would be left.", "Keep at least one.", code="empty_input")
            )
        bank_from_records(rows)
        pictures = {pair for stored in items.values() for pair in (stored.images or {}).items()}
        remedy = "Give your picture another name, and upload the file again."
        refuse(
            Problem(
                f"Two different pictures would have the name {quoted(name)}.",
                remedy,
                code="name_taken",
            )
            for name, count in Counter(name for name, _ in sorted(pictures)).items()
            if count > 1
        )
    except InputError as error:
        problems = (by_item(problem, rows) for problem in error.problems)
        raise InputError(problems, "The merged bank") from None


def _hold(database: Database, draft: Draft) -> str:
    draft_id = secrets.token_hex(12)
    data = zlib.compress(msgspec.msgpack.encode(draft), 1)
    for statement in records.parts_of(draft_id, _FILE, data):
        database.write(partial(_execute, statement))
    return draft_id


def _execute(statement: Insert, connection: Connection) -> None:
    connection.execute(statement)


def _held(database: Database, name: str, draft_id: str) -> Draft:
    data = b"".join(records.read_file(database, draft_id, _FILE)) if draft_id.isalnum() else b""
    try:
        draft = msgspec.msgpack.decode(zlib.decompress(data), type=Draft)
    except zlib.error:  # It is gone, or partly so.
        draft = None
    if draft is None or draft.name != name:
        minutes = records.SECONDS_TO_UPLOAD // 60
        message = f"An unsaved upload or calibration is kept for {minutes} minutes. Send it again."
        raise Refusal(Code.not_found, message)
    return draft
