"""Taking the last bytes of erased rows out of an SQLite store's files.

Only a VACUUM does that, and no one can write while it runs. So a store in use is scrubbed only if
it is small, and any other when its server next stops or starts. SQLite's `user_version` holds the
audit id of the last erasure that a VACUUM has followed.
"""

from contextlib import closing
from pathlib import Path

from server.store import sqlite

ERASURE = "examinee.erase"
# A VACUUM of this much takes a few hundredths of a second.
MAX_LIVE_SCRUB_BYTES = 2 * 2**20

_LAST_ERASURE = """
    SELECT max(id) FROM audit_events
    WHERE subject = '' AND action = ? AND id > (SELECT * FROM pragma_user_version)
"""


def pending_erasure(path: Path) -> int | None:
    """The audit id of the last erasure, unless the store has been scrubbed since."""
    with closing(sqlite.connect(path)) as connection:
        last: int | None = connection.execute(_LAST_ERASURE, [ERASURE]).fetchone()[0]
    return last


def is_small(path: Path) -> bool:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with closing(sqlite.connect(path)) as connection:
        return bool(connection.execute(query).fetchone()[0] <= MAX_LIVE_SCRUB_BYTES)


def scrub(path: Path) -> bool:
    """Return whether the files are now free of erased rows. A long reader can prevent that."""
    if (last := pending_erasure(path)) is None:
        return True
    sqlite.vacuum(path, in_memory=is_small(path))
    if not sqlite.truncate_wal(path):
        return False
    with closing(sqlite.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {last:d}")
    return True
