"""Group commit. Waiting for the disk is most of what a write costs, so concurrent writes share it.

One thread in each process takes all the writes that are waiting, runs them in one transaction,
commits, and only then lets any of their callers go on.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError, OperationalError

T = TypeVar("T")
Write = tuple[Callable[[Connection], Any], Future[Any]]


class Writer:
    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._waiting: SimpleQueue[Write | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run `change` atomically, and return its result once that is durable.

        It may be rolled back and run again, so it must be safe to repeat. If it raises, nothing
        of it is kept, and the writes beside it are not affected.
        """
        outcome: Future[T] = Future()
        self._waiting.put((change, outcome))
        return outcome.result()

    def close(self) -> None:
        """Finish the writes that are waiting, and stop."""
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            taken = [self._waiting.get()]
            taken += [self._waiting.get() for _ in range(self._waiting.qsize())]
            if writes := [write for write in taken if write]:
                self._commit(writes)
            if None in taken:
                return

    def _commit(self, writes: list[Write], again: bool = False) -> None:
        try:
            with self._transaction() as connection:
                results = [change(connection) for change, _ in writes]
        except Exception as error:
            # A write that lost a race to a constraint sees the winner's row when it runs again.
            lost_race = isinstance(error, IntegrityError) and not again
            one_at_fault = len(writes) > 1 and not isinstance(error, OperationalError)
            for write in writes:
                if lost_race or one_at_fault:
                    self._commit([write], again=True)
                else:
                    write[1].set_exception(error)
        else:
            for (_, outcome), result in zip(writes, results, strict=True):
                outcome.set_result(result)
