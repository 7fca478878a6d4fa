"""What other callers and other tests cost a live answer"""

import random
import socket
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import sqlalchemy as sa

from benchmarks.load import Script, apply_load
from benchmarks.measure import Result
from benchmarks.serving import copy_session
from benchmarks.uploads import TARGET_SECONDS, choice_bank, while_answering
from server.client.api import Client
from server.client.local import LocalServer, running_server
from server.running.folder import DataFolder
from server.running.open_files import raise_open_file_limit
from tests.server.services import Postgres

STALLED = 1_000
PAST_SESSIONS = 200_000
BANKS, TESTS, ITEMS, FEW_TESTS = 200, 1_000, 2_000, 10
SECONDS, ROUNDS = 3, 3


def run() -> Iterator[Result]:
    raise_open_file_limit()
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        yield from _measure("SQLite", server, f"sqlite:///{DataFolder.at(Path(folder)).database}")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        url = postgres.create_database()
        with running_server(Path(folder), settings={"RASCHCAT_DATABASE_URL": url}) as server:
            url = url.replace("postgresql:", "postgresql+psycopg:")
            yield from _measure("PostgreSQL", server, url)


def _measure(database: str, server: LocalServer, url: str) -> Iterator[Result]:
    client = Client(server.url, server.key)
    for name, length in (("past", 30), ("live", 100)):
        client.call("PUT", f"/banks/{name}", choice_bank(200, name))
        client.call("PUT", f"/tests/{name}", {"bank": name, "design": {"length": length}})
    session = client.call("POST", "/tests/past/sessions", {"examinee": "first"})
    first_item = session["item"]["id"]
    while position := session["position"]:
        path = f"/sessions/{session['id']}/answers/{position}"
        session = client.call("PUT", path, {"response": random.choice("AB")})
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        copy_session(connection, PAST_SESSIONS)
    engine.dispose()

    capped = {"bank": "past", "design": {"length": 30, "max_exposure": 0.3}}
    for name, work in {
        "1,000 stalled": partial(_stall, server),
        "a first cap": partial(client.call, "PUT", "/tests/past", capped),
        "rescoring": partial(client.call, "POST", "/tests/past/rescore", {"without": [first_item]}),
        "exporting": partial(client.request, "GET", "/api/v1/tests/past/results.csv"),
    }.items():
        _, seconds, slowest, _ = while_answering(server, work)
        detail = f"the slowest in {seconds:.1f} s"
        yield Result(f"{database}: {name}", slowest, "s", at_most=TARGET_SECONDS, detail=detail)
    yield from _many_tests(database, server)
    yield _long_test(database, client)


def _stall(server: LocalServer) -> None:
    """A third each send no body to the login or to an answer, or never read a large file."""
    requests = [
        "POST /console/login HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n",
        "PUT /api/v1/sessions/x/answers/1 HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n",
        "GET /docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: x\r\n\r\n",
    ]
    with ExitStack() as stalled:
        for number in range(STALLED):
            connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
            stalled.enter_context(connection).sendall(requests[number % 3].encode())
        time.sleep(5)


def _many_tests(database: str, server: LocalServer) -> Iterator[Result]:
    """A session of each test is open, and each answer goes to the next session in turn."""
    client = Client(server.url, server.key)

    def publish(bank: int) -> None:
        client.call("PUT", f"/banks/b{bank}", choice_bank(ITEMS, f"Bank **{bank}**"))
        for test in range(bank, TESTS, BANKS):
            design = {"length": 100, "start": test / TESTS}
            client.call("PUT", f"/tests/t{test}", {"bank": f"b{bank}", "design": design})

    def start(test: int, examinee: int) -> tuple[dict, str]:
        session = client.call("POST", f"/tests/t{test}/sessions", {"examinee": str(examinee)})
        return session, session["token"]

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(publish, range(BANKS)))
    few = deque(start(number % FEW_TESTS, -1 - number) for number in range(TESTS))
    many = deque(start(number, number) for number in range(TESTS))
    port = urlsplit(server.url).port
    for connections in (1, 32):
        rates: dict[int, list[float]] = {FEW_TESTS: [], TESTS: []}
        for _ in range(ROUNDS):
            for count, waiting in ((FEW_TESTS, few), (TESTS, many)):
                scripts = [_answers(waiting) for _ in range(connections)]
                rates[count].append(apply_load(port, scripts, SECONDS).rate)
                for script in scripts:
                    script.close()
        among_few, among_many = map(statistics.median, rates.values())
        detail = f"{among_many:,.0f} against {among_few:,.0f} a second, {connections} at a time"
        name = f"{database}: 1,000 tests"
        yield Result(name, among_few / among_many, "× ten", at_most=1.5, detail=detail)
    memory = max(one.memory_info().rss for one in psutil.Process(server.process.pid).children())
    yield Result(f"{database}: their worker", memory / 1e6, "MB", at_most=1_500)


def _answers(waiting: deque[tuple[dict, str]]) -> Script:
    while True:
        session, token = waiting.popleft()
        try:
            path = f"/api/v1/sessions/{session['id']}/answers/{session['position']}"
            session = yield "PUT", path, token, {"response": random.choice("AB")}
        finally:
            waiting.append((session, token))


def _long_test(database: str, client: Client) -> Result:
    """Eight times the position may cost eight times as much."""
    rows = (f"q{k},{random.uniform(-3, 3)},{random.uniform(0.6, 2)},0.2,3pl" for k in range(1_000))
    bank = "\n".join(["id,difficulty,discrimination,guessing,model", *rows])
    client.call("PUT", "/banks/long", bank.encode())
    client.call("PUT", "/tests/long", {"bank": "long", "design": {"length": 820}})
    session, seconds = client.call("POST", "/tests/long/sessions", {"examinee": "ada"}), []
    while position := session["position"]:
        path, began = f"/sessions/{session['id']}/answers/{position}", time.perf_counter()
        session = client.call("PUT", path, {"score": random.randrange(2)})
        seconds.append(time.perf_counter() - began)
    early, late = (statistics.median(seconds[at - 20 : at + 20]) * 1000 for at in (100, 800))
    detail = f"{late:.1f} ms against {early:.1f} ms at position 100"
    return Result(f"{database}: 3PL answer 800", late / early, "×", at_most=8, detail=detail)
