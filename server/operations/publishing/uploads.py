"""Reading an uploaded bank file, and the pictures that are sent ahead of it. Call by `offload`."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from cat.bank import Bank, Image
from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.archive import Archive, Names, is_archive
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.notes import notes_to
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.table import naming
from itembank.responses import name_some
from server.errors import Code, Refusal
from server.limits import MAX_IMAGE_NAME, MOST_PROBLEMS
from server.names import check_name, is_plain
from server.operations.publishing.banks import Means, Origin, Stored, find_bank, images_of
from server.operations.publishing.drafts import Draft, Losses, Review, by_kind, submit_draft
from server.operations.publishing.images import stage_images, staged_images, store_images
from server.operations.publishing.merging import Difference, Merge, Reason
from server.operations.publishing.origins import closest_version, stamped_version, stamps_in
from server.operations.publishing.versions import Version, check_expected, newest
from server.store.database import Database
from server.store.tables import bank_versions

MAX_NAMES_IN_NOTE = 5
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_CONFLICTS = {
    Reason.BOTH_CHANGED: "Both sides changed it.",
    Reason.QUESTION_CHANGED: "The question has changed since this measure was made.",
    Reason.SCALE_MOVED: "One side may have moved the scale.",
}


class Uploaded(NamedTuple):
    """The `outcome` is a version, or else the id of a draft that waits for confirmation."""

    outcome: Version | str
    notes: list[str]


def submit_upload(database: Database, name: str, data: bytes, origin: Origin) -> Uploaded:
    """For a person, who is asked before anything is removed or merged."""
    draft, bank = _read_upload(database, name, data, origin)
    draft = _with_base(database, draft, bank)
    return Uploaded(submit_draft(database, draft, bank, ask_first=True), list(draft.notes))


def upload_bank(
    database: Database, name: str, data: bytes, expected: Container[str] | None, origin: Origin
) -> tuple[Version, list[str]]:
    """For a program, which cannot be asked. Returns the version, and notes on what was done.

    The file replaces an `expected` version. Otherwise it is merged if its base is known, and
    refused if it conflicts or would undo the work of others.
    """
    draft, bank = _read_upload(database, name, data, origin)
    draft = _with_base(database, draft, bank) if expected is None else draft._replace(guessed=True)
    while True:
        review, merged = Review(database, draft), None
        notes: list[str] = []
        if not review.is_stored():
            check_expected(review.newest, expected)
            if expected is None and review.newest:
                merged, notes = _merge_or_refuse(
                    database, review, review.newest, stated=bool(origin.base)
                )
        store_images(database, bank.images.values(), draft.staged)
        if version := review.save_merged(merged) if merged else review.save_as_sent():
            return version, [*draft.notes, *(notes if version.created else ())]


def _merge_or_refuse(
    database: Database, review: Review, latest: Row[Any], *, stated: bool
) -> tuple[Merge | None, list[str]]:
    """The merge to store, or None for the file as it is, with notes. Or else a refusal.

    A caller may overwrite or undo its own uploads, as a script does that publishes a file which it
    keeps elsewhere.
    """
    draft = review.draft
    base = draft.origin.base or 0
    query = select(bank_versions).filter_by(name=draft.name).where(bank_versions.c.version > base)
    own = {row.version: _is_own(row, draft.origin) for row in database.rows(query)}
    if draft.guessed and all(own.values()):
        notes = [*_loss_notes(review.losses(draft.items)), *_undo_notes(review, base)]
        return None, notes
    merged = review.merge()
    if draft.guessed:
        if not merged.kept and (not merged.conflicts or own[latest.version]):
            return None, list(_loss_notes(review.losses(draft.items)))
    elif not merged.conflicts and (stated or not merged.kept or review.has_changes()):
        notes = [*_loss_notes(review.losses(merged.items))]
        if merged.kept:
            kept = "; ".join(_in_words(by_kind(merged.kept)))
            notes.append(f"The file was made from version {base}. Later changes are kept: {kept}.")
        return merged, notes
    raise _refusal(draft, latest.version, merged)


def _is_own(version: Row[Any], caller: Origin) -> bool:
    """Whether a version is a file that this caller sent through the API, stored as it was."""
    made = Origin.of(version)
    by_caller = version.origin is None or made.key_id == caller.key_id
    return by_caller and made.means is Means.UPLOAD and not (made.console or made.merged)


def _refusal(draft: Draft, latest: int, merged: Merge) -> Refusal:
    base = draft.origin.base
    made = f"{'most resembles' if draft.guessed else 'was made from'} version {base}"
    message = f"The file {made}, and would undo work that version {latest} holds."
    remedy = f'To replace it all the same, send If-Match: "{latest}".'
    if not merged.conflicts:
        remedy = f"To merge the two, add ?base={base}. {remedy}"
    problems = [Problem(message, remedy, code="edit_conflict")]
    problems += (
        Problem(f"The file lacks {said}.", code="edit_conflict")
        for said in _in_words(by_kind(merged.kept))
    )
    problems += map(_conflict_problem, merged.conflicts[:MOST_PROBLEMS])
    return Refusal(Code.edited_on_server, f"{message} {remedy}", problems)


def _conflict_problem(conflict: Difference) -> Problem:
    assert conflict.reason
    mine, theirs = conflict.mine, conflict.theirs
    message = (
        f"{_CONFLICTS[conflict.reason]} The server has {_cells_apart(theirs, mine)}, "
        f"and the file has {_cells_apart(mine, theirs)}."
    )
    return Problem(
        message,
        place=f"item {quoted(conflict.item)}, {conflict.part.lower()}",
        code="edit_conflict",
    )


def _cells_apart(one: Stored, other: Stored) -> str:
    if not one.record:
        return "none"
    columns = dict.fromkeys([*one.record, *other.record])
    said = [
        f"{column} {quoted(one.record.get(column, ''))}"
        for column in columns
        if one.record.get(column) != other.record.get(column)
    ]
    return ", ".join(said[:MAX_NAMES_IN_NOTE]) or "its own pictures"


def _in_words(kinds: Mapping[str, list[str]]) -> list[str]:
    nouns = {
        "edited": "the edits to",
        "measured": "the measures of",
        "added": "the addition of",
        "removed": "the removal of",
    }
    return [f"{nouns[kind]} {name_some(ids)}" for kind, ids in kinds.items()]


def _loss_notes(losses: Losses) -> Iterator[str]:
    lost = zip(("Items", "Measures", "Columns"), losses, strict=True)
    return (
        f"{noun} removed ({len(names):,}): {name_some(names)}." for noun, names in lost if names
    )


def _undo_notes(review: Review, base: int) -> Iterator[str]:
    digests = review.draft.digests
    undone = [
        item
        for item, entry in review.base.items()
        if digests.get(item) == entry.digest
        and (item not in review.held or review.held[item].digest != entry.digest)
    ]
    if undone:
        yield f"Items put back as in version {base} ({len(undone):,}): {name_some(undone)}."


def _read_upload(database: Database, name: str, data: bytes, origin: Origin) -> tuple[Draft, Bank]:
    """A picture that the file lacks is looked for among those staged, and then in the bank."""
    check_name(name)
    staged = staged_images(database, name)
    ahead = {one.name: Image(one.digest) for one in staged}
    latest = database.row(newest(bank_versions, name))
    held = images_of(database, latest) if latest else {}
    names_ahead, names_held, used, kept = Names(ahead), Names(held), set(), []

    def find(path: str) -> Image | None:
        if found := names_ahead.find(path):
            used.add(found)
            return ahead[found]
        if found := names_held.find(path):
            kept.append(found)
            return held[found]
        return None

    notes: list[str] = []
    with notes_to(notes.append):
        bank = parse_bank(data, origin.file or "The bank file", find)
    used.update(bank.images)
    if unused := sorted(ahead.keys() - used):
        listed = ", ".join(map(quoted, unused[:MAX_NAMES_IN_NOTE]))
        notes.append(
            f"Pictures that were sent ahead, such as {listed}, are named by no question: "
            f"{len(unused):,} in all. A picture's path in its zip must be the one that a "
            "question gives."
        )
    draft, stamps = Draft.of(name, bank, origin), stamps_in(bank)
    draft = draft._replace(
        columns=[column for column in draft.columns if column not in stamps],
        staged=tuple(one for one in staged if one.name in used),
    )
    if latest and kept and not Review(database, draft).is_stored():
        notes.append(
            f"Pictures that were not sent, such as {quoted(kept[0])}, are those of version "
            f"{latest.version}: {len(set(kept)):,} in all."
        )
    return draft._replace(notes=tuple(notes)), bank


def _with_base(database: Database, draft: Draft, bank: Bank) -> Draft:
    """The base is the one stated, or else the one stamped, or else the closest version."""
    name, origin = draft.name, draft.origin
    if origin.base:
        find_bank(database, name, origin.base)
        return draft
    if base := stamped_version(database, name, stamps_in(bank)):
        return draft._replace(origin=origin._replace(base=base))
    sent = {one.digest for one in draft.staged}
    sent.update(image.digest for image in bank.images.values() if image.data)
    unpictured = {
        item: stored.record
        for item, stored in draft.items.items()
        if stored.images and not sent.issuperset(stored.images.values())
    }
    base = closest_version(database, name, draft.digests, unpictured)
    return draft._replace(origin=origin._replace(base=base), guessed=True)


def upload_images(database: Database, name: str, data: bytes, source: str) -> int:
    """Stage all the pictures in a zip or none, and return their number."""
    check_name(name)
    with naming(source):
        pictures = _pictures_in(Archive(data)) if is_archive(data) else {}
        if not pictures:
            remedy = "Zip the pictures under the paths that the questions give them."
            raise InputError(
                Problem("This is not a zip with pictures in it.", remedy, code="wrong_file")
            )
    stage_images(database, name, pictures)
    return len(pictures)


def _pictures_in(archive: Archive) -> dict[str, Image]:
    """A file that is no picture is passed over, unless its name says that it is one."""
    pictures, problems = {}, []
    for name in archive.names:
        try:
            if len(name) > MAX_IMAGE_NAME or not is_plain(name):
                remedy = f"Use at most {MAX_IMAGE_NAME} characters, on one line."
                raise InputError(
                    Problem("This cannot be a picture's path.", remedy, code="invalid_id")
                )
            if image := archive.image("", name):
                pictures[name] = image
        except InputError as error:
            if name.lower().endswith(_PICTURES):
                problems += [replace(one, place=quoted(name)) for one in error.problems]
    refuse(problems)
    return pictures
