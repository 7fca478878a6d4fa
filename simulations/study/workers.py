"""Where a study's tasks run: on this machine's threads, or on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from typing import Any, TypeVar

from cat.errors import InputError, Problem, refuse

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
_AHEAD = 4  # Tasks in hand for each thread: enough to keep it busy, and a bound on memory.

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Any]  # Returns a future.
    wait: Callable[[Any], Any]  # For a future's result.
    shared: Any  # What every task gets as its first argument.
    threads: int

    def map(
        self, function: Callable[[Any, Any], T], tasks: Iterable[Any]
    ) -> Generator[T, None, None]:
        """Results in the order of their tasks, whichever finishes first."""
        pending: deque[Any] = deque()
        try:
            for task in tasks:
                pending.append(self.submit(function, self.shared, task))
                if len(pending) >= _AHEAD * self.threads:
                    yield self.wait(pending.popleft())
            while pending:
                yield self.wait(pending.popleft())
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def threads(shared: object, count: int) -> Iterator[Workers]:
    with ThreadPoolExecutor(count) as executor:
        yield Workers(executor.submit, Future.result, shared, count)


@contextmanager
def cluster(shared: object, address: str) -> Iterator[Workers]:
    """Dask gives a lost worker's tasks to the others, and a task's result is the same anywhere."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError:
        remedy = 'Install it with: pip install "raschcat[cluster]"'
        message = "A cluster needs Dask."
        raise InputError(Problem(message, remedy, "scheduler", code="missing_dependency")) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        remedy = "Give the address that `dask scheduler` printed, such as tcp://10.0.0.1:8786."
        message = f'No Dask scheduler answers at "{address}".'
        raise InputError(Problem(message, remedy, "scheduler", code="unreachable")) from None
    with client:
        _check_workers(client)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Scattered data dies with its worker, but the scheduler can run a task again.
            held = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
        # Not through `get_executor`, whose futures never end if a result cannot be fetched.
        submit = partial(client.submit, _on_worker, version(), pure=False)
        try:
            yield Workers(submit, partial(_result, client), held, sum(client.nthreads().values()))
        except (KilledWorker, CancelledError, ClosedClientError, CommClosedError) as error:
            message = f"The cluster gave up on the study ({type(error).__name__})."
            remedy = "See the logs of its scheduler and workers, then run the study again."
            raise InputError(Problem(message, remedy, "scheduler", code="unreachable")) from None


@cache
def version() -> str:
    return metadata.version("raschcat")


def _on_worker(wanted: str, function: Callable[[Any, Any], T], shared: Any, task: Any) -> T:
    """A worker may join after the others were checked."""
    if version() != wanted:
        raise InputError(_other_version(version(), wanted, "a worker that joined late"))
    return function(shared, task)


def _result(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever on a cluster that has lost all its workers."""
    while True:
        try:
            return future.result(WORKER_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            _await_worker(client)


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        remedy = "Start some with `dask worker ADDRESS`."
        message = "The cluster has no workers."
        raise InputError(Problem(message, remedy, "scheduler", code="unreachable")) from None


def _check_workers(client: Any) -> None:
    _await_worker(client)
    found = client.run(metadata.version, "raschcat", on_error="return")
    refuse(
        _other_version(theirs, version(), f"worker {address}")
        for address, theirs in found.items()
        if theirs != version()
    )


def _other_version(theirs: object, wanted: str, place: str) -> Problem:
    return Problem(
        f"It has raschcat {theirs}." if isinstance(theirs, str) else "It lacks raschcat.",
        f"Install raschcat {wanted} there, so that all give the same numbers.",
        place,
        code="missing_dependency",
    )
