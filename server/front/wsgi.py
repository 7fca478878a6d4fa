"""Calling Flask from the front.

The usual adapters keep a thread until the client has sent the whole body and read the whole reply.
Here a view gets a body that has arrived, and a thread is taken anew for each part of a long reply.
"""

import io
import sys
import time
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import closing
from contextvars import copy_context
from typing import Any, NoReturn
from wsgiref.types import WSGIApplication, WSGIEnvironment

from server.front.messages import Headers, Reply, Request
from server.front.threads import Lane

CHUNK_BYTES = 64 * 2**10
# One thread of granian's writes to every socket, and downloads must leave it time for answers.
SECONDS_BETWEEN_CHUNKS = 0.0007


class BodyNeeded(BaseException):
    """A view has authorised its caller, and wants a body of up to `limit` bytes.

    It is no `Exception`, so that it passes Flask's error handlers.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit


class _PendingBody(io.RawIOBase):
    def __init__(self, environ: WSGIEnvironment) -> None:
        self._environ = environ

    def readinto(self, _: Any) -> NoReturn:
        raise BodyNeeded(self._environ["werkzeug.request"].max_content_length)


def call_app(app: WSGIApplication, request: Request, root: str, streaming: Lane) -> Reply:
    """Run a view on this thread. The `streaming` lane makes the rest of a long reply."""
    status, headers = 0, Headers()

    def start_response(line: str, given: Headers, *_: Any) -> Any:
        nonlocal status, headers
        status, headers = int(line[:3]), given

    parts = app(_environ(request, root), start_response)
    chunks = _chunks(parts)
    first = next(chunks, b"")
    if len(first) < CHUNK_BYTES:
        chunks.close()
        return Reply(status, headers, first)
    return Reply(status, headers, first, _stream(chunks, streaming))


def _environ(request: Request, root: str) -> WSGIEnvironment:
    scope = request.scope
    host, _, port = scope.server.rpartition(":")
    # With an underscore, a client's X_Forwarded_For would pass for the proxy's X-Forwarded-For.
    environ: WSGIEnvironment = {
        f"HTTP_{name.upper().replace('-', '_')}": value
        for name, value in request.headers.items()
        if "_" not in name and name not in ("content-length", "transfer-encoding")
    }
    environ |= {
        "REQUEST_METHOD": scope.method,
        # Flask begins every link, redirect and cookie's path with this.
        "SCRIPT_NAME": root,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": request.peer,
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": request.body or _PendingBody(environ),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    if request.length is not None:
        environ["CONTENT_LENGTH"] = str(request.length)
    if request.body:
        request.body.seek(0)
    return environ


def _chunks(parts: Iterable[bytes]) -> Generator[bytes]:
    """The reply in chunks of `CHUNK_BYTES`, of which only the last is shorter."""
    buffer = bytearray()
    try:
        for part in parts:
            for start in range(0, len(part), CHUNK_BYTES):
                buffer += part[start : start + CHUNK_BYTES]
                if len(buffer) >= CHUNK_BYTES:
                    yield bytes(buffer[:CHUNK_BYTES])
                    del buffer[:CHUNK_BYTES]
        yield bytes(buffer)
    finally:
        if hasattr(parts, "close"):
            parts.close()


async def _stream(chunks: Generator[bytes], lane: Lane) -> AsyncGenerator[bytes]:
    def next_chunk() -> bytes:
        time.sleep(SECONDS_BETWEEN_CHUNKS)
        return next(chunks, b"")

    context = copy_context()
    with closing(chunks):
        while chunk := await lane.run(context, next_chunk):
            yield chunk
