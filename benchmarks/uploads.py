"""The slowest live answer during each upload, with the server under a 2 GB cap"""

import random
import resource
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.measure import Result, python
from server.client.api import Client, Reply
from server.client.local import LocalServer, running_server
from tests.oversized import filled_down_bank, stray_cell_roster, zipped_rows
from tests.server.services import Postgres

CAP = 2 * 10**9
KEY = "the-key-of-this-benchmark"
WORKERS = 2
TARGET_SECONDS = 0.25
SECONDS_BETWEEN_ANSWERS = 0.01
ITEMS, INVITED, PICTURES = 100_000, 20_000, 700

# What sends each request, and the status that it should get.
Requests = dict[str, tuple[Callable[[Client], Reply], int]]

_examinees = map(str, count())


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        requests = _requests(Path(folder))
        yield from _measure("SQLite", {}, requests)
        settings = {"RASCHCAT_DATABASE_URL": postgres.create_database()}
        yield from _measure("PostgreSQL", settings, requests)


def _requests(folder: Path) -> Requests:
    def send(method: str, path: str, body: object = None) -> Callable[[Client], Reply]:
        return lambda client: client.request(method, f"/api/v1/{path}", body)

    def publish_pictures(client: Client) -> Reply:
        command = ["publish", str(pictured), "--name", "pictured", "--length", "10"]
        python("-m", "raschcat", *command, "--url", client.url, RASCHCAT_KEY=KEY)
        return client.request("GET", "/api/v1/banks/pictured")

    pictured = _pictured_bank(folder)
    roster = "\n".join(["examinee", *(f"person-{number}" for number in range(INVITED))]).encode()
    practice = {"bank": "open", "design": {"length": 20, "practice": True}}
    return {
        "stray cell": (send("POST", "tests/live/invitations", stray_cell_roster()), 422),
        "text filled down": (send("PUT", "banks/filled", filled_down_bank()), 422),
        "52 million rows": (send("PUT", "banks/rows", zipped_rows()), 422),
        "100,000 items": (send("PUT", "banks/large", choice_bank(ITEMS, "Large")), 201),
        "publishing them": (send("PUT", "tests/large", {"bank": "large", "design": {}}), 201),
        "downloading them": (send("GET", "banks/large/bank.zip"), 200),
        "a practice test": (send("PUT", "tests/open", practice), 201),
        "inviting 20,000": (send("POST", "tests/large/invitations", roster), 200),
        "renewing 20,000": (send("POST", "tests/large/invitations?renew=true", roster), 200),
        "700 pictures": (publish_pictures, 200),
        "loading the bank": (send("POST", "tests/large/sessions", {"examinee": "ada"}), 201),
    }


def _measure(database: str, settings: dict[str, str], requests: Requests) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        # The cap binds each of the server's processes alone, so their total is measured too.
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (CAP, before[1]))
        try:
            running = running_server(
                Path(folder), workers=WORKERS, settings=settings | {"RASCHCAT_ADMIN_KEY": KEY}
            )
            server = stack.enter_context(running)
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)
        client = Client(server.url, server.key)
        client.call("PUT", "/banks/open", choice_bank(2_000, "Open"))
        client.call("PUT", "/banks/live", choice_bank(200, "Live"))
        client.call("PUT", "/tests/live", {"bank": "live", "design": {"length": 100}})
        while_answering(server, partial(time.sleep, 1))
        memory = 0
        for name, (request, status) in requests.items():
            reply, seconds, slowest, peak = while_answering(server, partial(request, client))
            assert isinstance(reply, Reply)
            said = reply.json()["message"] if reply.status >= 400 else ""
            detail = f"{reply.status} in {seconds:.1f} s. {said}"
            slowest = slowest if reply.status == status else float("inf")
            yield Result(f"{database}: {name}", slowest, "s", at_most=TARGET_SECONDS, detail=detail)
            memory = max(memory, peak)
        yield Result(f"{database}: all processes", memory / 1e6, "MB", at_most=CAP / 1e6)


def while_answering(
    server: LocalServer, work: Callable[[], object]
) -> tuple[object, float, float, int]:
    """The work's result and seconds, and meanwhile the slowest answer and the most memory."""
    done = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        slowest = pool.submit(_answer_until, done, Client(server.url, server.key))
        peak = pool.submit(_watch_memory, done, psutil.Process(server.process.pid))
        began = time.perf_counter()
        try:
            result, seconds = work(), time.perf_counter() - began
        finally:
            done.set()
        return result, seconds, slowest.result(), peak.result()


def _answer_until(done: threading.Event, client: Client) -> float:
    slowest = 0.0
    while True:
        session = client.call("POST", "/tests/live/sessions", {"examinee": next(_examinees)})
        while position := session["position"]:
            path, began = f"/sessions/{session['id']}/answers/{position}", time.perf_counter()
            session = client.call("PUT", path, {"response": "AB"[position % 2]})
            slowest = max(slowest, time.perf_counter() - began)
            if done.wait(SECONDS_BETWEEN_ANSWERS):
                return slowest


def _watch_memory(done: threading.Event, server: psutil.Process) -> int:
    peak = 0
    while not done.wait(0.1):
        with suppress(psutil.NoSuchProcess):
            family = [server, *server.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
    return peak


def choice_bank(items: int, word: str, more: str = "") -> bytes:
    rows = (
        f"q{k},{(k * 37 % 601 - 300) / 100},{word} question {k}?{more.format(k)},Yes,No,A"
        for k in range(items)
    )
    return "\n".join(["id,difficulty,prompt,option_a,option_b,key", *rows]).encode()


def _pictured_bank(folder: Path) -> Path:
    """Noise cannot be compressed, so each picture has 100 kB."""
    noise = random.Random(0)
    for number in range(PICTURES):
        Image.frombytes("L", (400, 250), noise.randbytes(100_000)).save(folder / f"{number}.png")
    (path := folder / "bank.csv").write_bytes(
        choice_bank(PICTURES, "Pictured", " ![Noise]({}.png)")
    )
    return path
