"""Pictures, each stored once under the digest of its content.

A picture that is sent ahead of its bank file is staged: its row has a key of the form
`staged/BANK/TIME/DIGEST/NAME` in place of a digest, so no route serves it. An upload that names it
copies it to its digest. Only staged rows are ever deleted, so no bank can lose a picture.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, delete, func, insert, literal, select

from cat.bank import Image
from server.errors import Code, Refusal
from server.store.database import Database
from server.store.tables import images

BYTES_PER_WRITE = 2**20
IMAGES_PER_WRITE = 100
SECONDS_STAGED = 86_400

T = TypeVar("T")
# Each picture's digest, by the name that an item's question gives it.
Digests = Mapping[str, str]

_STAGED = "staged/"


class StagedImage(NamedTuple):
    key: str
    staged_at_ns: int
    digest: str
    name: str
    size: int


def store_images(
    database: Database, pictures: Iterable[Image], staged: Iterable[StagedImage] = ()
) -> None:
    """Store those that have bytes or are `staged`. A picture is unseen until an item names it."""
    wanted = set(pictures)
    sent = {image.digest: image for image in wanted if image.data}
    for batch in _batches(sorted(sent.values()), lambda image: len(image.data)):
        database.write(partial(_add_images, batch))
    unsent = {image.digest for image in wanted} - sent.keys()
    copies = {one.digest: one for one in staged if one.digest in unsent}
    for part in _batches(copies.values(), lambda one: one.size):
        database.write(partial(_copy_staged, part))


def load_image(database: Database, digest: str) -> Image:
    """A stored picture with its type and bytes. The caller has decided who may see it."""
    query = select(images).where(images.c.digest == digest)
    if not digest.isalnum() or (row := database.row(query)) is None:
        raise Refusal(Code.not_found, "There is no such picture.")
    return Image(row.digest, row.media_type, bytes(row.data))


def left_in_store(digests: Digests) -> dict[str, Image]:
    """These pictures without their bytes, which no test needs in memory."""
    return {name: Image(digest) for name, digest in digests.items()}


def stage_images(database: Database, bank: str, pictures: Mapping[str, Image]) -> None:
    """Keep pictures for this bank's next upload, in place of any staged under the same names."""
    earlier = [one for one in staged_images(database, bank) if one.name in pictures]
    now = max([time.time_ns(), *(one.staged_at_ns + 1 for one in earlier)])
    rows = (
        image._replace(digest=f"{_STAGED}{bank}/{now}/{image.digest}/{name}")
        for name, image in pictures.items()
    )
    for batch in _batches(rows, lambda image: len(image.data)):
        database.write(partial(_add_images, batch))
    unstage_images(database, earlier)


def staged_images(database: Database, bank: str | None = None) -> list[StagedImage]:
    """The staged pictures of one bank or of all, the oldest first."""
    query = select(images.c.digest, func.length(images.c.data))
    found = []
    for key, size in map(tuple, database.rows(query.where(images.c.digest.startswith(_STAGED)))):
        _, owner, staged_at, digest, name = key.split("/", 4)
        if bank in (None, owner):
            found.append(StagedImage(key, int(staged_at), digest, name, size))
    return sorted(found, key=lambda one: one.staged_at_ns)


def unstage_images(database: Database, staged: Iterable[StagedImage]) -> None:
    for batch in _batches(staged, lambda one: one.size):
        database.write(partial(_delete_images, [one.key for one in batch]))


def clear_staged_images(database: Database) -> None:
    """Delete the staged pictures that no upload has named in time."""
    oldest = time.time_ns() - SECONDS_STAGED * 10**9
    for one in staged_images(database):
        if one.staged_at_ns < oldest:
            began = time.monotonic()
            unstage_images(database, [one])
            time.sleep(time.monotonic() - began)  # Other processes poll for SQLite's lock.


def _batches(pictures: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Short writes let answers through in between."""
    batch: list[T] = []
    size = 0
    for picture in pictures:
        batch.append(picture)
        size += size_of(picture)
        if size >= BYTES_PER_WRITE or len(batch) == IMAGES_PER_WRITE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _stored(connection: Connection, batch: Sequence[Image | StagedImage]) -> set[str]:
    among = images.c.digest.in_([one.digest for one in batch])
    return set(connection.scalars(select(images.c.digest).where(among)))


def _add_images(batch: Sequence[Image], connection: Connection) -> None:
    stored = _stored(connection, batch)
    if new := [image._asdict() for image in batch if image.digest not in stored]:
        connection.execute(insert(images), new)


def _copy_staged(batch: Sequence[StagedImage], connection: Connection) -> None:
    stored = _stored(connection, batch)
    for one in batch:
        if one.digest not in stored:
            row = select(literal(one.digest), *images.c["media_type", "data"])
            copy = insert(images).from_select(list(images.c), row.where(images.c.digest == one.key))
            if not connection.execute(copy.returning(images.c.digest)).first():
                message = "A picture was replaced or cleared away during the upload. Send it again."
                raise Refusal(Code.busy, message)


def _delete_images(keys: Collection[str], connection: Connection) -> None:
    connection.execute(delete(images).where(images.c.digest.in_(keys)))
