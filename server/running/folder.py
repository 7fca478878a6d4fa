"""The data folder: its files, the processes that use it, and how a local client finds a server."""

import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs
from filelock import FileLock, Timeout

from cat.errors import InputError, Problem
from server.store import sqlite
from server.store.backup import move_durably

SECONDS_FOR_A_TURN = 600
# A process that only probes a lock holds it for far less than this.
_SECONDS_TO_PROBE = 0.05


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> Self:
        """The given folder, or else the user's own."""
        return cls((path or platformdirs.user_data_path("raschcat")).absolute())

    @property
    def database(self) -> Path:
        return self.path / "raschcat.sqlite3"

    @property
    def admin_key(self) -> Path:
        """Holds the first admin key, if the server had to make one."""
        return self.path / "admin.key"

    @property
    def binding(self) -> Path:
        """Says which store the folder belongs to."""
        return self.path / "store.json"

    @property
    def replaced(self) -> Path:
        """Holds the databases that `restore` and `migrate` have replaced."""
        return self.path / "replaced"

    @property
    def drafts(self) -> Path:
        """Holds the work of `restore` and `migrate` until it is whole."""
        return self.path / "drafts"

    def unused_copies(self, uses_sqlite: bool) -> list[Path]:
        """The databases in the folder besides the one in use."""
        others = [] if uses_sqlite or not self.database.exists() else [self.database]
        return [*others, *sorted(self.replaced.glob("*.sqlite3"))]

    def create(self) -> None:
        """Make the folder, for its owner alone, if it is not there."""
        with self._writing():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def announcing(self, url: str) -> Iterator[None]:
        """Let local clients find a server at `url`."""
        with self._numbered_lock("server") as lock:
            address = lock.with_suffix(".url")
            try:
                write_line(address, url)
                yield
            finally:
                address.unlink(missing_ok=True)

    def server_urls(self) -> list[str]:
        """The addresses of the folder's servers that are alive.

        The system frees a dead server's lock. Its port may be anyone's by then, and must not be
        sent the admin key.
        """
        files = sorted(self.path.glob("server*.url"), key=lambda file: (len(file.name), file))
        alive = (file for file in files if _is_held(file.with_suffix(".lock")))
        return [url for url in map(read_line, alive) if url]

    def server_url(self) -> str | None:
        return next(iter(self.server_urls()), None)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep any other process from beginning to use the folder, or from changing its store."""
        with ExitStack() as held:
            with self._writing():
                held.enter_context(_lock(self.path / "turn.lock").acquire(SECONDS_FOR_A_TURN))
            yield

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Show that this process uses the SQLite store. Enter this during a `turn`."""
        with self._numbered_lock("process"):
            yield

    def is_in_use(self) -> bool:
        """Whether anything has the store open, or is about to. Ask this during a `turn`."""
        return bool(
            any(map(_is_held, self.path.glob("process*.lock")))
            or self.server_urls()
            or sqlite.is_open_elsewhere(self.database)
        )

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Have the folder to this process, or refuse."""
        with self.turn():
            if self.is_in_use():
                message = "A server, a worker or another program is using this folder."
                remedy = "Stop it, and try again."
                raise InputError(Problem(message, remedy, code="in_use"), str(self.path))
            yield

    @contextmanager
    def _numbered_lock(self, stem: str) -> Iterator[Path]:
        """Hold the first that is free of `stem.lock`, `stem-2.lock` and so on."""
        with ExitStack() as held:
            for number in itertools.count(1):
                path = self.path / (f"{stem}-{number}.lock" if number > 1 else f"{stem}.lock")
                with suppress(Timeout):
                    held.enter_context(_lock(path).acquire(_SECONDS_TO_PROBE, poll_interval=0.01))
                    break
            yield path

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout:  # It is an OSError too.
            message = "Another process is starting, restoring or migrating here."
            remedy = "Wait for it to end."
            raise InputError(Problem(message, remedy, code="in_use"), str(self.path)) from None
        except OSError as error:
            message = f"This cannot be the data folder: {error.strerror}."
            remedy = "Give --data a folder that you can write to."
            raise InputError(
                Problem(message, remedy, code="unwritable_file"), str(self.path)
            ) from None


def _lock(path: Path) -> FileLock:
    if not path.exists():
        path.touch(mode=0o600)
        give_to_owner(path)
    return FileLock(path, mode=0o600)


def _is_held(path: Path) -> bool:
    try:
        with _lock(path).acquire(_SECONDS_TO_PROBE, poll_interval=0.01):
            return False
    except Timeout:
        return True


def give_to_owner(path: Path) -> None:
    """Give a new file to its folder's owner, so that a command run by root locks no server out."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = path.parent.stat()
        with suppress(OSError):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def read_line(path: Path) -> str | None:
    """What a one-line file holds, or None if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def write_line(path: Path, line: str) -> None:
    """Replace a one-line file, whole and durably, with one that only its owner can read."""
    handle, name = tempfile.mkstemp(dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            print(line, file=file, flush=True)
            os.fsync(handle)
        give_to_owner(draft)
        move_durably(draft, path)
    finally:
        draft.unlink(missing_ok=True)
