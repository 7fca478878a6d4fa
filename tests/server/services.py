"""Throwaway PostgreSQL, PgBouncer, Redis and Caddy on loopback, for tests and benchmarks."""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

SECONDS_TO_START = 60


class NotInstalled(Exception):
    """A program that a service needs is missing."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    """Debian keeps PostgreSQL's programs, and PgBouncer, off a user's path."""
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    found = found or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    if not found:
        raise NotInstalled(f"{name} is not installed")
    return str(found)


class Service:
    """A child process with a port and a folder of its own, running inside a `with` block."""

    user = None
    stop_signal = signal.SIGTERM

    def __init__(self, inside=None):
        self.port, self.password, self.process = free_port(), secrets.token_hex(12), None
        self._inside = inside

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="raschcat-", dir=self._inside))
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """Start it unless it is running, and wait until it answers."""
        deadline = time.monotonic() + SECONDS_TO_START
        with tempfile.TemporaryFile() as log:
            while time.monotonic() < deadline:
                if self.process is None or self.process.poll() is not None:
                    self.process = subprocess.Popen(
                        self._command(), user=self.user, cwd=self.folder, stdout=log, stderr=log
                    )
                with suppress(psycopg.OperationalError, redis.ConnectionError, ConnectionError):
                    return self._ping()
                time.sleep(0.05)
            log.seek(0)
            raise RuntimeError(f"{type(self).__name__} did not start: {log.read()[-2000:]}")

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def _prepare(self):
        pass


class Postgres(Service):
    """`stop` is a crash: there is no checkpoint, and `start` recovers from the log.

    Unless it is `durable`, it never waits for the disk, which only a power cut would show.
    """

    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    stop_signal = signal.SIGQUIT

    def __init__(self, inside=None, durable=False):
        super().__init__(inside)
        self._durable, self._numbers = durable, itertools.count()
        self.url = self._url_of("postgres")

    def create_database(self, template=None, options=""):
        """The URL of a new database: an empty one, or a copy of the one at the URL `template`."""
        name = f"test_{next(self._numbers)}"
        source = template.rpartition("/")[2] if template else "template0"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {source} STRATEGY file_copy {options}")
        return self._url_of(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def _url_of(self, name):
        return f"postgresql://raschcat:{self.password}@127.0.0.1:{self.port}/{name}"

    def _prepare(self):
        (self.folder / "password").write_text(self.password)
        if self.user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        command = [program("initdb"), "data", "--username=raschcat", "--pwfile=password"]
        command += ["--auth=md5", "--encoding=UTF8", "--locale=C", "--no-sync", "--wal-segsize=1"]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def _command(self):
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        return [*command, "--unix_socket_directories=", f"--fsync={self._durable}"]

    def _ping(self):
        self.execute("SELECT 1")


class PgBouncer(Service):
    """A pooler in front of `postgres`, which hands each transaction the next of its backends."""

    user = Postgres.user

    def __init__(self, postgres, mode="transaction", backends=4):
        super().__init__()
        self._postgres, self._mode, self._backends = postgres, mode, backends

    def url_of(self, direct_url):
        return direct_url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _prepare(self):
        (self.folder / "users").write_text(f'"raschcat" "{self._postgres.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = md5\nauth_file = users\nserver_round_robin = 1\n"
            f"pool_mode = {self._mode}\ndefault_pool_size = {self._backends}\n"
        )
        if self.user:
            shutil.chown(self.folder, self.user)

    def _command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]

    def _ping(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class Caddy(Service):
    """Serves a Caddyfile's one site over plain HTTP, with no admin port and no certificates."""

    def __init__(self, caddyfile):
        super().__init__()
        self._caddyfile, self.url = caddyfile, f"http://127.0.0.1:{self.port}"

    def _prepare(self):
        options = "{\n admin off\n auto_https off\n}\n"
        site = self._caddyfile.replace("{$DOMAIN} {", f"{self.url} {{\n bind 127.0.0.1")
        (self.folder / "Caddyfile").write_text(options + site)

    def _command(self):
        homes = [f"{name}={self.folder}" for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")]
        return ["env", *homes, program("caddy"), "run", "--config", "Caddyfile"]

    def _ping(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class Redis(Service):
    """It saves nothing, so `stop` loses all that it held."""

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def _command(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        return [*command, "--requirepass", self.password, "--save", ""]

    def _ping(self):
        with redis.Redis.from_url(self.url, retry=None) as client:
            client.ping()


@contextmanager
def required(service):
    """Run a service. Without its program, the test is skipped, or in CI fails."""
    import pytest

    try:
        with service:
            yield service
    except NotInstalled as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
