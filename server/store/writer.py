"""Group commit. Waiting for the disk is most of what a write costs, so concurrent writes share it.

One thread in each process takes all the writes that are waiting, runs them in one transaction,
commits, and only then lets any of their callers go on.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError, OperationalError

from server.store.postgres import is_conflict

MOST_TRIES = 8

T = TypeVar("T")
R = TypeVar("R")
Apply = Callable[[Connection, Sequence[R]], Sequence[T]]


class Write:
    """A request in the queue. Its caller waits on a bare lock, which is cheaper than a Future."""

    result: Any = None
    error: Exception | None = None

    def __init__(self, apply: Apply[Any, Any], request: Any) -> None:
        self.apply, self.request, self.pending = apply, request, threading.Lock()
        self.pending.acquire()

    def settle(self, result: Any = None, error: Exception | None = None) -> None:
        self.result, self.error = result, error
        self.pending.release()


class Writer:
    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._waiting: SimpleQueue[list[Write] | None] = SimpleQueue()
        self._on_rollback: list[Callable[[], None]] = []
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run `change` atomically, and return its result once that is durable.

        It may be rolled back and run again, so it must be safe to repeat. If it raises, nothing
        of it is kept, and the writes beside it are not affected.
        """
        (result,) = self.write_many(_each, [change])
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    def write_many(self, apply: Apply[R, T], requests: Sequence[R]) -> list[T | Exception]:
        """Like `write`, but one call of `apply` takes all the requests that are waiting for it.

        It returns a result for each, so that they can share their statements too. A request that
        fails has its error as its result.
        """
        if writes := [Write(apply, request) for request in requests]:
            self._waiting.put(writes)
        for write in writes:
            write.pending.acquire()
        return [write.error or write.result for write in writes]

    def on_rollback(self, forget: Callable[[], None]) -> None:
        """Have `forget` called whenever a transaction fails, before any write runs again."""
        self._on_rollback.append(forget)

    def close(self) -> None:
        """Finish the writes that are waiting, and stop."""
        self._waiting.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            taken = [self._waiting.get()]
            taken += [self._waiting.get() for _ in range(self._waiting.qsize())]
            if writes := [write for some in taken for write in some or ()]:
                self._commit(writes)
            if None in taken:
                return

    def _commit(self, writes: list[Write], tries: int = 1) -> None:
        groups: defaultdict[Apply[Any, Any], list[Write]] = defaultdict(list)
        for write in writes:
            groups[write.apply].append(write)
        done: list[tuple[Write, Any]] = []
        try:
            with self._transaction() as connection:
                for apply, group in groups.items():
                    results = apply(connection, [write.request for write in group])
                    done += zip(group, results, strict=True)
        except Exception as error:
            for forget in self._on_rollback:
                forget()
            # A write that lost a race to a constraint sees the winner's row when it runs again.
            raced = isinstance(error, IntegrityError) or is_conflict(error)
            lost_race = raced and tries < MOST_TRIES
            one_at_fault = len(writes) > 1 and not isinstance(error, OperationalError)
            for write in writes:
                if lost_race or one_at_fault:
                    self._commit([write], tries + 1)
                else:
                    write.settle(error=error)
        else:
            for write, result in done:
                write.settle(result)


def _each(connection: Connection, changes: Sequence[Callable[[Connection], Any]]) -> list[Any]:
    return [change(connection) for change in changes]
