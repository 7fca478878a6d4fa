"""Sittings on several servers, through kills, outages, stalled clients and dropped connections"""

import random
import secrets
import socket
import sqlite3
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Result
from benchmarks.outages.examinees import BANK_FILE, DESIGNS, ITEM_SECONDS, SEATS, Hall
from benchmarks.outages.machines import Disk, Server, frozen, request_head, wait_for
from benchmarks.outages.tally import discrepancies
from server.client.api import Client
from server.operations.access.keys import TOKEN_PREFIX
from server.running.folder import DataFolder
from server.running.open_files import raise_open_file_limit
from server.settings import Settings
from server.store.database import Database
from tests.server.services import Postgres, Redis

# How often each fault is injected on each database, which makes 1,000 in all.
FAULTS = {
    "kill": 50,
    "stalled clients": 100,
    "dropped mid-body": 150,
    "dropped unread": 150,
    "freeze of one": 35,
    "freeze of all": 4,
    "kill of all": 3,
    "Redis outage": 2,
    "full disk": 3,
    "database outage": 3,
}
STALLED_AT_ONCE, MAX_STALLED = 50, 1_000
ANSWERS_BETWEEN_FAULTS = 20


class Sitting(NamedTuple):
    """`faults` counts each thing that must never happen, and `events` what examinees met."""

    faults: dict[str, int]
    events: Counter[str]
    disk: str


def run() -> Iterator[Result]:
    raise_open_file_limit()
    for name in ("SQLite", "PostgreSQL"):
        faults, events, disk = sitting(name == "PostgreSQL", FAULTS, machines=3, pause=0.1)
        met = ", ".join(f"{count:,} {event}" for event, count in sorted(events.items()))
        wanted = sum(FAULTS.values())
        yield Result(f"{name}: faults", events["faults"], "", wanted, detail=f"{met}; {disk}")
        for fault, count in faults.items():
            yield Result(f"  {fault}", count, "", at_most=0)


def sitting(on_postgresql: bool, counts: Mapping[str, int], machines: int, pause: float) -> Sitting:
    """Run examinees through these faults, shuffled. Each waits `pause` seconds before a request."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch.chmod(0o711)  # PostgreSQL may run as another user.
        disk = stack.enter_context(closing(Disk(scratch / "disk")))
        redis, key = stack.enter_context(Redis()), secrets.token_hex(16)
        variables = {"RASCHCAT_ADMIN_KEY": key, "RASCHCAT_REDIS_URL": redis.url}
        variables["TMPDIR"] = str(scratch)  # A killed server cannot tidy up.
        postgres, folders = None, [disk.path / "data"] * machines
        if on_postgresql:
            postgres = stack.enter_context(Postgres(disk.path, durable=True))
            variables["RASCHCAT_DATABASE_URL"] = postgres.create_database()
            folders = [scratch / str(machine) for machine in range(machines)]

        # All start at once on an empty database, so they race to migrate it.
        servers = []
        for folder in folders:
            servers.append(Server(folder, variables, scratch / "log"))
            stack.callback(servers[-1].kill)
        _publish(servers, key)
        with Hall(servers, key, pause) as hall:
            injector = stack.enter_context(closing(Injector(hall, servers, disk, redis, postgres)))
            schedule = list(Counter(counts).elements())
            random.shuffle(schedule)
            for fault in schedule:
                injector.inject(fault)
            _carry_on(hall)

        settings = Settings.from_environment(DataFolder(folders[0]), variables)
        with closing(Database(settings.database)) as database:
            faults = discrepancies(database, hall.taken)
        log = (scratch / "log").read_text(errors="replace")
        private = [
            key,
            TOKEN_PREFIX,
            *(service.password for service in (redis, postgres) if service),
        ]
        faults["refusals without Redis"] = injector.refused_without_redis
        faults["secrets in the log"] = sum(map(log.count, private))
        hall.events["sessions"] = len(hall.taken)
        return Sitting(faults, hall.events, "a tmpfs" if disk.mounted else "a file-size limit")


def _publish(servers: Sequence[Server], key: str) -> None:
    wait_for(lambda: all(server.healthy() for server in servers), "the servers to start")
    client = Client(servers[0].url, key)
    client.call("PUT", "/banks/bank", BANK_FILE.encode())
    for test, design in DESIGNS.items():
        client.call("PUT", f"/tests/{test}", {"bank": "bank", "design": design})


def _carry_on(hall: Hall) -> None:
    hall.wait_for(ANSWERS_BETWEEN_FAULTS, "acknowledged")


class Injector:
    """Injects one fault at a time. Most outages last for longer than a timed item's limit."""

    def __init__(
        self,
        hall: Hall,
        servers: Sequence[Server],
        disk: Disk,
        redis: Redis,
        postgres: Postgres | None,
    ) -> None:
        self._hall, self._servers, self._disk = hall, servers, disk
        self._redis, self._postgres = redis, postgres
        self._stalled: deque[socket.socket] = deque()
        self.refused_without_redis = 0
        self._faults = {
            "kill": self._kill_one,
            "stalled clients": self._stall,
            "dropped mid-body": partial(hall.drop_a_connection, "mid-body"),
            "dropped unread": partial(hall.drop_a_connection, "unread"),
            "freeze of one": self._freeze_one,
            "freeze of all": self._freeze_all,
            "kill of all": self._kill_all,
            "Redis outage": self._stop_redis,
            "full disk": self._fill_disk,
            "database outage": self._stop_database,
        }

    def inject(self, fault: str) -> None:
        self._faults[fault]()
        self._hall.events["faults"] += 1
        self._hall.wait_for(1, "acknowledged")

    def close(self) -> None:
        for connection in self._stalled:
            connection.close()

    def _any_server(self) -> Server:
        server = random.choice(self._servers)
        wait_for(server.healthy, "a server to come back")
        return server

    def _all_up(self) -> None:
        wait_for(lambda: all(server.healthy() for server in self._servers), "the servers")
        _carry_on(self._hall)

    def _kill_one(self) -> None:
        """In the middle of an answer: before its commit, or after, as chance has it."""

        def answering() -> None:
            wait_for(lambda: server.answering, "an answer", pause=0.0005)
            time.sleep(random.uniform(0, 0.005))

        server = self._any_server()
        server.kill(answering)
        server.start()

    def _kill_all(self) -> None:
        for server in self._servers:
            server.kill()
        time.sleep(ITEM_SECONDS)
        for server in self._servers:
            server.start()

    def _stall(self) -> None:
        """These stay while later faults come and go."""
        server = self._any_server()
        for _ in range(STALLED_AT_ONCE):
            self._stalled.append(connection := server.connect())
            connection.sendall(request_head("POST", "/console/login", length=99))
        while len(self._stalled) > MAX_STALLED:
            self._stalled.popleft().close()

    def _freeze_one(self) -> None:
        with frozen([self._any_server()]):
            time.sleep(random.uniform(0.1, 1))

    def _freeze_all(self) -> None:
        with frozen(self._servers):
            time.sleep(ITEM_SECONDS)

    def _stop_redis(self) -> None:
        """Keep it away for long enough that sessions start and end, and count what is refused."""
        self._all_up()
        before = self._hall.events["unavailable"]
        self._redis.stop()
        self._hall.wait_for(SEATS * ANSWERS_BETWEEN_FAULTS, "acknowledged")
        self._redis.start()
        self.refused_without_redis += self._hall.events["unavailable"] - before

    def _stop_database(self) -> None:
        """PostgreSQL crashes, or another program holds SQLite's write lock."""
        self._all_up()
        if self._postgres:
            self._postgres.stop()
            time.sleep(ITEM_SECONDS)
            self._postgres.start()
            return
        database = DataFolder(self._disk.path / "data").database
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            time.sleep(ITEM_SECONDS)

    def _fill_disk(self) -> None:
        self._all_up()
        postgres = self._postgres
        writers = [one.process.pid for one in ([postgres] if postgres else self._servers)]
        with self._disk.full(writers, postgres.user if postgres else None):
            self._hall.wait_for(3 * SEATS, "unavailable")
        if postgres:
            postgres.start()  # It stops if it cannot write its log.
