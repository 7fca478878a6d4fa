"""Receiving a request's body and sending a reply over RSGI, each under a deadline."""

import asyncio
import io
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from granian.rsgi import RSGIProtocolClosed, RSGIReadError

from server.errors import Code, Refusal

# A body has this long to arrive, and a second more for each so many bytes that do.
READ_TIMEOUT_SECONDS = 30
MIN_BYTES_PER_SECOND = 10_000
# A client that takes none of a reply for this long is dropped.
WRITE_TIMEOUT_SECONDS = 60
# A longer body waits in a temporary file, so that stalled requests cost little memory.
MAX_BODY_IN_MEMORY = 16 * 2**10

Headers = list[tuple[str, str]]


class Reply(NamedTuple):
    """If there is a `rest`, `body` is only the beginning."""

    status: int
    headers: Headers
    body: bytes
    rest: AsyncGenerator[bytes] | None = None


class Request:
    """One request, from its headers on. `close` frees its body."""

    def __init__(self, scope: Any, protocol: Any) -> None:
        self.scope, self._protocol = scope, protocol
        self.headers: dict[str, str] = {}
        for name, value in scope.headers.items():
            if name in self.headers:
                value = self.headers[name] + ("; " if name == "cookie" else ", ") + value
            self.headers[name] = value
        # The length is None while a chunked body has not been received.
        self.length: int | None = None
        if "transfer-encoding" not in self.headers:
            self.length = int(self.headers.get("content-length", "0").partition(",")[0])
        self.body: IO[bytes] | None = None

    @property
    def peer(self) -> str:
        host: str = self.scope.client.rpartition(":")[0]
        return host.strip("[]")

    async def receive(self, limit: int) -> None:
        """Set `body` and `length`. Of a body over `limit`, only enough is read to show that."""
        if self.length == 0:
            self.body = io.BytesIO()
            return
        try:
            async with asyncio.timeout(READ_TIMEOUT_SECONDS) as deadline:
                if self.length is not None and self.length <= MAX_BODY_IN_MEMORY:
                    self.body = io.BytesIO(await self._protocol.read())
                else:
                    await self._spool(limit, deadline)
        except TimeoutError:
            raise Refusal(Code.request_timeout) from None
        except (RSGIReadError, RSGIProtocolClosed):
            raise Refusal(Code.bad_request, "The body was cut short. Send it again.") from None

    async def send(self, reply: Reply) -> None:
        """A reply that cannot be finished is aborted, so that it does not look complete."""
        if reply.rest is None:
            self._protocol.write_bytes(reply.status, reply.headers, reply.body)
            return
        with ExitStack() as unfinished:
            async with aclosing(reply.rest) as rest:
                writer, chunk = self._protocol.writer(reply.status, reply.headers), reply.body
                unfinished.callback(writer.abort)
                while chunk:
                    try:
                        await asyncio.wait_for(writer.write_bytes(chunk), WRITE_TIMEOUT_SECONDS)
                    except (TimeoutError, RSGIProtocolClosed):
                        return
                    chunk = await anext(rest, b"")
            unfinished.pop_all()

    def close(self) -> None:
        if self.body:
            self.body.close()

    async def _spool(self, limit: int, deadline: asyncio.Timeout) -> None:
        self.body = body = SpooledTemporaryFile(MAX_BODY_IN_MEMORY)  # noqa: SIM115
        loop = asyncio.get_running_loop()
        began = loop.time()
        async for chunk in self._protocol.reader():
            body.write(chunk)
            if body.tell() > limit:
                break
            earned = began + body.tell() / MIN_BYTES_PER_SECOND
            deadline.reschedule(min(earned, loop.time()) + READ_TIMEOUT_SECONDS)
        self.length = body.tell()
        body.seek(0)
