"""The huey queue by which a new job wakes a runner.

It carries ids as plain bytes, which nothing unpickles or trusts: a runner that wakes asks the
database what to run. It also asks now and then unwoken, so the queue may fail or lose anything.
"""

import sqlite3
import time
import weakref
from contextlib import suppress
from functools import cached_property
from typing import Any

from server.running.shared import SECONDS_TO_REPLY, Shared
from server.settings import Settings

NAME = "raschcat"
SECONDS_TO_WAIT = 0.2


class JobQueue:
    def __init__(self, settings: Settings, shared: Shared) -> None:
        self._file, self._shared = settings.folder.path / "queue.sqlite3", shared

    def announce(self, job_id: str) -> None:
        self._call("enqueue", job_id.encode())

    def wait(self) -> bool:
        """Wait a moment, and return whether a job has been announced."""
        time.sleep(SECONDS_TO_WAIT)
        return self._call("dequeue") is not None

    def _call(self, method: str, *arguments: bytes) -> Any:
        if self._shared.client:
            return self._shared.attempt(lambda _: getattr(self._storage, method)(*arguments))
        with suppress(sqlite3.Error, OSError):
            return getattr(self._storage, method)(*arguments)

    @cached_property
    def _storage(self) -> Any:
        from huey.storage import RedisStorage, SqliteStorage

        if client := self._shared.client:
            return RedisStorage(NAME, blocking=False, connection_pool=client.connection_pool)
        self._file.touch(mode=0o600)
        storage = SqliteStorage(NAME, str(self._file), timeout=SECONDS_TO_REPLY)
        weakref.finalize(self, storage.close)
        return storage
