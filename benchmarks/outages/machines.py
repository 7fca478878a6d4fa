"""Servers and a disk that are there to be broken. Linux only."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cat.errors import InputError
from server.client.api import Client
from server.client.local import inherited_environment
from tests.server.services import free_port

PATIENCE_SECONDS = 180


def wait_for(condition: Callable[[], object], what: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(pause)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                children += family(int(stat.parent.name))
    return [pid, *children]


def request_head(method: str, path: str, secret: str = "", length: int = 0) -> bytes:
    headers = f"Host: x\r\nAuthorization: Bearer {secret}\r\nContent-Length: {length}\r\n"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n".encode()


def send_signal(pids: Sequence[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def frozen(servers: Sequence["Server"]) -> Iterator[None]:
    """Stop every process of these servers, as a suspended machine would."""
    pids = [pid for server in servers for pid in family(server.process.pid)]
    send_signal(pids, signal.SIGSTOP)
    try:
        yield
    finally:
        send_signal(pids, signal.SIGCONT)


class Server:
    """One `raschcat serve` on a port that it keeps. `answering` holds the answers sent to it."""

    def __init__(self, data: Path, settings: dict[str, str], log: Path) -> None:
        self._port = port = free_port()
        self.url, self.log = f"http://127.0.0.1:{port}", log
        self.answering: set[str] = set()
        self._command = [sys.executable, "-P", "-m", "raschcat", "serve"]
        self._command += ["--data", str(data), "--port", str(port)]
        self._environment = inherited_environment() | settings
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log
            )

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self._port), timeout=PATIENCE_SECONDS)

    def healthy(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"A server stopped by itself: {self.log.read_text()[-2000:]}")
        try:
            return Client(self.url).request("GET", "/healthz").status == 200
        except InputError:
            return False

    def kill(self, when: Callable[[], None] = lambda: None) -> None:
        """Send SIGKILL to all its processes as soon as `when` returns."""
        pids = family(self.process.pid) if self.process.poll() is None else []
        when()
        send_signal(pids, signal.SIGKILL)
        self.process.wait()


class Disk:
    """A small tmpfs or, where mounting is refused, a folder and a limit on the size of files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", str(path)]
        self.mounted = subprocess.run(mount, capture_output=True).returncode == 0

    def close(self) -> None:
        if self.mounted:
            subprocess.run(["umount", "--lazy", str(self.path)], check=True)

    @contextmanager
    def full(self, writers: Sequence[int], user: str | None = None) -> Iterator[None]:
        """Leave no room for these processes and their descendants, which run as `user`."""
        if self.mounted:
            with suppress(OSError), (self.path / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(2**20))
            yield
            (self.path / "filler").unlink()
        else:
            _limit_files(writers, user, "0")
            yield
            _limit_files(writers, user, "unlimited")


def _limit_files(writers: Sequence[int], user: str | None, size: str) -> None:
    """In a container, only its own user may limit a process. One that has ended is passed over."""
    for pid in (member for writer in writers for member in family(writer)):
        command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
        subprocess.run(command, user=user, capture_output=True)
