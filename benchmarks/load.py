"""A light HTTP client that keeps some loopback connections busy for a set time."""

import json
import selectors
import socket
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

# Yields each request's method, path, secret and body, and is sent the reply.
Script = Generator[tuple[str, str, str, Any], Any, None]


class Load(NamedTuple):
    """`rate` counts PUT requests a second, and `p99` is of every request, in seconds."""

    rate: float
    p99: float


class Connection:
    def __init__(self, port: int, script: Script) -> None:
        self.socket, self.script = socket.create_connection(("127.0.0.1", port)), script
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send(None)

    def send(self, reply: Any) -> None:
        self.method, path, secret, document = self.script.send(reply)
        body = json.dumps(document)
        self.received, self.sent_at = b"", time.perf_counter()
        self.socket.sendall(
            f"{self.method} {path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {secret}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    def receive(self) -> Any:
        """The reply, or None until all of it has come."""
        if not (chunk := self.socket.recv(1 << 16)):
            raise ConnectionError("The server closed the connection.")
        self.received += chunk
        head, blank, body = self.received.partition(b"\r\n\r\n")
        if not blank or len(body) < int(head.lower().split(b"content-length: ")[1].split()[0]):
            return None
        if head[9:10] != b"2":
            raise RuntimeError(self.received.decode())
        return json.loads(body)


def apply_load(port: int, scripts: Sequence[Script], seconds: float) -> Load:
    """Run a connection for each script. Requests under way at the end are seen through."""
    puts, waits = 0, []
    with selectors.DefaultSelector() as selector, ExitStack() as sockets:
        began = time.perf_counter()
        for connection in (Connection(port, script) for script in scripts):
            selector.register(
                sockets.enter_context(connection.socket), selectors.EVENT_READ, connection
            )
        while selector.get_map():
            if not (ready := selector.select(timeout=60)):
                raise TimeoutError("The server has stopped answering.")
            for key, _ in ready:
                if (reply := key.data.receive()) is None:
                    continue
                now = time.perf_counter()
                waits.append(now - key.data.sent_at)
                puts += key.data.method == "PUT"
                if now - began < seconds:
                    key.data.send(reply)
                else:
                    key.data.script.send(reply)
                    selector.unregister(key.fileobj)
        return Load(puts / (time.perf_counter() - began), float(np.quantile(waits, 0.99)))
