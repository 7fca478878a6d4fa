"""What a worker does besides answering requests: heartbeats, sweeps, and loading live tests."""

import logging
import random
import threading
from collections.abc import Callable
from functools import partial

from sqlalchemy import select, text
from sqlalchemy.exc import OperationalError

from server.operations.delivery.outages import HEARTBEAT_SECONDS, send_heartbeat
from server.operations.delivery.timekeeping import sweep
from server.operations.store import Store
from server.store.tables import IS_ACTIVE, sessions

SECONDS_BETWEEN_SWEEPS = 30
# Another process may hold an answer that came just in time, and nobody is waiting for this sweep.
SWEEP_GRACE_SECONDS = 10

log = logging.getLogger(__name__)


def start_background_work(store: Store) -> threading.Event:
    """It goes on until the returned event is set."""
    stop = threading.Event()
    store.heartbeat_at = 0  # It is late until the first is stored, so no timeout comes before it.
    # Processes that started together drift apart, and so seldom sweep the same sessions.
    between_sweeps = SECONDS_BETWEEN_SWEEPS * random.uniform(0.75, 1.25)
    tasks = {
        "heartbeat": partial(_repeat, partial(send_heartbeat, store), HEARTBEAT_SECONDS, stop),
        "sweep": partial(_repeat, partial(_tidy, store), between_sweeps, stop),
        "preload": partial(_attempt, partial(_load_live_tests, store)),
    }
    for name, task in tasks.items():
        threading.Thread(target=task, name=name, daemon=True).start()
    return stop


def _tidy(store: Store) -> None:
    store.cache.trim()  # A bank grows as its questions are shown.
    sweep(store, grace=SWEEP_GRACE_SECONDS)


def _load_live_tests(store: Store) -> None:
    """After a restart, so that each test's next answer does not have to wait for its bank."""
    live = select(sessions.c.test_version_id).where(text(IS_ACTIVE)).distinct()
    for (test_version_id,) in store.database.rows(live):
        if store.cache.nbytes > store.cache.max_bytes / 2:
            return
        store.edition(test_version_id)


def _repeat(work: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    _attempt(work)
    while not stop.wait(seconds):
        _attempt(work)


def _attempt(work: Callable[[], None]) -> None:
    name = threading.current_thread().name
    try:
        work()
    except OperationalError as error:
        log.warning("The %s waits, since the database is unavailable: %s", name, error.orig)
    except Exception:
        log.exception("The %s failed.", name)
