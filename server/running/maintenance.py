"""Replacing a data folder's store: with a backup, or with a copy on PostgreSQL.

Each does its work on the side, and takes effect in one step, so it is safe to interrupt and repeat.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from cat.errors import InputError, Problem
from server.operations.access.keys import key_of
from server.operations.administration.restoring import Carried, carry_over
from server.running import binding
from server.running.folder import DataFolder, give_to_owner, read_line
from server.settings import Settings
from server.store import sqlite
from server.store.backup import move_durably, write_snapshot
from server.store.database import Database
from server.store.postgres import VARIABLE
from server.store.transfer import Progress, transfer

PREVIOUS, TARGET = "--previous", "--to"
BACKUP_ON_POSTGRESQL = (
    f"For an SQLite backup, unset {VARIABLE} and run `raschcat restore FILE --data NEW_FOLDER "
    "--previous URL`, with that database's URL. `raschcat migrate` can then move the new folder "
    f"to an empty database. For a dump, run pg_restore, set {VARIABLE}, and give no file."
)
_NAME_THE_OLD = "Name the store that it replaces, or leave this out if that is lost."
# A journal left beside another database would be applied to it, and ruin it.
_JOURNALS = ("-wal", "-shm", "-journal")


class Restored(NamedTuple):
    """`previous` is "read", "partly read", "unreadable", "another store" or "none"."""

    previous: str
    carried: Carried
    kept: Path | None = None
    admin_key_works: bool = False


class Migrated(NamedTuple):
    """`rows` is None if an earlier run had already moved them."""

    rows: dict[str, int] | None
    kept: Path | None


def restore_file(folder: DataFolder, file: Path, previous: Path | URL | None) -> Restored:
    """Put a backup in the place of the folder's SQLite store, if it has one."""
    sqlite.check_version()
    _check_backup(file)
    if isinstance(previous, Path) and previous.samefile(file):
        message = "This is the backup itself."
        raise InputError(Problem(message, _NAME_THE_OLD, code="would_overwrite"), PREVIOUS)
    folder.create()
    with folder.alone(), _drafting(folder):
        binding.refuse_postgresql_folder(folder, BACKUP_ON_POSTGRESQL)
        write_snapshot(file, draft := folder.drafts / "restored")
        with closing(Database(draft, str(file))) as restored:
            restored.migrate()
            own = folder.database if binding.has_sqlite(folder) else None
            outcome = _carry_over(folder, previous or own, restored, named=bool(previous))
            if previous and own:  # Naming another must not undo what was withdrawn here.
                here = _carry_over(folder, own, restored, named=False)
                outcome.carried.rescorings_lost += here.carried.rescorings_lost
        # A second snapshot holds no byte of what has just been erased from the first.
        write_snapshot(draft, final := folder.drafts / "final")
        give_to_owner(final)
        kept = _keep_replaced(folder)
        _remove_journals(folder)
        move_durably(final, folder.database)
        with closing(Database(folder.database)) as database:
            binding.bind(folder, database)
    return outcome._replace(kept=kept)


def finish_restore(settings: Settings, previous: Path | URL | None) -> Restored:
    """Make safe a PostgreSQL database that pg_restore has filled."""
    with closing(Database(settings.database)) as restored:
        if not binding.store_id(restored):
            remedy = "Fill it with pg_restore first."
            message = "This database holds no store."
            raise InputError(Problem(message, remedy, code="wrong_store"), VARIABLE)
        restored.migrate()
        try:
            return _carry_over(settings.folder, previous, restored, named=bool(previous))
        except DBAPIError as error:
            raise restored.failure("used", error) from None


def migrate_folder(folder: DataFolder, url: URL, progress: Progress) -> Migrated:
    """Move the folder's SQLite store to an empty PostgreSQL database, and bind the folder to it."""
    if not folder.path.is_dir():
        binding.check_binding(Settings(folder))
    with folder.alone(), _drafting(folder), closing(Database(url, TARGET)) as target:
        bound, found, rows = binding.read_binding(folder), binding.store_id(target), None
        if not (bound and found and bound.store == found):
            binding.check_binding(Settings(folder))
            with closing(Database(folder.database)) as source:
                source.migrate()
                binding.bind(folder, source)
                if found not in (None, binding.store_id(source)):
                    problem = Problem(
                        "This database holds another store.",
                        "Give an empty one.",
                        code="wrong_store",
                    )
                    raise InputError(problem, TARGET)
                target.migrate()
                try:
                    with source.transaction() as reading, target.transaction() as writing:
                        rows = transfer(reading, writing, progress)
                except DBAPIError as error:
                    cause = str(error.orig).partition("\n")[0].rstrip(".")
                    remedy = "The folder still uses SQLite. Mend that, and run this again."
                    message = f"The copy failed: {cause}."
                    raise InputError(Problem(message, remedy, code="database_error")) from None
        binding.bind(folder, target)
        kept = _keep_replaced(folder)
        _remove_journals(folder)
        folder.database.unlink(missing_ok=True)
    return Migrated(rows, kept)


def _check_backup(file: Path) -> None:
    remedy = "Give a file that `raschcat backup` wrote."
    try:
        with closing(sqlite.connect(file)) as connection:
            connection.execute("SELECT version_num FROM alembic_version, api_keys").fetchone()
            ((verdict,),) = sqlite.execute_interruptibly(connection, "PRAGMA integrity_check(1)")
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        message = f"This is not a sound backup of a store: {' '.join(str(verdict).split())}."
        remedy += f" For a dump of PostgreSQL, run pg_restore, set {VARIABLE}, and give no file."
        raise InputError(Problem(message, remedy, code="damaged_file"), str(file))


def _carry_over(
    folder: DataFolder, previous: Path | URL | None, restored: Database, named: bool
) -> Restored:
    """An old store that was `named` must be of use. The folder's own may be anything."""
    with ExitStack() as stack:
        old = stack.enter_context(closing(Database(previous, PREVIOUS))) if previous else None
        try:
            old_id = binding.store_id(old) if old else None
        except InputError:
            if named:
                raise
            old_id = None
        same = old_id is not None and old_id == binding.store_id(restored)
        if named and not same:
            message = "The backup was not taken from this store."
            remedy = "Name the one that it replaces."
            raise InputError(Problem(message, remedy, code="wrong_store"), PREVIOUS)
        if old and old.is_same_database(restored):
            raise InputError(
                Problem("This is the restored database itself.", _NAME_THE_OLD, code="wrong_file"),
                PREVIOUS,
            )
        another = old_id is not None and not same
        carried = carry_over(None if another else old, restored, same, _replaced_before(previous))
    if not old or another:
        state = "another store" if another else "none"
    elif not same and "audit_events" in carried.unreadable:
        state = "unreadable"
    else:
        state = "read" if same and not carried.unreadable else "partly read"
    works = key_of(restored, read_line(folder.admin_key) or "") is not None
    return Restored(state, carried, admin_key_works=works)


def _replaced_before(store: Path | URL | None) -> list[Path]:
    """The stores kept beside an SQLite one, the oldest first. One with a WAL was damaged."""
    kept = DataFolder(store.parent).replaced.glob("*.sqlite3") if isinstance(store, Path) else ()
    return sorted(file for file in kept if not Path(f"{file}-wal").exists())


def _keep_replaced(folder: DataFolder) -> Path | None:
    """Copy the SQLite store aside: its rows alone if they can be read, or else its very bytes."""
    if not binding.has_sqlite(folder):
        return None
    folder.replaced.mkdir(mode=0o700, exist_ok=True)
    give_to_owner(folder.replaced)
    kept = folder.replaced / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}.sqlite3"
    draft = folder.drafts / "replaced"
    try:
        write_snapshot(folder.database, draft)
        drafts = {"": draft}
    except sqlite3.DatabaseError:
        drafts = {}
        for ending in ("-wal", ""):
            with suppress(FileNotFoundError):
                drafts[ending] = Path(shutil.copy(f"{folder.database}{ending}", f"{draft}{ending}"))
    for ending, file in drafts.items():
        file.chmod(0o600)
        give_to_owner(file)
        move_durably(file, Path(f"{kept}{ending}"))
    return kept


def _remove_journals(folder: DataFolder) -> None:
    for ending in _JOURNALS:
        Path(f"{folder.database}{ending}").unlink(missing_ok=True)


@contextmanager
def _drafting(folder: DataFolder) -> Iterator[None]:
    """Provide an empty folder for drafts, remove it afterwards, and word a disk's failures."""
    shutil.rmtree(folder.drafts, ignore_errors=True)
    try:
        folder.drafts.mkdir(mode=0o700)
        give_to_owner(folder.drafts)
        yield
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
        remedy = (
            "Check that the disk has room for three copies of the database, and run this again."
        )
        raise InputError(
            Problem(f"This failed: {cause}.", remedy, code="database_error"), str(folder.path)
        ) from None
    finally:
        shutil.rmtree(folder.drafts, ignore_errors=True)
