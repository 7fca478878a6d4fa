"""Handing requests to threads, of which as few as possible should want the GIL at once.

Every thread that is ready to run delays an answer each time that it needs the GIL back.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import Generic, TypeVar

TURN_SECONDS = 0.1
MAX_BATCH_SIZE = 256

T = TypeVar("T")
R = TypeVar("R")


class Lane:
    """Threads that start few requests at a time. One that takes long is presumed to be waiting."""

    def __init__(self, name: str, threads: int, at_once: int) -> None:
        self._threads = ThreadPoolExecutor(threads, name)
        self._turns = asyncio.Semaphore(at_once)

    async def run(self, context: Context, work: Callable[[], R]) -> R:
        async with self._turns:
            result = asyncio.wrap_future(self._threads.submit(context.run, work))
            await asyncio.wait([result], timeout=TURN_SECONDS)
        return await result

    def close(self) -> None:
        self._threads.shutdown()


class Batcher(Generic[T, R]):
    """Passes requests to `work` in lists, which cost one handover and share their queries.

    `work` returns a result for each request.
    """

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1, "batch")
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._draining: asyncio.Task[None] | None = None

    def submit(self, request: T) -> asyncio.Future[R]:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, result))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return result

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while batch := self._waiting[:MAX_BATCH_SIZE]:
            del self._waiting[:MAX_BATCH_SIZE]
            requests, futures = zip(*batch, strict=True)
            try:
                results = await asyncio.wrap_future(self._thread.submit(self._work, requests))
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future, result in zip(futures, results, strict=True):
                    future.set_result(result)
        self._draining = None
