"""What a worker does besides answering requests: heartbeats, sweeps, and loading live tests."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from sqlalchemy import func, select, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as NoFreeConnection

from server.operations.delivery.outages import HEARTBEAT_SECONDS, send_heartbeat
from server.operations.delivery.timekeeping import sweep
from server.operations.store import Store
from server.store.tables import IS_ACTIVE, sessions, test_versions

SECONDS_BETWEEN_PRELOADS = 1
SECONDS_BETWEEN_SWEEPS = 30
# Another process may hold an answer that came just in time, and nobody is waiting for this sweep.
SWEEP_GRACE_SECONDS = 10

log = logging.getLogger(__name__)


def start_background_work(store: Store, is_reachable: Callable[[], bool]) -> threading.Event:
    """It goes on until the returned event is set."""

    def beat() -> None:
        # The first comes just before the server listens, so that no session starts without one.
        if not store.heartbeat_at or is_reachable():
            send_heartbeat(store)

    stop = threading.Event()
    store.heartbeat_at = 0  # It is late until the first is stored, so no timeout comes before it.
    # Processes that started together drift apart, and so seldom sweep the same sessions.
    between_sweeps = SECONDS_BETWEEN_SWEEPS * random.uniform(0.75, 1.25)
    tasks = {
        "heartbeat": partial(_repeat, beat, HEARTBEAT_SECONDS, stop),
        "sweep": partial(_repeat, partial(_tidy, store), between_sweeps, stop),
        "preload": partial(_repeat, Preloader(store), SECONDS_BETWEEN_PRELOADS, stop),
    }
    for name, task in tasks.items():
        threading.Thread(target=task, name=name, daemon=True).start()
    return stop


class Probe:
    """Tells whether clients can reach this server: not if it is stopping, or out of open files.

    `last_request` gives the monotonic time at which a request last came in.
    """

    def __init__(self, url: str, last_request: Callable[[], float]) -> None:
        self._address, self._last_request = urlsplit(url).netloc, last_request
        self._has_succeeded = False

    def __call__(self) -> bool:
        if time.monotonic() - self._last_request() < HEARTBEAT_SECONDS / 2:
            return True
        try:
            with closing(HTTPConnection(self._address, timeout=HEARTBEAT_SECONDS)) as connection:
                connection.request("GET", "/healthz")
                connection.getresponse().read()
        except ConnectionRefusedError:
            return False
        except (OSError, HTTPException):
            # A firewall may drop every call that a server makes to itself, and that is no outage.
            return not self._has_succeeded
        self._has_succeeded = True
        return True


def _tidy(store: Store) -> None:
    store.cache.trim()  # A bank grows as its questions are shown.
    sweep(store, grace=SWEEP_GRACE_SECONDS)


class Preloader:
    """Loads tests before their examinees ask, for as long as they fit in half of the cache."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._newest: int | None = None

    def __call__(self) -> None:
        """First those with active sessions, and from then on each that is published."""
        newest = self._store.database.rows(select(func.max(test_versions.c.id)))[0][0] or 0
        if self._newest is None:
            wanted = select(sessions.c.test_version_id).where(text(IS_ACTIVE)).distinct()
        elif newest > self._newest:
            wanted = select(test_versions.c.id).where(test_versions.c.id > self._newest)
        else:
            return
        rows, self._newest = self._store.database.rows(wanted), newest
        for (test_version_id,) in rows:
            if self._store.cache.nbytes < self._store.cache.max_bytes / 2:
                self._store.edition(test_version_id)


def _repeat(work: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    """Of the failures during an outage of the database, only the first is logged."""
    name, failing = threading.current_thread().name, False
    while not stop.is_set():
        try:
            work()
            failing = False
        except (OperationalError, NoFreeConnection) as error:
            if not failing:
                cause = getattr(error, "orig", error)
                log.warning("The %s waits, since the database is unavailable: %s", name, cause)
            failing = True
        except Exception:
            log.exception("The %s failed.", name)
        stop.wait(seconds)
