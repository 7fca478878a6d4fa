"""Examinees who send each request to any server, and send it again until it is acknowledged."""

import itertools
import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self

import numpy as np

import raschcat as rc
from benchmarks.outages.machines import PATIENCE_SECONDS, Server, request_head, wait_for
from server.client.api import Client

SEATS = 8
ITEMS = 120
DIFFICULTIES = np.linspace(-3, 3, ITEMS)
# Each prompt is its item's id, which is how a token's holder can tell what was asked.
BANK_FILE = "id,difficulty,prompt,option_a,option_b,key\n" + "".join(
    f"{item},{difficulty},{item},wrong,right,B\n" for item, difficulty in enumerate(DIFFICULTIES)
)
# Examinees answer at once, so only a fault of the server's could make one run out of time.
ITEM_SECONDS = 10
DESIGNS = {
    "free": {"see": 0.55},
    "capped": {"length": 12, "max_exposure": 0.3},
    "timed": {"length": 8, "item_time_limit": ITEM_SECONDS, "time_limit": 8 * ITEM_SECONDS},
}


class Taken(NamedTuple):
    """A finished session as its examinee saw it: each item, with the score acknowledged."""

    id: str
    test: str
    seed: int
    answers: list[tuple[str, int]]


class Hall:
    """Examinees sit inside a `with` block, and finish their sessions when it ends.

    `events` counts the answers acknowledged, and the requests cut off or refused with a 503. Any
    other error stops the sitting.
    """

    def __init__(self, servers: Sequence[Server], key: str, pause: float) -> None:
        self._servers, self._key, self._pause = servers, key, pause
        self._seeds, self._counting = itertools.count(), threading.Lock()
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._dropping: SimpleQueue[str] = SimpleQueue()
        self.taken: list[Taken] = []
        self.events: Counter[str] = Counter()

    def __enter__(self) -> Self:
        self._pool = ThreadPoolExecutor(SEATS)
        self._seats = [self._pool.submit(self._sit) for _ in range(SEATS)]
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._closing.set()
        if failure:
            self._abandoned.set()
        self._pool.shutdown()
        if not failure:
            self._raise_any_error()

    def wait_for(self, count: int, event: str) -> None:
        """Wait until this has happened so many more times."""
        wanted = self.events[event] + count

        def happened() -> bool:
            self._raise_any_error()
            return self.events[event] >= wanted

        wait_for(happened, f"{count} more {event}, after {self.events}")

    def drop_a_connection(self, when: str) -> None:
        """Have an answer's connection end "mid-body", or "unread" once the answer is sent."""
        self._dropping.put(when)
        wait_for(self._dropping.empty, "a connection to be dropped", pause=0.005)

    def _raise_any_error(self) -> None:
        for seat in self._seats:
            if seat.done():
                seat.result()

    def _sit(self) -> None:
        while not self._closing.is_set():
            self._take(next(self._seeds))

    def _take(self, seed: int) -> None:
        test, chance = list(DESIGNS)[seed % len(DESIGNS)], random.Random(seed)
        start = {"examinee": str(seed), "seed": seed}
        session = self._send(self._key, "POST", f"/tests/{test}/sessions", start)
        token, taken = session["token"], Taken(session["id"], test, seed, [])
        while session["state"] == "active":
            item = re.sub("<.*?>", "", session["item"]["prompt_html"])
            score, position = chance.randrange(2), len(taken.answers) + 1
            path = f"/sessions/{taken.id}/answers/{position}"
            session = self._send(token, "PUT", path, {"response": "AB"[score]})
            taken.answers.append((item, score))
            self._count("acknowledged")
        self.taken.append(taken)

    def _send(self, secret: str, method: str, path: str, body: Any) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self._abandoned.wait(self._pause):
            server = random.choice(self._servers)
            if method == "PUT":
                self._drop_if_asked(server, secret, path, body)
                server.answering.add(path)
            try:
                reply = Client(server.url, secret).request(method, f"/api/v1{path}", body)
            except rc.InputError as error:
                if not isinstance(error.__context__, ConnectionRefusedError):
                    self._count("cut off")
                continue
            finally:
                server.answering.discard(path)
            if reply.status < 300:
                return reply.json()
            if reply.status != 503 or "Retry-After" not in reply.headers:
                log = server.log.read_text(errors="replace")[-4000:]
                raise RuntimeError(f"{method} {path} got {reply.status}, {reply.body!r}.\n{log}")
            self._count("unavailable")
        raise TimeoutError(f"{method} {path} was never acknowledged: {self.events}")

    def _drop_if_asked(self, server: Server, secret: str, path: str, body: Any) -> None:
        with suppress(Empty, OSError):
            when, data = self._dropping.get_nowait(), json.dumps(body)
            request = request_head("PUT", f"/api/v1{path}", secret, len(data)) + data.encode()
            with server.connect() as connection:
                connection.sendall(request[:-4] if when == "mid-body" else request)
                time.sleep(random.uniform(0, 0.004))

    def _count(self, event: str) -> None:
        with self._counting:
            self.events[event] += 1
