"""Clients that stall, lie or crowd the server, and what the others notice of them."""

import asyncio
import json
import mimetypes
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from server.api import exports
from server.app import routed_app
from server.client.api import Client
from server.client.local import LocalServer, inherited_environment
from server.errors import Code, Refusal
from server.front import messages
from server.front.front import ADMIN_THREADS, EXAMINEE_THREADS
from server.running.folder import DataFolder
from tests.server import rsgi
from tests.server.running.support import eventually
from tests.server.support import QUIZ, answer, published, serving_in_process

MORE_THAN_THE_THREADS = 2 * (ADMIN_THREADS + EXAMINEE_THREADS)


def connect(server):
    address = urlsplit(server.url)
    return socket.create_connection((address.hostname, address.port), timeout=60)


def head(method, path, secret="", length=0):
    return (
        f"{method} {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {secret}\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def test_requests_that_never_send_their_body_keep_nobody_waiting(live_on_sqlite):
    client = published(live_on_sqlite, "stalled")
    session = client.call("POST", "/tests/stalled/sessions", {"examinee": "ada"})
    path = f"/api/v1/sessions/{session['id']}/answers/1"
    stalled = [
        head("POST", "/console/login", length=50),
        head("PUT", path, session["token"], length=50),
        head("PUT", "/api/v1/banks/stalled", live_on_sqlite.key, length=2**24),
    ]
    with ExitStack() as connections:
        for request in stalled * MORE_THAN_THE_THREADS:
            connections.enter_context(connect(live_on_sqlite)).sendall(request)
        assert client.request("GET", "/healthz").status == 200
        assert client.call("GET", "/tests/stalled")["version"] == 1
        assert answer(client, session, response="B")["answered"] == 1


def test_readers_that_never_read_keep_nobody_waiting(live_on_sqlite):
    with ExitStack() as connections:
        for _ in range(MORE_THAN_THE_THREADS):
            reader = connections.enter_context(connect(live_on_sqlite))
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            reader.sendall(head("GET", "/docs/swagger-ui-bundle.js") * 4)
        script = Client(live_on_sqlite.url).request("GET", "/docs/swagger-ui-bundle.js")
        assert (script.status, len(script.body)) == (200, int(script.headers["Content-Length"]))
        assert len(script.body) > 10**6


def test_a_large_body_is_asked_for_only_from_a_caller_who_may_send_it(live_on_sqlite):
    with connect(live_on_sqlite) as stranger:
        stranger.sendall(head("PUT", "/api/v1/banks/large", "wrong", length=2**24))
        assert stranger.recv(12) == b"HTTP/1.1 401"
    padded = QUIZ + "\n" * 2**19
    admin = Client(live_on_sqlite.url, live_on_sqlite.key)
    assert admin.call("PUT", "/banks/large", padded.encode())["version"] == 1


def receive(chunks, length=None):
    """The body of a request whose client sends each chunk after its delay."""

    async def reader():
        for delay, chunk in chunks:
            await asyncio.sleep(delay)
            yield chunk

    async def read():
        return b"".join([chunk async for chunk in reader()])

    framing = {"content-length": str(length)} if length else {"transfer-encoding": "chunked"}
    scope, protocol = SimpleNamespace(headers=framing), SimpleNamespace(read=read, reader=reader)
    with closing(messages.Request(scope, protocol)) as request:
        rsgi.run(request.receive(10**6))
        return request.body.read()


@pytest.mark.parametrize("length", [None, 100])
def test_a_body_that_only_trickles_in_is_given_up(monkeypatch, length):
    monkeypatch.setattr(messages, "READ_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(Refusal) as refused:
        receive([(0.02, b"x")] * 100, length)
    assert refused.value.code is Code.request_timeout


def test_a_body_that_keeps_coming_may_take_longer_than_the_timeout(monkeypatch):
    monkeypatch.setattr(messages, "READ_TIMEOUT_SECONDS", 1)
    assert receive([(0.1, bytes(20_000))] * 12) == bytes(240_000)


def test_an_export_that_fails_part_way_does_not_look_complete(api, monkeypatch):
    def failing(*_):
        yield from ["a line\n"] * 50_000
        raise OSError

    monkeypatch.setattr(exports, "results_csv", failing)
    with pytest.raises(AssertionError, match="aborted"):
        api("GET", "tests/quiz/results.csv")


def test_a_header_with_underscores_does_not_pass_for_the_proxys(tmp_path, caplog):
    caplog.set_level("INFO", "server")
    with serving_in_process(tmp_path, publish=False, RASCHCAT_TRUSTED_PROXIES="127.0.0.1") as api:
        forged = {"x-forwarded-for": "192.0.2.1", "x_forwarded_for": "198.51.100.1"}
        counted, rates = [], api.app.extensions["services"].rates
        rates.count = lambda limit, address, what: counted.append(address)
        headers = {"raschcat.headers": forged}
        assert api("GET", "tests", key="wrong", environ_overrides=headers).status_code == 401
    assert counted == [caplog.records[-1].fields["address"]] == ["192.0.2.1"]


def test_scripts_have_their_type_whatever_the_machine_says():
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)
    client = routed_app().test_client()
    for path in ("/static/take/session.js", "/console/static/console.js", "/docs/swagger-ui.css"):
        with client.get(path) as reply:
            assert reply.mimetype == ("text/javascript" if path.endswith("js") else "text/css")


SERVE_WITH_LIMITS = """
import resource, sys
from raschcat.cli import main
resource.setrlimit(resource.RLIMIT_NOFILE, (256, int(sys.argv.pop(1))))
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open files")
@pytest.mark.parametrize("hard_limit", [256, 1024])
def test_more_connections_than_open_files_all_get_their_turn(tmp_path, hard_limit):
    folder, key = DataFolder.at(tmp_path), "an-admin-key-of-the-operator"
    command = [sys.executable, "-c", SERVE_WITH_LIMITS, str(hard_limit), "serve", "--no-jobs"]
    command += ["--port", "0", "--data", str(tmp_path)]
    environment = inherited_environment() | {"RASCHCAT_ADMIN_KEY": key}
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process,
        ExitStack() as stack,
    ):
        stack.callback(process.terminate)
        server = LocalServer(eventually(folder.server_url), key, process)
        eventually(lambda: stack.enter_context(socket.socket()).connect_ex(address(server)) == 0)
        session = published(server, "quiz").call("POST", "/tests/quiz/sessions", {"examinee": "a"})
        paths = ["/static/take/session.js", f"/take/{session['id']}", "/readyz"]
        paths += [f"/take/{session['id']}/screen", f"/api/v1/sessions/{session['id']}"]
        browsers = [HTTPConnection(*address(server), timeout=20) for _ in range(300)]
        for browser in browsers:
            stack.enter_context(closing(browser)).connect()
        token = {"Authorization": f"Bearer {session['token']}"}
        for number, browser in enumerate(browsers):
            browser.request("GET", paths[number % len(paths)], headers=token)
        closed = 0
        for browser in browsers:
            with browser.getresponse() as reply:
                body = reply.read()
                assert reply.status == 200, body
                closed += reply.will_close
        assert json.loads(body)["position"] == 1
        assert bool(closed) == (hard_limit == 256)


def address(server):
    return "127.0.0.1", urlsplit(server.url).port
