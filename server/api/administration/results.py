"""Routes that list tests and sessions, and that export or erase one examinee."""

from datetime import UTC
from typing import Any

from flask.typing import ResponseReturnValue
from marshmallow import Schema, fields, validate

from server.api.access import Access, Caller
from server.api.publishing import etag
from server.api.queries import NamedPageQuery, PageQuery, listing, number, read_query, text
from server.api.routing import Routes, reply
from server.api.schemas import Body, SessionSchema
from server.operations.access.keys import Role
from server.operations.administration import examinees, listings, results
from server.operations.answering.records import State
from server.operations.answering.views import Summary
from server.operations.delivery.timekeeping import sweep
from server.operations.paging import Paging
from server.operations.publishing.tests import find_test
from server.running.services import current_services

routes = Routes("results", "Tests, sessions and examinees")


class Moment(fields.AwareDateTime):
    """A time as it is stored. One without an offset is in UTC."""

    def _deserialize(self, *args: Any, **kwargs: Any) -> Any:
        return super()._deserialize(*args, **kwargs).timestamp()


class TestSchema(Schema):
    name = fields.String(required=True)
    version = fields.Integer(required=True)
    bank = fields.String(required=True)
    bank_version = fields.Integer(required=True)
    created_at = fields.DateTime(required=True)


class DesignedTestSchema(TestSchema):
    design = fields.Dict(required=True)


ResultSchema = Schema.from_dict(
    {name: field for name, field in SessionSchema().fields.items() if name in Summary._fields},
    name="ResultSchema",
)


class StoredAnswerSchema(Schema):
    position = fields.Integer(required=True)
    item = fields.String(required=True)
    response = fields.Raw(allow_none=True)
    score = fields.Integer(required=True)
    ability = fields.Float(allow_none=True)
    see = fields.Float(allow_none=True)
    extreme = fields.Boolean(allow_none=True)
    issued_at = fields.DateTime(required=True)
    answered_at = fields.DateTime(required=True)
    allowance_seconds = fields.Float(
        allow_none=True, metadata={"description": "How long after its issue its clock started."}
    )


class ExamineeSchema(Body):
    examinee = text("Your own id for the person, composed (NFC) or not.", required=True)


class PersonalDataSchema(ExamineeSchema):
    sessions = fields.List(fields.Dict(), required=True)


class ErasureSchema(Schema):
    erased = fields.Dict(required=True, metadata={"description": "Rows deleted, by table."})
    jobs = fields.List(
        fields.String(), required=True, metadata={"description": "The jobs that were changed."}
    )
    scrubbed = fields.Boolean(
        required=True,
        allow_none=True,
        metadata={
            "description": "True if the database's files hold no byte of those rows. If false, "
            "repeat the request. If null, a repeat does not help, and `remaining` says what does."
        },
    )
    remaining = fields.List(
        fields.String(), required=True, metadata={"description": "Why `scrubbed` is not true."}
    )


class TestsQuery(NamedPageQuery):
    search = text("Part of the name.")
    bank = text("The bank that the newest version uses.")


class SessionsQuery(PageQuery):
    test = fields.String()
    test_version = number("The version that the session began with.")
    examinee = fields.String()
    state = fields.String(validate=validate.OneOf([state.value for state in State]))
    decision = fields.String()
    stop_reason = fields.String()
    started_after = Moment(default_timezone=UTC)
    started_before = Moment(default_timezone=UTC)


_ADMIN, _READ = Access(Role.ADMIN), Access(Role.READ)
_PAGE, _TESTS, _SESSIONS = PageQuery(), TestsQuery(), SessionsQuery()


@routes.add("GET", "/tests", _READ, **listing(_TESTS, TestSchema))
def list_tests(caller: Caller) -> ResponseReturnValue:
    """List the newest version of each test."""
    return listings.list_tests(caller.store.database, **read_query(_TESTS))


@routes.add("GET", "/tests/<name>", _ADMIN, replies={200: reply("A test.", DesignedTestSchema)})
def get_test(caller: Caller, name: str) -> ResponseReturnValue:
    """Read the newest version of a test, with its design."""
    find_test(caller.store, name)
    (test,) = listings.list_test_versions(caller.store.database, name, Paging(1))["items"]
    return test, etag(test["version"])


@routes.add("GET", "/tests/<name>/versions", _ADMIN, **listing(_PAGE, DesignedTestSchema))
def list_test_versions(caller: Caller, name: str) -> ResponseReturnValue:
    """List a test's versions, newest first."""
    find_test(caller.store, name)
    return listings.list_test_versions(caller.store.database, name, **read_query(_PAGE))


@routes.add("GET", "/sessions", _READ, **listing(_SESSIONS, ResultSchema))
def list_sessions(caller: Caller) -> ResponseReturnValue:
    """List sessions and their results, oldest first."""
    return results.list_sessions(caller.store, **read_query(_SESSIONS))


@routes.add("GET", "/sessions/<session_id>/answers", _ADMIN, **listing(_PAGE, StoredAnswerSchema))
def list_answers(caller: Caller, session_id: str) -> ResponseReturnValue:
    """List a session's answers, each with the estimate after it."""
    return results.list_answers(caller.store, session_id, **read_query(_PAGE))


# The person is named in the body, since proxies keep paths in their logs.
@routes.add(
    "POST",
    "/examinees/export",
    _ADMIN,
    body=ExamineeSchema(),
    replies={200: reply("Their rows, by table.", PersonalDataSchema)},
)
def export_examinee(caller: Caller, body: dict[str, str]) -> ResponseReturnValue:
    """Export all that is stored about one examinee."""
    sweep(caller.store)
    return examinees.export_examinee(caller.store.database, body["examinee"], caller.key_id)


@routes.add(
    "POST",
    "/examinees/erase",
    _ADMIN,
    body=ExamineeSchema(),
    replies={200: reply("What was erased.", ErasureSchema)},
)
def erase_examinee(caller: Caller, body: dict[str, str]) -> ResponseReturnValue:
    """Erase all that is stored about one examinee. This cannot be undone."""
    settings = current_services().settings
    copies = settings.folder.unused_copies(uses_sqlite=not settings.database_url)
    return examinees.erase_examinee(caller.store.database, body["examinee"], caller.key_id, copies)
