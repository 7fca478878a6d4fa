"""Routes by which an administrator runs a sitting: ending, voiding, extra time and rescoring."""

from typing import Any

from flask.typing import ResponseReturnValue
from marshmallow import Schema, fields, post_load, validate

from cat.errors import InputError, Problem
from server.api.access import Access, Caller
from server.api.routing import Routes, reply
from server.api.schemas import Body, SessionSchema
from server.errors import Code
from server.limits import MOST_EXTRA_TIME_PERCENT
from server.operations.access.keys import Role
from server.operations.answering.views import session_view
from server.operations.delivery.interventions import change_extra_time, end_session, void_session
from server.operations.delivery.rescoring import Rescoring, rescore

routes = Routes("proctoring", "Changes to sessions and results")

_ADMIN = Access(Role.ADMIN)
_SESSION = {200: reply("The session as it now is.", SessionSchema)}


class ExtraTimeSchema(Body):
    extra_time_percent = fields.Float(
        required=True,
        validate=validate.Range(0, MOST_EXTRA_TIME_PERCENT),
        metadata={"description": "25 makes each of this person's time limits a quarter longer."},
    )


class CorrectionSchema(Body):
    bank_version = fields.Integer(
        strict=True,
        validate=validate.Range(1),
        metadata={"description": "The version of the test's bank whose keys and measures apply."},
    )
    without = fields.List(fields.String(), metadata={"description": "Ids of items to leave out."})
    reset = fields.Boolean(
        truthy={True}, falsy={False}, metadata={"description": "Undo earlier rescorings first."}
    )

    @post_load
    def _correction(self, body: dict[str, Any], **_: Any) -> Rescoring:
        if not any(body.values()):
            remedy = "Give `bank_version` or `without`."
            raise InputError(Problem("Nothing would change.", remedy, code="empty_input"))
        return Rescoring(**body)


class RescoredSchema(Schema):
    finished = fields.Integer(required=True, metadata={"description": "With expired ones."})
    changed = fields.Integer(required=True)
    decisions_changed = fields.Integer(required=True)
    active = fields.Integer(
        required=True, metadata={"description": "Each is corrected when it ends."}
    )


@routes.add(
    "POST", "/sessions/<session_id>/end", _ADMIN, replies=_SESSION, refusals=[Code.not_started]
)
def post_end(caller: Caller, session_id: str) -> ResponseReturnValue:
    """End a session now, with the result of its answers so far."""
    record = end_session(caller.store, session_id, caller.key_id)
    return session_view(caller.store, record, trusted=True)


@routes.add("POST", "/sessions/<session_id>/void", _ADMIN, replies=_SESSION)
def post_void(caller: Caller, session_id: str) -> ResponseReturnValue:
    """Withdraw a session's result, or an invitation.

    The record is kept, and the examinee has the attempt back.
    """
    record = void_session(caller.store, session_id, caller.key_id)
    return session_view(caller.store, record, trusted=True)


@routes.add(
    "POST",
    "/sessions/<session_id>/extra-time",
    _ADMIN,
    body=ExtraTimeSchema(),
    replies=_SESSION,
    refusals=[Code.session_closed],
)
def post_extra_time(caller: Caller, body: dict[str, float], session_id: str) -> ResponseReturnValue:
    """Change the extra time of an invited or active session.

    Its deadlines move, and the examinee's next attempt has the same extra time.
    """
    record = change_extra_time(caller.store, session_id, body["extra_time_percent"], caller.key_id)
    return session_view(caller.store, record, trusted=True)


@routes.add(
    "POST",
    "/tests/<name>/rescore",
    _ADMIN,
    body=CorrectionSchema(),
    replies={200: reply("How many sessions there are of each kind.", RescoredSchema)},
)
def post_rescore(caller: Caller, wanted: Rescoring, name: str) -> ResponseReturnValue:
    """Rescore a test's sessions with a corrected bank, or without some items.

    Sessions that end later are corrected too. Each keeps its original result beside the new one.
    """
    return rescore(caller.store, name, wanted, caller.key_id)._asdict()
