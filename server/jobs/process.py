"""A job's own process, which shares no interpreter with examinees and yields the CPU to them.

It only reads the database. A process of low priority that held the write lock would hold up
answers, so its runner does the writing.
"""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from sqlalchemy.exc import OperationalError

from cat.errors import InputError
from server.errors import Code
from server.jobs import resources
from server.jobs.records import INTERRUPTED, Failure
from server.monitoring.logs import start_logging
from server.settings import Settings
from server.store.database import Database

NICENESS = 15
SECONDS_TO_EXIT = 1

log = logging.getLogger(__name__)


class JobProcess:
    """It starts at once, and is told its job later, so that it can be made ready beforehand."""

    def __init__(self, settings: Settings) -> None:
        memory = resources.memory_limit()
        context = multiprocessing.get_context("spawn")
        self.messages, theirs = context.Pipe()
        self.made_at = time.monotonic()
        self._process = context.Process(target=_run_job, args=(settings, theirs, memory))
        with theirs:
            self._process.start()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def begin(self, job_id: str) -> None:
        with suppress(OSError):  # If it has died, whoever reads its messages finds that out.
            self.messages.send(job_id)

    def cause_of_death(self) -> Failure:
        self._process.join(SECONDS_TO_EXIT)
        exceeded = self._process.exitcode == resources.EXIT_OUT_OF_MEMORY
        return _out_of_memory() if exceeded else INTERRUPTED

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.messages.close()


def _run_job(settings: Settings, runner: Connection, memory: int) -> None:
    """Wait for a job's id. Send the runner each share done, and then its files or `Failure`."""
    # A signal to the whole group is for the runner, which puts the job back in the queue.
    resources.run_in_background(NICENESS)
    when_orphaned(lambda: os._exit(1))
    start_logging(settings)
    from server.jobs.work import perform, warm_up

    if not runner.poll():
        warm_up()
    try:
        job_id = runner.recv()
    except EOFError:
        return
    resources.limit_memory(memory)
    try:
        with closing(Database(settings.database)) as database:
            runner.send(perform(database, job_id, lambda done, total: runner.send(done / total)))
    except InputError as error:
        runner.send(Failure(Code.invalid_input.name, str(error), error.problems))
    except MemoryError:
        runner.send(_out_of_memory())
    except OperationalError:
        runner.send(Failure(Code.unavailable.name, Code.unavailable.meaning))
    except Exception:
        log.exception("A job raised an error.", extra={"fields": {"job": job_id}})
        runner.send(Failure(Code.internal_error.name, Code.internal_error.meaning))


def _out_of_memory() -> Failure:
    message = f"The job needs too much memory. {resources.memory_advice()}"
    return Failure(Code.resource_limit.name, message)


def when_orphaned(stop: Callable[[], object]) -> None:
    """Have `stop` called if this process's parent dies."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            stop()

    threading.Thread(target=watch, daemon=True).start()
