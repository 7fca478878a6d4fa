"""Reading an uploaded bank file, and the pictures that are sent ahead of it. Call by `offload`."""

from collections.abc import Container
from typing import NamedTuple

from cat.bank import Image
from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.archive import Archive, Names, is_archive
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.notes import notes_to
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.table import naming
from server.limits import MAX_IMAGE_NAME
from server.names import check_name, is_plain
from server.operations.publishing.banks import images_of, store_bank
from server.operations.publishing.images import stage_images, staged_images, unstage_images
from server.operations.publishing.versions import Version, newest
from server.store.database import Database
from server.store.tables import bank_versions

MAX_NAMES_IN_NOTE = 5
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


class Uploaded(NamedTuple):
    version: Version
    notes: list[str]


def upload_bank(
    database: Database,
    name: str,
    data: bytes,
    source: str,
    expected: Container[str] | None,
    key_id: int | None,
) -> Uploaded:
    """Store a file as a bank's newest version. `source` is what messages call the file.

    A picture that the file lacks is looked for among those staged, and then in the bank itself.
    """
    check_name(name)
    staged = staged_images(database, name)
    ahead = {one.name: Image(one.digest) for one in staged}
    base = database.row(newest(bank_versions, name))
    held = images_of(database, base) if base else {}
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
        bank = parse_bank(data, source, find)
    version = store_bank(database, name, bank, expected, key_id, staged)
    used.update(bank.images)
    unstage_images(database, [one for one in staged if one.name in used])
    if unused := sorted(ahead.keys() - used):
        listed = ", ".join(map(quoted, unused[:MAX_NAMES_IN_NOTE]))
        notes.append(
            f"Pictures that were sent ahead, such as {listed}, are named by no question: "
            f"{len(unused):,} in all. A picture's path in its zip must be the one that a "
            "question gives."
        )
    if base and kept and version.created:
        notes.append(
            f"Pictures that were not sent, such as {quoted(kept[0])}, are those of version "
            f"{base.version}: {len(set(kept)):,} in all."
        )
    return Uploaded(version, notes)


def upload_images(database: Database, name: str, data: bytes, source: str) -> int:
    """Stage all the pictures in a zip or none, and return their number."""
    check_name(name)
    with naming(source):
        pictures = _pictures_in(Archive(data)) if is_archive(data) else {}
        if not pictures:
            remedy = "Zip the pictures under the paths that the questions give them."
            raise InputError(Problem("This is not a zip with pictures in it.", remedy))
    stage_images(database, name, pictures)
    return len(pictures)


def _pictures_in(archive: Archive) -> dict[str, Image]:
    """A file that is no picture is passed over, unless its name says that it is one."""
    pictures, problems = {}, []
    for name in archive.names:
        try:
            if len(name) > MAX_IMAGE_NAME or not is_plain(name):
                remedy = f"Use at most {MAX_IMAGE_NAME} characters, on one line."
                raise InputError(Problem("This cannot be a picture's path.", remedy))
            if image := archive.image("", name):
                pictures[name] = image
        except InputError as error:
            if name.lower().endswith(_PICTURES):
                problems += [Problem(p.message, p.remedy, quoted(name)) for p in error.problems]
    refuse(problems)
    return pictures
