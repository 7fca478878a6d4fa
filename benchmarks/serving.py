"""Whole adaptive tests over HTTP, with 5,000 sessions open and a million answers stored"""

import itertools
import random
import statistics
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from benchmarks.floor import running_floor
from benchmarks.load import Load, Script, apply_load
from benchmarks.measure import Result
from server.client.api import Client
from server.client.local import LocalServer, running_server
from server.running.folder import DataFolder
from server.store.tables import answers, sessions
from tests.server.services import Postgres

CONNECTIONS = 32
OPEN_SESSIONS = 5_000
STORED_ANSWERS = 1_000_000
SECONDS = 4
ROUNDS = 3


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{DataFolder.at(Path(folder)).database}"
        with running_server(Path(folder)) as server:
            yield from compare("SQLite", server, url, floor_threads=(1, 4))
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        url = postgres.create_database()
        with running_server(Path(folder), settings={"RASCHCAT_DATABASE_URL": url}) as server:
            url = url.replace("postgresql:", "postgresql+psycopg:")
            yield from compare("PostgreSQL", server, url, floor_threads=(1, 4))


def compare(
    name: str, server: LocalServer, database_url: str, floor_threads: tuple[int, ...]
) -> Iterator[Result]:
    """The floor is the same database under the same client, with its best number of threads."""
    sitting = Sitting(server)
    sitting.store_history(database_url)
    sitting.open(OPEN_SESSIONS)
    ours, floors = [], []
    for threads in floor_threads:
        with running_floor(database_url, threads) as port:
            apply_load(port, [inserts() for _ in range(CONNECTIONS)], 0.5)
            own = []
            for _ in range(ROUNDS):
                own.append(apply_load(port, [inserts() for _ in range(CONNECTIONS)], SECONDS))
                ours.append(sitting.load(SECONDS))
            floors.append(median(own))
    own, floor = median(ours), max(floors)
    detail = f"{own.rate:,.0f} against {floor.rate:,.0f} a second"
    yield Result(f"{name}: answers", own.rate / floor.rate, "× the floor", 0.8, detail=detail)
    detail = f"{own.p99 * 1000:.0f} against {floor.p99 * 1000:.0f} ms"
    yield Result(f"{name}: p99", own.p99 / floor.p99, "× the floor", at_most=3, detail=detail)


def median(loads: list[Load]) -> Load:
    return Load(*map(statistics.median, zip(*loads, strict=True)))


def inserts() -> Script:
    while True:
        yield "PUT", "/api/v1/sessions/floor/answers/1", "none", {"response": "A"}


def copy_session(database: sa.Connection, count: int) -> int:
    """Copy the row of the only session, without its answers, and return its number."""
    model = dict(database.execute(sa.select(sessions)).mappings().one())
    first = model.pop("number")
    names = (random.randbytes(16).hex() for _ in range(count))
    copies = [model | dict.fromkeys(("id", "token_digest", "examinee"), name) for name in names]
    database.execute(sa.insert(sessions), copies)
    return first


class Sitting:
    """Examinees who take turns to answer, each with their own token, on 500 choice items."""

    def __init__(self, server: LocalServer) -> None:
        self.server, self.client = server, Client(server.url, server.key)
        self.names = map(str, itertools.count())
        self.waiting: deque[tuple[Any, str]] = deque()
        bank = "id,difficulty,prompt,option_a,option_b,key\n" + "".join(
            f"q{k},{random.uniform(-3, 3)},Which is **{k}**?,{k},{k + 1},A\n" for k in range(500)
        )
        self.client.call("PUT", "/banks/exam", bank.encode())
        self.client.call("PUT", "/tests/exam", {"bank": "exam", "design": {"see": 0.3}})

    def open(self, count: int) -> None:
        """Start sessions, and take each to a random point in its test."""

        def start(name: str) -> Any:
            return self.client.call("POST", "/tests/exam/sessions", {"examinee": name})

        with ThreadPoolExecutor(CONNECTIONS) as threads:
            started = threads.map(start, itertools.islice(self.names, count))
            self.waiting.extend((session, session["token"]) for session in started)
        due = {session["id"]: random.randint(1, 47) for session, _ in self.waiting}
        ready = []
        while len(self.waiting) > 4 * CONNECTIONS:
            self.load(len(self.waiting) / 2000)
            for _ in range(len(self.waiting)):
                session, token = self.waiting.popleft()
                behind = (session["position"] or 0) < due.get(session["id"], 0)
                (self.waiting if behind else ready).append((session, token))
        self.waiting.extend(ready)
        random.shuffle(self.waiting)

    def load(self, seconds: float) -> Load:
        scripts = [self.answers() for _ in range(CONNECTIONS)]
        load = apply_load(urlsplit(self.server.url).port, scripts, seconds)
        for script in scripts:
            script.close()
        return load

    def answers(self) -> Script:
        """A finished examinee's place is taken by a new one, so the number open stays the same."""
        while True:
            session, token = self.waiting.popleft()
            try:
                if session["item"]:
                    path = f"/api/v1/sessions/{session['id']}/answers/{session['position']}"
                    session = yield "PUT", path, token, {"response": random.choice("AB")}
                if not session["item"]:
                    body = {"examinee": next(self.names)}
                    session = yield "POST", "/api/v1/tests/exam/sessions", self.server.key, body
                    token = session["token"]
            finally:
                self.waiting.append((session, token))

    def store_history(self, database_url: str) -> None:
        """Take one test, and copy its rows until the database holds enough answers."""
        session = self.client.call("POST", "/tests/exam/sessions", {"examinee": "first"})
        while session["item"]:
            path = f"/sessions/{session['id']}/answers/{session['position']}"
            session = self.client.call("PUT", path, {"response": random.choice("AB")})
        engine = sa.create_engine(database_url)
        with engine.begin() as database:
            first = copy_session(database, STORED_ANSWERS // session["answered"])
            columns = [sessions.c.number if c.name == "session_number" else c for c in answers.c]
            pairs = sessions.join(answers, answers.c.session_number == first)
            copied = sa.select(*columns).select_from(pairs).where(sessions.c.number != first)
            database.execute(sa.insert(answers).from_select(list(answers.c), copied))
            database.exec_driver_sql("ANALYZE")
        engine.dispose()
