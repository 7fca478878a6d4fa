"""A stand-in for granian, by which WSGI clients such as Flask's call the front in this process."""

import asyncio
import threading
from functools import cache
from types import SimpleNamespace

from werkzeug.wrappers import Request, Response


class Protocol:
    def __init__(self, request):
        self._request, self.response = request, None

    async def read(self):
        return self._request.get_data()

    async def reader(self):
        yield self._request.get_data()

    def write_bytes(self, status, headers, body):
        self.response = Response([body], status, headers)

    def writer(self, status, headers):
        self.write_bytes(status, headers, b"")

        async def write_bytes(chunk):
            self.response.response.append(chunk)

        def abort():
            self.response = None

        return SimpleNamespace(write_bytes=write_bytes, abort=abort)


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run(coroutine):
    """Its result. `asyncio.run` would fail beside Playwright, which keeps a loop on this thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


def through(front):
    """A WSGI application that passes each request to `front`."""

    def application(environ, start_response):
        request = Request(environ)
        # WSGI cannot tell an underscore in a header's name from a hyphen.
        unspellable = environ.get("raschcat.headers", {})
        scope = SimpleNamespace(
            method=request.method,
            path=request.path,
            query_string=request.query_string.decode(),
            headers={name.lower(): value for name, value in request.headers} | unspellable,
            scheme=request.scheme,
            http_version="1.1",
            server="127.0.0.1:80",
            client=f"{request.remote_addr}:1",
        )
        protocol = Protocol(request)
        run(front(scope, protocol))
        assert protocol.response, "The reply was aborted."
        return protocol.response(environ, start_response)

    return application
