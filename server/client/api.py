"""A small client of the HTTP API, on the standard library alone."""

import http.client
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from cat.errors import InputError, Problem
from server.limits import LARGEST_PAGE
from server.settings import CREDENTIAL

SECONDS_TO_WAIT = 300


class OutcomeUnknown(InputError):
    """The request went out and failed in a way that does not show whether it was carried out."""


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    """Calls one server with one key or token. It follows no redirect and uses no proxy, so the
    secret goes to that server only. Each request has its own connection, so threads may share it.
    """

    def __init__(self, url: str, secret: str = "") -> None:
        self.url = url.rstrip("/")
        try:
            self._address = urlsplit(self.url)
            if self._address.scheme not in ("http", "https") or not self._address.hostname:
                raise ValueError
        except ValueError:
            remedy = "Give one such as https://tests.example.org."
            message = f'"{url}" is not a web address.'
            raise InputError(Problem(message, remedy, code="invalid_value")) from None
        if secret and not CREDENTIAL.fullmatch(secret):
            message = "The key holds a space or an odd letter."
            raise InputError(Problem(message, "Copy it again.", code="unauthorized"))
        self._headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def request(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> Reply:
        """Send bytes as they are, or anything else as JSON, and return whatever comes back."""
        headers = self._headers | (headers or {})
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers["Content-Type"] = "application/json"
        secure = self._address.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        sent = False
        try:
            connection = connect(self._address.netloc, timeout=SECONDS_TO_WAIT)
            try:
                connection.connect()
                sent = True
                # A server may refuse a large body before its end, and its reply then says why.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, self._address.path + path, body, headers)
                with connection.getresponse() as response:
                    return Reply(response.status, response.headers, response.read())
            finally:
                connection.close()
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            remedy = "Check the address, and that the server is running."
            if sent and method != "GET":
                remedy += " It may have carried out the request."
            failure = OutcomeUnknown if sent else InputError
            message = f"There was no reply: {error}."
            raise failure(Problem(message, remedy, code="unreachable"), self.url) from None

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """The JSON reply from a path under /api/v1. A refusal raises `InputError`."""
        return self.accepted(self.request(method, f"/api/v1{path}", body))

    def listing(self, path: str, **query: str) -> Iterator[Any]:
        """Every item of a list under /api/v1, through all its pages."""
        query["limit"] = str(LARGEST_PAGE)
        while True:
            page = self.call("GET", f"{path}?{urlencode(query)}")
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def accepted(self, reply: Reply) -> Any:
        """The JSON of a reply that succeeded. Any other raises `InputError`."""
        try:
            document = reply.json()
            if reply.status < http.HTTPStatus.MULTIPLE_CHOICES:
                return document
            problems = [
                Problem(one["message"], one["remedy"], one["place"], code=one.get("code", "other"))
                for one in document.get("problems", ())
            ] or [Problem(document["message"], code="other")]
        except (ValueError, KeyError, TypeError, AttributeError):
            message = f"The reply, with status {reply.status}, is not from raschcat."
            problems = [
                Problem(message, "Check the address, and any proxy in between.", code="unreachable")
            ]
        refused = reply.status in range(300, 500)
        raise (InputError if refused else OutcomeUnknown)(problems, self.url)
