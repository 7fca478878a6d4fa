"""Routes by which a test is taken."""

from typing import Any

from flask import request, url_for
from flask.typing import ResponseReturnValue

from server.api.access import Access, Caller
from server.api.routing import Routes, reply
from server.api.schemas import AnswerSchema, SessionSchema, StartedSessionSchema, StartSchema
from server.errors import Code, Refusal
from server.operations.keys import Role
from server.operations.sessions import Answer, start_session, submit_answer
from server.operations.views import session_view

routes = Routes("delivery", "Taking a test")


@routes.add(
    "POST",
    "/tests/<name>/sessions",
    Access(Role.DELIVERY),
    body=StartSchema(),
    replies={
        200: reply("The examinee's active session, with a fresh token.", StartedSessionSchema),
        201: reply("A new session.", StartedSessionSchema),
    },
    refusals=[Code.too_few_unseen],
)
def post_session(caller: Caller, body: dict[str, Any], name: str) -> ResponseReturnValue:
    """Start a session, or return to the examinee's active one.

    A fresh token replaces the session's earlier token.
    """
    if not (caller.settings.public_url or request.host):
        raise Refusal(Code.bad_request, "The Host header names no host, so there can be no link.")
    origin = caller.settings.public_url or request.host_url.rstrip("/")
    record, token, created = start_session(caller.store, name, **body)
    url = f"{origin}{url_for('examinee.take', session_id=record.id)}#{token}"
    view = session_view(caller.store, record, trusted=caller.trusted)
    return view | {"token": token, "url": url}, 201 if created else 200


@routes.add(
    "GET",
    "/sessions/<session_id>",
    Access(Role.DELIVERY, token=True),
    replies={200: reply("The session.", SessionSchema)},
)
def get_session(caller: Caller, session_id: str) -> ResponseReturnValue:
    """Read a session and its pending item."""
    return session_view(caller.store, caller.open(session_id), trusted=caller.trusted)


@routes.add(
    "PUT",
    "/sessions/<session_id>/answers/<position:position>",
    Access(Role.DELIVERY, token=True),
    body=AnswerSchema(),
    replies={200: reply("The answer is on disk. The session as it now is.", SessionSchema)},
    refusals=[Code.answer_conflict, Code.wrong_position, Code.session_closed],
)
def put_answer(
    caller: Caller, answer: Answer, session_id: str, position: int
) -> ResponseReturnValue:
    """Answer the item at a position.

    The same answer sent again succeeds and counts once.
    """
    if answer.score is not None and not caller.trusted:
        raise Refusal(Code.forbidden, 'A token may send a "response", but not a "score".')
    record = submit_answer(caller.store, caller.open(session_id), position, answer)
    return session_view(caller.store, record, trusted=caller.trusted)
