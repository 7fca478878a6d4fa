"""Taking jobs in turn, and watching over the process of each."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy.exc import OperationalError

from server.jobs.process import JobProcess
from server.jobs.queue import JobQueue
from server.jobs.records import Claim, Failure, claim_next, clear_away, fail_lost_jobs
from server.jobs.resources import memory_limit
from server.limits import LONGEST_JOB_SECONDS
from server.monitoring.logs import start_logging
from server.operations.publishing.images import clear_staged_images
from server.running.shared import Shared
from server.settings import Settings
from server.store.database import Database

SECONDS_BETWEEN_LOOKS = 3
SECONDS_BETWEEN_BEATS = 1
SECONDS_TO_STOP = 5
SECONDS_BETWEEN_CLEARINGS = 3_600
# Jobs come in runs, and a process takes seconds to start, so after a job the next one's stands by.
SECONDS_ON_STANDBY = 600
TIMED_OUT = Failure("timed_out", f"The job ran for over {LONGEST_JOB_SECONDS:,} seconds.")

Outcome = dict[str, bytes] | Failure

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, database: Database, settings: Settings) -> None:
        memory_limit()  # A bad value is refused now, and not when a job comes.
        self._database, self._settings = database, settings
        self._spare: JobProcess | None = None
        self.stopping = threading.Event()

    def run(self) -> None:
        """Run jobs until `stopping` is set. One that is under way then goes back in the queue."""
        try:
            self._take_jobs()
        finally:
            self._dismiss_spare()

    def _take_jobs(self) -> None:
        queue = JobQueue(self._settings, Shared(self._settings.redis_url))
        clear_at = 0.0
        while not self.stopping.is_set():
            try:
                fail_lost_jobs(self._database)
                clear_away(self._database)
                if time.monotonic() >= clear_at:
                    clear_at = time.monotonic() + SECONDS_BETWEEN_CLEARINGS
                    clear_staged_images(self._database)
                while not self.stopping.is_set() and self.run_next():
                    self._spare = None if self.stopping.is_set() else JobProcess(self._settings)
            except OperationalError as error:
                log.error("Jobs wait, since the database is unavailable: %s", error.orig)
            except Exception:
                log.exception("The job runner met an error, and carries on.")
            if self._spare and time.monotonic() > self._spare.made_at + SECONDS_ON_STANDBY:
                self._dismiss_spare()
            look_at = time.monotonic() + SECONDS_BETWEEN_LOOKS
            while not (self.stopping.is_set() or queue.wait() or time.monotonic() > look_at):
                pass

    def run_next(self) -> bool:
        """Run the oldest queued job, and return whether there was one."""
        if not (claim := claim_next(self._database)):
            return False
        log.info("A job began.", extra={"fields": {"job": claim.job}})
        with closing(self._process()) as process:
            process.begin(claim.job)
            outcome = self._follow(claim, process)
        if outcome is None:
            claim.release()
        else:
            self._store(claim, outcome)
        ending = outcome.code if isinstance(outcome, Failure) else "done" if outcome else "stopped"
        log.info("A job ended.", extra={"fields": {"job": claim.job, "outcome": ending}})
        return True

    def _process(self) -> JobProcess:
        if self._spare and not self._spare.is_alive():
            self._dismiss_spare()
        spare, self._spare = self._spare, None
        return spare or JobProcess(self._settings)

    def _dismiss_spare(self) -> None:
        if self._spare:
            self._spare.close()
            self._spare = None

    def _follow(self, claim: Claim, process: JobProcess) -> Outcome | None:
        """None if the runner is stopping, or the job is no longer its own."""
        progress, messages = 0.0, process.messages
        began = beaten = time.monotonic()
        while not self.stopping.is_set():
            try:
                message = messages.recv() if messages.poll(0.1) else progress
            except (EOFError, OSError):
                return process.cause_of_death()
            if isinstance(message, dict | Failure):
                with suppress(BrokenPipeError):  # Windows raises it if the process has exited.
                    messages.poll(SECONDS_TO_STOP)  # Until it exits, with its log written.
                return message
            progress, now = max(progress, float(message)), time.monotonic()
            if now > began + LONGEST_JOB_SECONDS:
                return TIMED_OUT
            if now > beaten + SECONDS_BETWEEN_BEATS:
                beaten = now
                with suppress(OperationalError):
                    if not claim.beat(progress):
                        break
        return None

    def _store(self, claim: Claim, outcome: Outcome) -> None:
        """A result waits for a database that is away."""
        while True:
            try:
                return claim.finish(outcome)
            except OperationalError:
                if self.stopping.wait(SECONDS_BETWEEN_BEATS):
                    raise


@contextmanager
def running_jobs(settings: Settings) -> Iterator[None]:
    """Run jobs from a thread, in a process that takes no requests."""
    with closing(Database(settings.database)) as database:
        runner = Runner(database, settings)
        thread = threading.Thread(target=runner.run, name="jobs", daemon=True)
        thread.start()
        try:
            yield
        finally:
            runner.stopping.set()
            thread.join(SECONDS_TO_STOP)


def work(database: Database, settings: Settings, say: Callable[[str], None]) -> None:
    """Run jobs until SIGINT or SIGTERM."""
    start_logging(settings)
    runner = Runner(database, settings)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: threading.Thread(target=runner.stopping.set).start())
    say("Waiting for jobs. Ctrl+C stops.")
    runner.run()
