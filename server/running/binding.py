"""Which store a data folder belongs to, so that no server or command works on another by mistake.

A folder that has no record of it yet is judged by the files that it holds.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple, NoReturn

from sqlalchemy import URL, select
from sqlalchemy.exc import DBAPIError

from cat.errors import InputError, Problem
from server.operations.access.keys import digest_of
from server.running.folder import DataFolder, read_line, write_line
from server.settings import Settings
from server.store import postgres
from server.store.database import Database
from server.store.postgres import VARIABLE
from server.store.tables import api_keys

SQLITE, POSTGRESQL = "sqlite", "postgresql"
_ANOTHER_FOLDER = "To begin another store, give --data a new folder."


class Binding(NamedTuple):
    """`store` is a PostgreSQL store's `store_id`, which holds when its host or name changes."""

    database: str
    store: str | None = None
    location: str = ""


def read_binding(folder: DataFolder) -> Binding | None:
    try:
        record = json.loads(folder.binding.read_bytes())
        return Binding(record["database"], record["store"], record["location"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        problem = Problem(
            f"This cannot be read: {error.strerror}.",
            "Run this as its owner.",
            code="unreadable_file",
        )
    except (ValueError, KeyError, TypeError):
        problem = Problem(
            "This file is damaged.",
            "Delete it, and start the server as before.",
            code="damaged_file",
        )
    raise InputError(problem, str(folder.binding))


def bind(folder: DataFolder, database: Database) -> None:
    binding = Binding(SQLITE)
    if isinstance(database.location, URL):
        binding = Binding(POSTGRESQL, store_id(database), postgres.describe(database.location))
    if binding != read_binding(folder):
        write_line(folder.binding, json.dumps(binding._asdict()))


def store_id(database: Database) -> str | None:
    """What tells a store and its copies from any other. One that has had no key has none.

    It is a digest of the first key's row. No key is ever deleted, and every backup has that one.
    """
    first = select(*api_keys.c["digest", "created_at"]).order_by(api_keys.c.id).limit(1)
    try:
        key = database.row(first) if database.has_table(api_keys.name) else None
    except DBAPIError as error:
        raise database.failure("opened", error) from None
    return hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:32] if key else None


def has_sqlite(folder: DataFolder) -> bool:
    try:
        return folder.database.stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        problem = Problem(
            f"This cannot be read: {error.strerror}.",
            "Run this as its owner.",
            code="unreadable_file",
        )
        raise InputError(problem, str(folder.database)) from None


def check_binding(settings: Settings, serving: bool = False) -> None:
    """Refuse unless the settings lead to the folder's own store, or the folder has none yet."""
    if settings.database_url:
        with closing(Database(settings.database_url)) as database:
            _check_postgresql(settings.folder, store_id(database))
    else:
        _check_sqlite(settings.folder, serving)


@contextmanager
def holding_store(settings: Settings, serving: bool = False) -> Iterator[None]:
    """Check the binding, and keep `restore` and `migrate` from replacing the store meanwhile."""
    folder = settings.folder
    if settings.database_url or not folder.path.is_dir():
        check_binding(settings, serving)
        yield
        return
    with ExitStack() as held:
        with folder.turn():
            check_binding(settings, serving)
            held.enter_context(folder.in_use())
        yield


def refuse_postgresql_folder(folder: DataFolder, remedy: str) -> None:
    if (binding := read_binding(folder)) and binding.database != SQLITE:
        message = f"This folder belongs to the PostgreSQL database {binding.location}."
        _refuse(folder, message, remedy)


def _check_sqlite(folder: DataFolder, serving: bool) -> None:
    refuse_postgresql_folder(folder, f"Set {VARIABLE} as its server has it. {_ANOTHER_FOLDER}")
    binding = read_binding(folder)
    if has_sqlite(folder):
        # The start of a server settles the doubt, since it binds the folder.
        if not (binding or serving or _knows_admin_key(folder)):
            message = "This folder's admin.key is not from its SQLite database."
            remedy = f"If its server uses PostgreSQL, set {VARIABLE}. If not, start it once."
            _refuse(folder, message, remedy)
    elif binding:
        message = f"This folder's database, {folder.database.name}, is missing."
        _refuse(folder, message, f"Run `raschcat restore` with a backup. {_ANOTHER_FOLDER}")
    elif folder.admin_key.exists():
        message = "This folder has served a store, and holds no SQLite database."
        remedy = f"Set {VARIABLE} as its server had it, or run `raschcat restore` with a backup."
        _refuse(folder, message, f"{remedy} {_ANOTHER_FOLDER}")
    elif not serving:
        remedy = f"Run `raschcat serve` once, or give the --data or {VARIABLE} it uses."
        _refuse(folder, "There is no server's database here.", remedy)


def _check_postgresql(folder: DataFolder, found: str | None) -> None:
    binding = read_binding(folder)
    if binding and binding.database == POSTGRESQL:
        if binding.store in (None, found):
            return
        holds = "another store" if found else "no store"
        message = f"This folder belongs to the PostgreSQL database {binding.location}."
        remedy = f"The one at {VARIABLE} holds {holds}. Correct that variable. {_ANOTHER_FOLDER}"
        _refuse(folder, message, remedy)
    if binding or (has_sqlite(folder) and not found):
        message = f"This folder holds an SQLite store, but {VARIABLE} is set."
        remedy = "Unset it, or move the data with `raschcat migrate --to URL`."
        _refuse(folder, message, f"{remedy} To use PostgreSQL as it is, give --data a new folder.")
    if not found and folder.admin_key.exists():
        message = f"This folder has served a store, and the database at {VARIABLE} holds none."
        _refuse(folder, message, f"Correct that variable. {_ANOTHER_FOLDER}")


def _knows_admin_key(folder: DataFolder) -> bool:
    """Whether the SQLite store knows the key in admin.key, if there is one, even as revoked."""
    if not (secret := read_line(folder.admin_key)):
        return True
    with closing(Database(folder.database)) as database:
        known = select(api_keys.c.id).filter_by(digest=digest_of(secret))
        return bool(store_id(database) and database.row(known))


def _refuse(folder: DataFolder, message: str, remedy: str) -> NoReturn:
    raise InputError(Problem(message, remedy, code="wrong_store"), str(folder.path))
