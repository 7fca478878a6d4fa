"""Routes by which a test is taken."""

from collections.abc import Callable
from typing import Any, NoReturn

from flask import request, url_for
from flask.typing import ResponseReturnValue

from server.api import answers
from server.api.access import Access, Caller
from server.api.images import IMAGE, image_response
from server.api.routing import Routes, reply
from server.api.schemas import SessionSchema, StartedSessionSchema, StartSchema
from server.api.throttle import limit_practice_starts
from server.errors import Code, Refusal
from server.operations.access.keys import Role
from server.operations.answering.views import session_view
from server.operations.delivery.admission import (
    practice_version,
    start_invitation,
    start_practice,
    start_session,
)
from server.operations.delivery.pictures import session_image
from server.operations.delivery.timekeeping import shown

routes = Routes("delivery", "Taking a test")

_OF_THE_WINDOW = (Code.test_not_open, Code.test_closed)
_OF_A_START = (*_OF_THE_WINDOW, Code.no_attempts_left, Code.too_few_unseen)


def linker(caller: Caller) -> Callable[[str, str], dict[str, str]]:
    """What makes the `token` and `url` of a session. Ask for it before anything is stored."""
    public = caller.settings.public_url.removesuffix(caller.settings.root)
    if not (public or request.host):
        raise Refusal(Code.bad_request, "The Host header names no host, so there can be no link.")
    origin = public or request.host_url.rstrip("/")
    return lambda session_id, token: {
        "token": token,
        "url": f"{origin}{url_for('examinee.take', session_id=session_id)}#{token}",
    }


@routes.add(
    "POST",
    "/tests/<name>/sessions",
    Access(Role.DELIVERY),
    body=StartSchema(),
    replies={
        200: reply("The examinee's active session, with a fresh token.", StartedSessionSchema),
        201: reply("A new session.", StartedSessionSchema),
    },
    refusals=_OF_A_START,
)
def post_session(caller: Caller, body: dict[str, Any], name: str) -> ResponseReturnValue:
    """Start a session, or return to the examinee's active one.

    A fresh token replaces the session's earlier token.
    """
    link = linker(caller)
    record, token, created = start_session(caller.store, name, **body)
    view = session_view(caller.store, record, trusted=caller.trusted)
    return view | link(record.id, token), 201 if created else 200


@routes.add(
    "POST",
    "/tests/<name>/practice",
    None,
    replies={201: reply("A new session.", StartedSessionSchema)},
    refusals=[Code.bad_request, Code.too_many_requests, *_OF_THE_WINDOW],
)
def post_practice_session(caller: Caller, name: str) -> ResponseReturnValue:
    """Start a session of a practice test."""
    link, version_id = linker(caller), practice_version(caller.store, name)
    record, token, _ = start_practice(caller.store, version_id, admit=limit_practice_starts)
    return session_view(caller.store, record, trusted=False) | link(record.id, token), 201


@routes.add(
    "POST",
    "/sessions/<session_id>/start",
    Access(Role.DELIVERY, token=True),
    replies={200: reply("The session.", SessionSchema)},
    refusals=_OF_A_START,
)
def post_start(caller: Caller, session_id: str) -> ResponseReturnValue:
    """Start an invited session, and its clocks.

    A session that has started already is returned as it is.
    """
    record = shown(caller.store, start_invitation(caller.store, caller.open(session_id)))
    return session_view(caller.store, record, trusted=caller.trusted)


@routes.add(
    "GET",
    "/sessions/<session_id>",
    Access(Role.DELIVERY, token=True),
    replies={200: reply("The session.", SessionSchema)},
)
def get_session(caller: Caller, session_id: str) -> ResponseReturnValue:
    """Read a session and its pending item.

    After a timeout, this starts the next item's clock.
    """
    record = shown(caller.store, caller.open(session_id))
    return session_view(caller.store, record, trusted=caller.trusted)


@routes.add(
    "GET",
    "/sessions/<session_id>/images/<digest>",
    Access(Role.DELIVERY, token=True),
    replies=IMAGE,
)
def get_image(caller: Caller, session_id: str, digest: str) -> ResponseReturnValue:
    """Read a picture of an item that the session has been given.

    The item's HTML has the path.
    """
    return image_response(session_image(caller.store, caller.open(session_id), digest))


@routes.add(
    "PUT",
    "/sessions/<session_id>/answers/<position:position>",
    answers.ACCESS,
    body=answers.SCHEMA,
    replies={200: reply("The answer is on disk. The session as it now is.", SessionSchema)},
    refusals=[
        *(Code.answer_conflict, Code.wrong_position),
        *(Code.too_late, Code.not_started, Code.session_closed),
    ],
)
def put_answer(*_: Any, **__: Any) -> NoReturn:
    """Answer the item at a position.

    The same answer sent again succeeds and counts once.
    """
    # Flask has this route's rule and its entry in the OpenAPI document, but never its requests.
    raise RuntimeError("Answers go from the front to server.api.answers.")
