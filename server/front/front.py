"""The RSGI application, through which every request passes.

It receives the body, hands answers to `server.api.answers` and all else to Flask, sends the reply,
and logs it. Examinees and administrators have threads of their own, so that neither can use up the
other's.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import msgspec
from flask import Flask
from werkzeug.exceptions import HTTPException

from server.api.access import Credentials
from server.api.answers import ENDPOINT, AnswerRequest, Result, take_answers
from server.api.failures import error_reply, refusal_for
from server.api.headers import browser_headers
from server.front.messages import Reply, Request
from server.front.threads import Batcher, Lane
from server.front.wsgi import BodyNeeded, call_app
from server.limits import LARGEST_JSON
from server.monitoring.requests import Route, assign_request_id, log_request
from server.operations.cache import NotLoaded, never_wait_for_loads
from server.running.open_files import is_short_of_files
from server.running.rates import client_address
from server.store.database import low_priority

EXAMINEE_THREADS = 16
ADMIN_THREADS = 32
STREAMING_THREADS = 4
LOADING_THREADS = 4
# A caller who is over a rate limit is made to wait for the refusal.
RATE_LIMITED_DELAY_SECONDS = 0.25

# By the beginnings of their endpoints. The first need no database, so they never wait for it.
_FILES = ("static", "console.static", "swagger_ui.", "examinee.take", "health.get_health")
_FOR_EXAMINEES = ("delivery.", "examinee.", "health.")

_JSON = "content-type", "application/json"

T = TypeVar("T")

log = logging.getLogger(__name__)


class Front:
    def __init__(self, app: Flask) -> None:
        self._flask, self._urls = app.wsgi_app, app.url_map.bind("")
        self._store, self._settings = app.extensions["raschcat"]
        self._services, self._root = app.extensions["services"], self._settings.root
        self._examinees = Lane("examinee", EXAMINEE_THREADS, at_once=4)
        self._admins = Lane("admin", ADMIN_THREADS, at_once=2)
        self._files = Lane("files", 1, at_once=1)
        self._streaming = Lane("streaming", STREAMING_THREADS, at_once=1)
        self._loading = ThreadPoolExecutor(LOADING_THREADS, "loading", low_priority.set, (True,))
        self.last_request = 0.0
        self._loads: dict[Hashable, Future[Any]] = {}
        self._answers = Batcher(partial(take_answers, self._store, self._services))

    async def __call__(self, scope: Any, protocol: Any) -> None:
        self.last_request = time.monotonic()
        began, request = time.perf_counter(), Request(scope, protocol)
        request_id = assign_request_id(request.headers.get("x-request-id"))
        route, values = self._match(scope)
        try:
            reply = await self._respond(request, route, values)
        except Exception as error:
            status, document, headers = error_reply(refusal_for(error))
            reply = Reply(status, [_JSON, *headers], json.dumps(document).encode())
        finally:
            request.close()
        if reply.status == 429:
            await asyncio.sleep(RATE_LIMITED_DELAY_SECONDS)
        seconds, address = time.perf_counter() - began, partial(self._address, request)
        log_request(self._services.metrics, route, reply.status, seconds, address)
        headers = reply.headers
        headers += browser_headers(self._settings.cors_origins, request.headers.get("origin"))
        headers.append(("x-request-id", request_id))
        if is_short_of_files():
            headers.append(("connection", "close"))
        try:
            await request.send(reply)
        except Exception:
            log.exception("A reply failed after it had begun.")

    def close(self) -> None:
        for lane in (self._answers, self._examinees, self._admins, self._files, self._streaming):
            lane.close()
        self._loading.shutdown()

    def _match(self, scope: Any) -> tuple[Route, Any]:
        try:
            rule, values = self._urls.match(scope.path, scope.method, return_rule=True)
        except HTTPException:
            return Route(), {}
        session = values.get("session_id", "")[:64] or None
        return Route(scope.method, rule.rule, rule.endpoint, session), values

    async def _respond(self, request: Request, route: Route, values: Any) -> Reply:
        if (route.method, route.endpoint) == ("PUT", ENDPOINT):
            return Reply(200, [_JSON], msgspec.json.encode(await self._answer(request, **values)))
        # A stranger may fill no disk, so a view must ask for a body that could be large.
        if request.length is not None and request.length <= LARGEST_JSON:
            await request.receive(LARGEST_JSON)
        view = partial(call_app, self._flask, request, self._root, self._streaming)
        if route.endpoint.startswith(_FILES):
            return await self._files.run(copy_context(), view)
        run = self._for_examinee if route.endpoint.startswith(_FOR_EXAMINEES) else self._for_admin
        try:
            return await run(view)
        except BodyNeeded as needed:
            await request.receive(needed.limit)
            return await run(view)

    async def _answer(self, request: Request, session_id: str, position: int) -> Result:
        if (request.length or 0) <= LARGEST_JSON:
            await request.receive(LARGEST_JSON)
        # An answer is timed when its last byte arrives. Its headers could be sent before it.
        arrived_at, body = self._store.clock(), request.body.read() if request.body else b""
        authorization = request.headers.get("authorization", "")
        credentials = Credentials(authorization, session_id, partial(self._address, request))
        answer = AnswerRequest(credentials, position, body, request.length or 0, arrived_at)
        with self._store.arrivals.noting(session_id, position, arrived_at):
            result = await self._answers.submit(answer)
            if callable(result):
                result = await self._for_examinee(result)
        if isinstance(result, Exception):
            raise result
        return result

    async def _for_admin(self, work: Callable[[], T]) -> T:
        low_priority.set(True)
        return await self._admins.run(copy_context(), work)

    async def _for_examinee(self, work: Callable[[], T]) -> T:
        """An examinee's request is safe to repeat, so it gives up its thread while a bank loads."""
        context, loaded = copy_context(), []
        context.run(never_wait_for_loads.set, True)
        while True:
            try:
                return await self._examinees.run(context, work)
            except NotLoaded as missing:
                # What is referred to here is found again, even if the cache is full.
                loaded.append(await self._load(missing))

    async def _load(self, missing: NotLoaded) -> Any:
        if missing.key not in self._loads:
            self._loads[missing.key] = self._loading.submit(missing.load)
        try:
            return await asyncio.wrap_future(self._loads[missing.key])
        finally:
            self._loads.pop(missing.key, None)

    def _address(self, request: Request) -> str:
        forwarded_for = request.headers.get("x-forwarded-for", "")
        return client_address(request.peer, forwarded_for, self._settings.trusted_proxies)
