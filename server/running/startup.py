"""Making the store ready before a server takes requests, and tidying it afterwards."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from server.operations.access.keys import ENVIRONMENT_KEY, ensure_admin_key, key_of, list_keys
from server.running.binding import bind, check_binding, has_sqlite, holding_store, read_binding
from server.running.folder import read_line
from server.settings import Settings
from server.store import scrubbing, sqlite
from server.store.database import Database

Say = Callable[[str], None]


@contextmanager
def serving_from_folder(settings: Settings, say: Say) -> Iterator[None]:
    """Hold the folder's store for a server's whole life. Scrub it before and after."""
    if not settings.database_url:
        sqlite.check_version()
    settings.folder.create()
    _finish_erasures(settings, say)
    with holding_store(settings, serving=True):
        yield
    _finish_erasures(settings, say)


def prepare_store(settings: Settings, say: Say) -> None:
    folder = settings.folder
    folder.create()
    with folder.turn(), closing(Database(settings.database)) as database:
        check_binding(settings, serving=True)
        shutil.rmtree(folder.drafts, ignore_errors=True)
        if not settings.database_url:
            folder.database.touch(mode=0o600)
        database.migrate()
        # Bound first: a start that dies after writing admin.key must not bar the next.
        if not read_binding(folder):
            bind(folder, database)
        ensure_admin_key(database, settings)
        bind(folder, database)
        say(f"Data folder: {folder.path}")
        if key_of(database, read_line(folder.admin_key) or ""):
            say(f"Admin key: in {folder.admin_key}")
        for key in list_keys(database):
            if key.name == ENVIRONMENT_KEY and not (key.revoked_at or settings.admin_key):
                say(f"An earlier {ENVIRONMENT_KEY} works until `raschcat keys revoke {key.id}`.")
    for copy in folder.unused_copies(uses_sqlite=not settings.database_url):
        say(f"{copy} is not in use, and no erasure reaches it. Delete it once you can spare it.")


def _finish_erasures(settings: Settings, say: Say) -> None:
    """Scrub an SQLite store that no one else is using. A failure keeps no server from starting."""
    folder = settings.folder
    if settings.database_url or not has_sqlite(folder):
        return
    with folder.turn():
        try:
            pending = scrubbing.pending_erasure(folder.database)
        except sqlite3.Error:
            return  # It has no tables yet, or opening it will say what is wrong.
        if pending and not folder.is_in_use():
            say("Rebuilding the database, to overwrite what erasures have left in it.")
            try:
                done = scrubbing.scrub(folder.database)
                say("No erased row is left in its files." if done else "A reader prevented that.")
            except sqlite3.Error as error:
                say(f"That failed: {error}. It needs free space of twice the database's size.")
