"""Where versions and files come from.

A file that is downloaded from the console has a stamp: an empty last column, headed as in
"made from version 3 (9f2c41)". A header is the one thing that every format and every spreadsheet
keeps. A file with no stamp is matched to the version that it most resembles.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import Any

from sqlalchemy import Row, select

from cat.bank import Bank
from itembank.formats.tables.cells import column_name
from server.operations.publishing.banks import Cells, Origin, read_records
from server.store.database import Database
from server.store.tables import api_keys, bank_items, bank_versions

# A file is compared with the newest versions whose items, unshared, come to about this many.
MAX_ITEMS_COMPARED = 500_000

_STAMP = re.compile(r"made_from_version_(\d{1,9})_\(?([0-9a-f]{6})[)_]?")


def stamp_of(version: Row[Any]) -> str:
    """The code tells it from a version of another bank, or of this name on another server."""
    return f"made from version {version.version} ({_code(version)})"


def stamps_in(bank: Bank) -> list[str]:
    """A column that someone has written in is an attribute, whatever its header."""
    return [
        name
        for name, cells in bank.columns.items()
        if _STAMP.fullmatch(column_name(name)) and not any(cells)
    ]


def stamped_version(database: Database, name: str, stamps: Iterable[str]) -> int | None:
    """The oldest version of this bank that one of the stamps names."""
    found = (_STAMP.fullmatch(column_name(stamp)) for stamp in stamps)
    named = {(int(match[1]), match[2]) for match in found if match}
    among = bank_versions.c.version.in_([number for number, _ in named])
    rows = database.rows(select(bank_versions).filter_by(name=name).where(among))
    return min((row.version for row in rows if (row.version, _code(row)) in named), default=None)


def closest_version(
    database: Database, name: str, digests: Mapping[str, str], unpictured: Mapping[str, Cells]
) -> int | None:
    """The version from which the fewest items differ, given each item's digest.

    Of equals it is the oldest: too old a guess shows needless conflicts, but too new a one would
    hide some. `unpictured` has the cells of items whose pictures the file did not bring, since
    those match with any pictures.
    """
    query = select(*bank_versions.c["version", "series", "size"]).filter_by(name=name)
    series: dict[int, list[Row[Any]]] = {}
    for version in database.rows(query.order_by(bank_versions.c.version.desc())):
        series.setdefault(version.series, []).append(version)
    if sum(map(len, series.values())) < 2:
        return 1 if series else None
    distances: dict[int, int] = {}
    compared = 0
    for versions in series.values():
        distances |= _distances(database, versions[::-1], digests, unpictured)
        if (compared := compared + versions[0].size) >= MAX_ITEMS_COMPARED:
            break
    return min(distances, key=lambda number: (distances[number], number))


def origins_of(database: Database, name: str, numbers: Collection[int]) -> dict[int, Any]:
    """Who and what made each of these versions. It is None for one of release 0.1.0."""
    query = select(bank_versions).filter_by(name=name).where(bank_versions.c.version.in_(numbers))
    origins = {row.version: Origin.of(row) for row in database.rows(query) if row.origin}
    among = api_keys.c.id.in_({origin.key_id for origin in origins.values()})
    names = {key.id: key.name for key in database.rows(select(api_keys).where(among))}
    return dict.fromkeys(numbers) | {
        number: origin._asdict() | {"key_name": names.get(origin.key_id)}
        for number, origin in origins.items()
    }


def _code(version: Row[Any]) -> str:
    return hashlib.sha256(f"{version.series} {version.created_at:.3f}".encode()).hexdigest()[:6]


def _distances(
    database: Database,
    versions: list[Row[Any]],
    digests: Mapping[str, str],
    unpictured: Mapping[str, Cells],
) -> dict[int, int]:
    """How many items differ in each version of one series, which is read once for them all."""
    first, last = versions[0].version, versions[-1].version
    query = select(*bank_items.c["item", "since", "until", "digest"])
    rows = list(map(tuple, database.rows(query.filter_by(series=versions[0].series))))
    doubtful = [own for item, _, _, own in rows if item in unpictured and own != digests[item]]
    records = read_records(database, doubtful)
    # Begin as if no id were in both. One that is differs once, and not at all if it is equal.
    steps = [0] * (last - first + 2)
    for item, since, until, digest in rows:
        if item in digests and since <= last:
            equal = digest == digests[item] or (
                digest in records and records[digest].record == unpictured[item]
            )
            steps[max(since, first) - first] += 1 + equal
            steps[min(until, last + 1) - first] -= 1 + equal
    shared = list(accumulate(steps))
    return {own.version: own.size + len(digests) - shared[own.version - first] for own in versions}
