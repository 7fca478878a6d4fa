"""Every error leaves the server in one shape: {code, message, problems?}."""

import errno
import logging
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, jsonify
from sqlalchemy.exc import DataError, OperationalError
from sqlalchemy.exc import TimeoutError as NoFreeConnection
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from cat.errors import InputError
from server.errors import Code, Refusal, TooFast
from server.limits import MOST_PROBLEMS

_OF_FLASK = {
    code.status: code for code in (Code.not_found, Code.method_not_allowed, Code.internal_error)
}
_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOSPC}

log = logging.getLogger(__name__)


def handle_failures(app: Flask) -> None:
    app.register_error_handler(Exception, _response)
    app.register_error_handler(HTTPException, _response)  # In place of flask-smorest's own.


def refusal_for(error: Exception) -> Refusal:
    """What the caller is told of an error. One that is the server's own goes to the log."""
    match error:
        case Refusal():
            return error
        case InputError():
            return Refusal(Code.invalid_input, str(error), error.problems)
        case DataError():
            message = "A number is too large for the database, or a text holds a NUL character."
            return Refusal(Code.invalid_input, message)
        case OperationalError() | NoFreeConnection():
            return outage(error)
        case HTTPException():
            return Refusal(_OF_FLASK.get(error.code or 0, Code.bad_request))
        case OSError() if error.errno in _EXHAUSTED:
            log.error("A request could not be served: %s", error.strerror)
            return Refusal(Code.unavailable, "The server is full. Send the same request again.")
    log.error("A request raised an error.", exc_info=error)
    return Refusal(Code.internal_error)


def outage(error: OperationalError | NoFreeConnection) -> Refusal:
    """Log why the database failed, and give the refusal that the caller may see."""
    log.error("The database is unavailable: %s", getattr(error, "orig", error))
    return Refusal(Code.unavailable)


def error_reply(refusal: Refusal) -> tuple[int, dict[str, Any], list[tuple[str, str]]]:
    """The status, the JSON document and the headers."""
    document: dict[str, Any] = {"code": refusal.code.name, "message": refusal.message}
    if refusal.problems:
        document["problems"] = [asdict(problem) for problem in refusal.problems[:MOST_PROBLEMS]]
    headers = []
    if refusal.code is Code.unauthorized:
        headers.append(("WWW-Authenticate", "Bearer"))
    elif refusal.code is Code.unavailable:
        headers.append(("Retry-After", "1"))
    elif isinstance(refusal, TooFast):
        headers.append(("Retry-After", str(refusal.seconds)))
    return refusal.code.status, document, headers


def _response(error: Exception) -> Response:
    status, document, headers = error_reply(refusal_for(error))
    response = jsonify(document)
    response.status_code = status
    response.headers.extend(headers)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response
