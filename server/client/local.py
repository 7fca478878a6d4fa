"""The server on this machine: finding one that runs, or running one for a while."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cat.errors import InputError, Problem
from server.client.api import Client
from server.running.folder import DataFolder, read_line

SECONDS_TO_START = 180
SECONDS_TO_STOP = 15


class LocalServer(NamedTuple):
    url: str
    key: str
    process: subprocess.Popen[bytes]


def client_for(folder: DataFolder, url: str | None, environment: Mapping[str, str]) -> Client:
    """A client of `url`, or else of the folder's server, whose key is never sent anywhere else."""
    local_urls = folder.server_urls()
    if not (url := url or next(iter(local_urls), None)):
        remedy = "Start `raschcat serve`, or give --data or --url."
        message = f"No server is running from {folder.path}."
        raise InputError(Problem(message, remedy, code="unreachable"))
    key = environment.get("RASCHCAT_KEY", "").strip()
    if not key and (own := url.rstrip("/").replace("//localhost:", "//127.0.0.1:")) in local_urls:
        url, key = own, _admin_key(folder, environment)
    if not key:
        message = f"There is no key for {url}."
        raise InputError(Problem(message, "Put one in RASCHCAT_KEY.", code="unauthorized"))
    return Client(url, key)


@contextmanager
def running_server(
    data: Path, *, port: int = 0, workers: int = 1, settings: Mapping[str, str] | None = None
) -> Iterator[LocalServer]:
    """Run `raschcat serve` on loopback as a child process, healthy on entry and stopped on exit.

    It has a key of its own: of the server's variables, it gets only those in `settings`.
    """
    folder = DataFolder.at(data)
    environment = inherited_environment() | dict(settings or {})
    # -P keeps a server.py in the working folder from hiding this package.
    command = [sys.executable, "-P", "-m", "raschcat", "serve", "--data", str(folder.path)]
    command += ["--port", str(port), "--workers", str(workers)]
    others = folder.server_urls()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            if not (url := _wait_until_healthy(folder, process, others)):
                log.seek(0)
                said = log.read().decode(errors="replace").strip()
                message = f"The server did not start. It said:\n{said}"
                raise InputError(Problem(message, code="unreachable"))
            yield LocalServer(url, _admin_key(folder, environment), process)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_STOP)
            process.kill()
            process.wait()


def inherited_environment() -> dict[str, str]:
    """This process's variables, less the settings of any server of the user's own."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("RASCHCAT_") or name == "RASCHCAT_CACHE_DIR"
    }


def _admin_key(folder: DataFolder, environment: Mapping[str, str]) -> str:
    return environment.get("RASCHCAT_ADMIN_KEY", "").strip() or read_line(folder.admin_key) or ""


def _wait_until_healthy(
    folder: DataFolder, process: subprocess.Popen[bytes], others: list[str]
) -> str | None:
    deadline = time.monotonic() + SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(InputError):
            for url in folder.server_urls():
                if url not in others and Client(url).request("GET", "/healthz").status == 200:
                    return url
        time.sleep(0.05)
    return None
