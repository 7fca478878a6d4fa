"""Running a request's long work in a worker process, under limits on memory and time.

    version = offload(database, edit_bank, name, edits, expected, origin)

The function reads the database through a connection of its own. Its writes come back here to be
run, since a process of low priority must not hold SQLite's write lock. So the function, its
arguments, its result and each change that it writes must be picklable.

Pickles are streamed through the pipes, which releases the GIL for every 64 kB of them.
"""

import atexit
import copyreg
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from cat.errors import InputError, Problem
from itembank.interfaces import Interface, current_interface, using_interface
from server.errors import Code, Refusal
from server.jobs import resources
from server.limits import MAX_WORK_SECONDS
from server.store.database import Database

# These bounds hold for each serving process. Callers are those at work and those who wait.
MAX_WORKERS = 2
MAX_CALLERS = 16
MAX_CALLERS_BYTES = 256 * 2**20
MAX_WAIT_SECONDS = 120
# A worker that has grown by more is replaced, which is the one sure way to get the memory back.
MAX_IDLE_GROWTH = 128 * 2**20
MAX_LISTED_PROBLEMS = 1_000
NICENESS = 10

P = ParamSpec("P")
T = TypeVar("T")

_UNLISTED = Problem("This problem is not listed.", code="other")

copyreg.pickle(Refusal, lambda error: (Refusal, (error.code, error.message, error.problems)))


class _Call(NamedTuple):
    location: Path | URL
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    interface: Interface


class _WriteFailed(Exception):
    """Ends the call in the worker. The parent keeps the write's own error, and raises that."""


class _Write(NamedTuple):
    change: Callable[[Any], Any]


class _Outcome(NamedTuple):
    """What a call or a write gave. A worker that is `spent` must not be used again."""

    result: Any = None
    error: Exception | None = None
    spent: bool = False

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.result


def offload(
    database: Database,
    function: Callable[Concatenate[Database, P], T],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Call `function(database, ...)` in a worker process, and return or raise what it does."""
    size = sum(len(argument) for argument in args if isinstance(argument, bytes | str))
    call = _Call(database.location, function, args, kwargs, current_interface())
    with _pool.worker(size) as worker:
        result: T = worker.call(database, call).unwrap()
        return result


def warm_up() -> None:
    """Start a worker now, so that the first upload need not wait for one."""
    with _pool.worker(0):
        pass


class _Worker:
    """A child process, as its parent sees it."""

    def __init__(self) -> None:
        start = f"from {__name__} import _serve; _serve({resources.memory_limit()})"
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", start],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, database: Database, call: _Call) -> _Outcome:
        began, outcome = time.monotonic(), None
        timer = threading.Timer(MAX_WORK_SECONDS, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                _send(self._requests, call)
                outcome = self._follow(database)
        finally:
            timer.cancel()
            if outcome is None or outcome.spent:
                self.close()
        if outcome is not None:
            return outcome
        if time.monotonic() - began >= MAX_WORK_SECONDS:
            message = f"The work took over {MAX_WORK_SECONDS:,} seconds. Send less at a time."
            raise Refusal(Code.resource_limit, message)
        raise Refusal(
            Code.resource_limit,
            "The process that did the work stopped, as it does on a damaged file or one that needs "
            f"too much memory. {resources.memory_advice()}",
        )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def _follow(self, database: Database) -> _Outcome:
        """Run the worker's writes until it has an outcome."""
        next_write, failure = 0.0, None
        while isinstance(message := pickle.load(self._replies), _Write):
            time.sleep(max(next_write - time.monotonic(), 0))
            began = time.monotonic()
            try:
                written = _Outcome(database.write(message.change))
            except Exception as error:
                written, failure = _Outcome(error=_WriteFailed()), error
            # A process that polls for SQLite's lock sleeps about as long as it has waited so far.
            # So the lock is left free for longer than it was held.
            if isinstance(database.location, Path):
                ended = time.monotonic()
                next_write = ended + 1.5 * (ended - began) + 0.002
            _send(self._requests, written)
        assert isinstance(message, _Outcome)
        return message._replace(error=failure) if failure else message


class _Pool:
    """Starts workers as they are needed, and turns callers away before they use up the threads."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._callers: list[int] = []
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(MAX_WORKERS)

    @contextmanager
    def worker(self, size: int) -> Iterator[_Worker]:
        with self._turn(size):
            with self._lock:
                kept = self._idle.pop() if self._idle else None
            worker = _alive(kept)
            try:
                yield worker
            finally:
                worker = _alive(worker)
                with self._lock:
                    self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _turn(self, size: int) -> Iterator[None]:
        with self._lock:
            if len(self._callers) >= MAX_CALLERS or sum(self._callers) + size > MAX_CALLERS_BYTES:
                raise Refusal(Code.busy)
            self._callers.append(size)
        try:
            if not self._turns.acquire(timeout=MAX_WAIT_SECONDS):
                raise Refusal(Code.busy)
            try:
                yield
            finally:
                self._turns.release()
        finally:
            with self._lock:
                self._callers.remove(size)


_pool = _Pool()
atexit.register(_pool.close)


def _alive(worker: _Worker | None) -> _Worker:
    """This worker or, if it has ended, a new one."""
    if worker and worker.is_alive():
        return worker
    if worker:
        worker.close()
    return _Worker()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(memory: int) -> None:
    """The worker's main function."""
    resources.run_in_background(NICENESS)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Nothing that a library reads or prints may touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    import_module("server.app")
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, inbox), daemon=True).start()
    resources.limit_memory(memory)
    idle_limit = resources.memory_in_use() + MAX_IDLE_GROWTH

    def write(change: Callable[[Any], T]) -> T:
        _send(replies, _Write(change))
        result: T = inbox.get().unwrap()
        return result

    while True:
        outcome = _run(inbox.get(), write)
        spent = outcome.spent or resources.memory_in_use() > idle_limit
        _send(replies, outcome._replace(spent=spent))
        del outcome


def _receive(requests: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, however it ends, so no worker is left an orphan."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _run(call: _Call, write: Any) -> _Outcome:
    location, function, args, kwargs, interface = call
    try:
        with closing(Database(location)) as database, using_interface(interface):
            database.write = write
            return _Outcome(function(database, *args, **kwargs))
    except InputError as error:
        return _Outcome(error=InputError(_abridged(error.problems), error.source))
    except Refusal as error:
        return _Outcome(error=Refusal(error.code, error.message, _abridged(error.problems)))
    except SQLAlchemyError as error:
        return _Outcome(error=error)
    except MemoryError:
        pass  # The exception holds on to what took the memory, so the reply is made without it.
    except Exception:
        return _Outcome(error=RuntimeError(f"In the worker process:\n{traceback.format_exc()}"))
    message = f"The work needs too much memory. {resources.memory_advice()}"
    return _Outcome(error=Refusal(Code.resource_limit, message), spent=True)


def _abridged(problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
    """As many problems. Those that no reply lists are all one object, which is quick to send."""
    return problems[:MAX_LISTED_PROBLEMS] + (_UNLISTED,) * (len(problems) - MAX_LISTED_PROBLEMS)
