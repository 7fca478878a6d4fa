"""Making the store ready before a server takes requests."""

from collections.abc import Callable
from contextlib import closing

from server.operations.access.keys import ENVIRONMENT_KEY, ensure_admin_key, key_of, list_keys
from server.running.folder import read_line
from server.settings import Settings
from server.store.database import Database


def prepare_store(settings: Settings, say: Callable[[str], None]) -> None:
    folder = settings.folder
    folder.create(database=not settings.database_url)
    with closing(Database(settings.database)) as database:
        database.migrate()
        ensure_admin_key(database, settings)
        say(f"Data folder: {folder.path}")
        if key_of(database, read_line(folder.admin_key) or ""):
            say(f"Admin key: in {folder.admin_key}")
        for key in list_keys(database):
            if key.name == ENVIRONMENT_KEY and not (key.revoked_at or settings.admin_key):
                say(f"An earlier {ENVIRONMENT_KEY} works until `raschcat keys revoke {key.id}`.")
