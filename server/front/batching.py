"""Passing requests to a thread in batches.

Threads that each serve one request spend half their time handing over the GIL. A batch costs one
handover, and shares its queries and its commit.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

# While one batch waits for the disk, the other can be prepared.
BATCHES_AT_ONCE = 2
MAX_BATCH_SIZE = 64

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """`work` takes a list of requests, and returns a result for each."""

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]]) -> None:
        self._work = work
        self._threads = ThreadPoolExecutor(BATCHES_AT_ONCE, "batch")
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, request: T) -> asyncio.Future[R]:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, result))
        if len(self._tasks) < BATCHES_AT_ONCE:
            self._tasks.add(asyncio.create_task(self._drain()))
        return result

    def close(self) -> None:
        self._threads.shutdown()

    async def _drain(self) -> None:
        while batch := self._waiting[:MAX_BATCH_SIZE]:
            del self._waiting[:MAX_BATCH_SIZE]
            requests, futures = zip(*batch, strict=True)
            try:
                results = await asyncio.wrap_future(self._threads.submit(self._work, requests))
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future, result in zip(futures, results, strict=True):
                    future.set_result(result)
        self._tasks.discard(asyncio.current_task())
