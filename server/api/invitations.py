"""Routes that invite a roster, and that replace one person's link."""

import json
from dataclasses import asdict
from typing import Any

from flask import Response, request
from marshmallow import Schema, fields

from cat.errors import InputError, Problem
from server.api.access import Access, Caller
from server.api.bodies import read_upload
from server.api.delivery import linker
from server.api.images import BINARY
from server.api.publishing import OF_LONG_WORK
from server.api.queries import Query, read_query, taking, text
from server.api.routing import OF_A_BODY, Routes, reply
from server.api.schemas import ProblemSchema, StartSchema
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.limits import LARGEST_ROSTER
from server.operations.access.keys import Role
from server.operations.delivery.invitations import (
    Renew,
    Sender,
    Status,
    Target,
    find_target,
    invite,
)
from server.operations.delivery.links import link_warnings, replace_link
from server.operations.delivery.namesakes import ALL, Answers, identify, people_like
from server.operations.delivery.roster import read_roster
from server.operations.publishing.tests import find_test
from server.store.database import Database

routes = Routes("invitations", "Sessions that are made ahead, each with its link")

_SWITCH = {"type": "boolean"}
_IDS = {"type": "array", "items": {"type": "string"}}
_PARAMETERS = [
    {"name": name, "in": "query", "description": description, "schema": schema}
    for name, schema, description in (
        ("renew", _SWITCH, "Replace the links of those who are invited and have not started."),
        ("ask", _SWITCH, "Refuse namesakes and near-misses until each is `same` or `different`."),
        ("same", _IDS, f"With `ask`: those who were invited before, or `{ALL}`."),
        ("different", _IDS, f"With `ask`: those who are someone else, or `{ALL}`."),
    )
]


class InvitationSchema(Schema):
    examinee = fields.String(required=True)
    status = fields.String(required=True, metadata={"description": ", ".join(Status)})
    session = fields.String(required=True, allow_none=True)
    token = fields.String(required=True, allow_none=True)
    url = fields.String(required=True, allow_none=True)
    reason = fields.String(
        required=True,
        allow_none=True,
        metadata={"description": "Anything that the sender should know."},
    )


class InvitationsSchema(Schema):
    invitations = fields.List(fields.Nested(InvitationSchema), required=True)
    warnings = fields.List(fields.Nested(ProblemSchema), required=True)


class NewLinkSchema(InvitationSchema):
    warnings = fields.List(fields.Nested(ProblemSchema), required=True)


class NamesakesQuery(Query):
    examinee = text("A name or an id.", required=True)


class PersonSchema(Schema):
    examinee = fields.String(required=True)
    attributes = fields.Dict(fields.String(), fields.String(), required=True)


class NamesakesSchema(Schema):
    people = fields.List(fields.Nested(PersonSchema), required=True)


class LinkSchema(StartSchema):
    class Meta:
        fields = ("examinee",)


@routes.add(
    "POST",
    "/tests/<name>/invitations",
    Access(Role.ADMIN),
    replies={200: reply("An entry for each row, with any new link.", InvitationsSchema)},
    refusals=[
        *(*OF_A_BODY, *OF_LONG_WORK),
        *(Code.unsupported_media_type, Code.test_closed, Code.namesakes),
    ],
    parameters=_PARAMETERS,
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
    renew = Renew.UNSTARTED if _switch("renew") else Renew.NONE
    answers = Answers(*(set(request.args.getlist(name)) for name in Answers._fields))
    asked = answers if _switch("ask") or any(answers) else None
    target, sender = find_target(caller.store, name), Sender(caller.key_id)
    body = offload(caller.store.database, _invite, target, data, renew, asked, sender, prefix)
    return Response(body, mimetype="application/json")


@routes.add(
    "POST",
    "/tests/<name>/links",
    Access(Role.ADMIN),
    body=LinkSchema(),
    replies={200: reply("Their session, with its new link.", NewLinkSchema)},
    refusals=[Code.session_closed, *OF_LONG_WORK],
)
def post_link(caller: Caller, body: dict[str, str], name: str) -> dict[str, Any]:
    """Replace the link of one person, whether or not they have started.

    It opens the same session, and the earlier link stops working.
    """
    store, prefix = caller.store, link_prefix(caller)
    warnings = link_warnings(store.database, find_test(store, name), prefix)
    invitation = replace_link(store, name, body["examinee"], caller.key_id)
    return invitation.view(prefix) | {"warnings": list(map(asdict, warnings))}


@routes.add(
    "GET",
    "/tests/<name>/namesakes",
    Access(Role.ADMIN),
    **taking(NamesakesQuery(), {200: reply("The people who could be meant.", NamesakesSchema)}),
)
def get_namesakes(caller: Caller, name: str) -> dict[str, Any]:
    """List those of a test who have this name, or one that is nearly the same."""
    wanted, test = read_query(NamesakesQuery())["examinee"], find_test(caller.store, name)
    people = offload(caller.store.database, people_like, test.name, [wanted])
    return {"people": [{"examinee": one.examinee, "attributes": one.attributes} for one in people]}


def link_prefix(caller: Caller) -> str:
    """What every link has before the session's id, for `Invitation.view`."""
    return linker(caller)("id", "token")["url"].removesuffix("id#token")


def _switch(name: str) -> bool:
    if (word := request.args.get(name, "false").lower()) not in ("true", "false"):
        message = "This is not a truth value."
        raise InputError(Problem(message, "Give true or false.", name, code="invalid_value"))
    return word == "true"


def _invite(
    database: Database,
    target: Target,
    data: bytes,
    renew: Renew,
    answers: Answers | None,
    sender: Sender,
    prefix: str,
) -> bytes:
    """The reply's body, which is long work too. Without `answers`, ids are compared exactly."""
    roster, newcomers = read_roster(data, "The roster"), frozenset[str]()
    if answers is not None:
        roster, newcomers, questions = identify(database, target.test.name, roster, answers)
        if problems := [question.problem() for question in questions if not question.answered]:
            raise Refusal(Code.namesakes, problems=problems)
    warnings = list(map(asdict, link_warnings(database, target.test, prefix)))
    invitations = invite(database, target, roster, renew, sender, newcomers)
    body = {"invitations": [one.view(prefix) for one in invitations], "warnings": warnings}
    return json.dumps(body, separators=(",", ":")).encode()
