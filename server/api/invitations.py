"""The route that invites a roster."""

import json
from typing import Any

from flask import Response, request
from marshmallow import Schema, fields
from sqlalchemy import Row

from cat.errors import InputError, Problem
from server.api.access import Access, Caller
from server.api.bodies import read_upload
from server.api.delivery import linker
from server.api.images import BINARY
from server.api.publishing import OF_LONG_WORK
from server.api.routing import OF_A_BODY, Routes, reply
from server.errors import Code
from server.jobs.offload import offload
from server.limits import LARGEST_ROSTER
from server.operations.access.keys import Role
from server.operations.delivery.invitations import Status, find_open_test, invite
from server.operations.delivery.roster import invitees_of, roster_table
from server.store.database import Database

routes = Routes("invitations", "Sessions that are made ahead, each with its link")

_RENEW = {
    "name": "renew",
    "in": "query",
    "description": "Replace the links of those who are invited already and have not started.",
    "schema": {"type": "boolean"},
}


class InvitationSchema(Schema):
    examinee = fields.String(required=True)
    status = fields.String(required=True, metadata={"description": ", ".join(Status)})
    session = fields.String(required=True, allow_none=True)
    token = fields.String(required=True, allow_none=True)
    url = fields.String(required=True, allow_none=True)


class InvitationsSchema(Schema):
    invitations = fields.List(fields.Nested(InvitationSchema), required=True)


@routes.add(
    "POST",
    "/tests/<name>/invitations",
    Access(Role.ADMIN),
    replies={200: reply("An entry for each row, with any new link.", InvitationsSchema)},
    refusals=[*OF_A_BODY, *OF_LONG_WORK, Code.unsupported_media_type, Code.test_closed],
    parameters=[_RENEW],
    requestBody={
        "required": True,
        "content": {"text/csv": BINARY},
    },
)
def post_invitations(caller: Caller, name: str) -> Response:
    """Invite the people in a roster file.

    No item is chosen and no clock runs until an examinee starts.
    """
    data, prefix = read_upload(LARGEST_ROSTER, "roster file"), link_prefix(caller)
    if (renew := request.args.get("renew", "false").lower()) not in ("true", "false"):
        raise InputError(Problem("This is not a truth value.", "Give true or false.", "renew"))
    database, test = caller.store.database, find_open_test(caller.store, name)
    body = offload(database, _invite, test, data, renew == "true", caller.key_id, prefix)
    return Response(body, mimetype="application/json")


def link_prefix(caller: Caller) -> str:
    """What every link has before the session's id, for `Invitation.url`."""
    return linker(caller)("id", "token")["url"].removesuffix("id#token")


def _invite(
    database: Database, test: Row[Any], data: bytes, renew: bool, key_id: int | None, prefix: str
) -> bytes:
    """The reply's body, which is long work too."""
    invitations = invite(
        database, test, invitees_of(roster_table(data, "The roster")), renew, key_id
    )
    listed = [one._asdict() | {"url": one.url(prefix)} for one in invitations]
    return json.dumps({"invitations": listed}, separators=(",", ":")).encode()
