"""Running the application under granian."""

import gc
import ipaddress
import math
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from flask import Flask
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server import Server
from sqlalchemy.exc import OperationalError

from cat.bank import Bank
from cat.design import Design
from cat.errors import InputError, Problem
from cat.warmup import warm_up
from itembank.questions.markup import block_html
from server.app import create_app
from server.front.front import Front
from server.jobs import offload
from server.jobs.process import when_orphaned
from server.jobs.runner import running_jobs
from server.monitoring.logs import start_logging
from server.operations.access.keys import ENVIRONMENT_KEY
from server.running.background import Probe, start_background_work
from server.running.open_files import WANTED_LIMITS, raise_open_file_limit
from server.running.services import Services
from server.running.startup import prepare_store
from server.settings import Settings
from server.store.database import Database
from simulations.checks.check import check

BACKLOG = 8_192
# The limit on open files bounds the requests at work, so granian need turn none away.
BACKPRESSURE = 2**16
MAX_HEADER_BYTES = 64 * 2**10
# An answer takes the GIL dozens of times, and each time waits this long for any busy thread.
GIL_SWITCH_SECONDS = 0.001
# A batch of answers makes thousands of objects, and frees them all when it is done.
GC_THRESHOLD = 20_000
SECONDS_TO_STOP = 5
SHORTEST_STRONG_KEY = 20


class _Server(Server):  # type: ignore[misc,valid-type]
    def signal_handler_interrupt(self, *args: Any, **kwargs: Any) -> None:
        """granian's handler takes a lock, so a second signal close behind the first could deadlock.

        That is what the demo's server gets on Ctrl+C: one from the terminal, and one from the demo.
        """
        if not self.interrupt_signal:
            super().signal_handler_interrupt(*args, **kwargs)


def serve(
    settings: Settings, host: str, port: int, workers: int, jobs: bool, say: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM. Port 0 takes any free port."""
    address, port = _free_address(host, port)
    if 0 < len(settings.admin_key) < SHORTEST_STRONG_KEY:
        remedy = f"Use at least {SHORTEST_STRONG_KEY} random characters."
        weak = Problem(
            "The key is short enough to guess.", remedy, ENVIRONMENT_KEY, code="invalid_value"
        )
        if settings.public_url or not ipaddress.ip_address(address).is_loopback:
            raise InputError(weak)
        say(str(weak))
    prepare_store(settings, say)
    # Compiling here, once, lets every worker start from the cache.
    warm_up()
    check(Bank.from_difficulties([0.0, 1.0, 2.0]), Design(max_exposure=0.5), quick=True)
    # glibc would reserve 64 MiB for each of the workers' threads, which a limit on memory counts.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    server = _Server(
        "raschcat",
        address=address,
        port=port,
        interface=Interfaces.RSGI,
        workers=workers,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(max_buffer_size=MAX_HEADER_BYTES),
        websockets=False,
        backlog=BACKLOG,
        backpressure=BACKPRESSURE,
        respawn_failed_workers=True,
        workers_kill_timeout=SECONDS_TO_STOP,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )
    url = _local_url(address, port)
    say(f"Serving at {url}. Ctrl+C stops.\nConsole: {url}/console\nAPI: {url}/docs")
    start_logging(settings)
    with (
        settings.folder.announcing(url),
        tempfile.TemporaryDirectory(prefix="raschcat-metrics-") as metrics,
        running_jobs(settings) if jobs else nullcontext(),
    ):
        start_worker = partial(_start_worker, settings, url, Path(metrics))
        server.serve(target_loader=start_worker, wrap_loader=False)


def _start_worker(settings: Settings, url: str, metrics: Path) -> Front:
    when_orphaned(partial(_stop, metrics))
    start_logging(settings)
    sys.setswitchinterval(GIL_SWITCH_SECONDS)
    services = Services(settings, metrics)
    threading.Thread(target=services.keep_sharing, name="sharing", daemon=True).start()
    app = create_app(Database(settings.database), settings, services)
    _warm_up(app)
    # A full collection would otherwise walk all of Numba's objects while examinees wait.
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    store, _ = app.extensions["raschcat"]
    if (raise_open_file_limit() or math.inf) < min(WANTED_LIMITS):
        with suppress(OperationalError):
            store.database.open_connections()
    offload.warm_up()
    front = Front(app)
    start_background_work(store, Probe(url, lambda: front.last_request))
    return front


def _stop(metrics: Path) -> None:
    """A worker that outlived a killed parent would keep the port from the next server."""
    shutil.rmtree(metrics, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)


def _warm_up(app: Flask) -> None:
    """Load all that an examinee's request needs, so that none compiles, imports or opens a file."""
    warm_up()
    block_html("*Markdown*, and a formula: $x^2$")
    for name in app.jinja_env.list_templates(filter_func=lambda name: name.startswith("take/")):
        app.jinja_env.get_template(name)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Bind once ourselves: granian would share a port with another server and say nothing."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except (OSError, UnicodeError) as error:
        message = f"Cannot listen on {host}, port {port}: {error}."
        remedy = "Choose another --host or --port."
        raise InputError(Problem(message, remedy, code="in_use")) from None


def _local_url(address: str, port: int) -> str:
    ip = ipaddress.ip_address(address)
    if ip.version == 6:
        return f"http://[{'::1' if ip.is_unspecified else ip}]:{port}"
    return f"http://{'127.0.0.1' if ip.is_unspecified else ip}:{port}"
