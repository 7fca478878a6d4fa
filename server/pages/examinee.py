"""The page at a session's `url`, and the one where anyone starts a practice test.

What the page says is worded here. Its script shows it, and sends answers through the API. The
routes that only this page calls are no part of the API.
"""

from hashlib import sha256
from typing import Any

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from marshmallow import Schema, fields

from server.api.access import Access, Caller, authorise
from server.api.bodies import read_json
from server.api.throttle import limit_practice_starts
from server.errors import Code, Refusal
from server.operations.access.keys import Role
from server.operations.answering.records import Record, State
from server.operations.answering.views import session_view
from server.operations.delivery.admission import (
    OPEN,
    practice_version,
    start_invitation,
    start_practice,
)
from server.operations.delivery.clocks import expiry, item_seconds
from server.operations.delivery.timekeeping import open_on_page, report_drawn, settled, shown
from server.operations.publishing.tests import find_test
from server.pages.briefing import Briefing
from server.pages.outcome import score_of
from server.pages.policy import add_policy

blueprint = Blueprint("examinee", __name__, template_folder="templates")
blueprint.after_request(add_policy)

_ACCESS = Access(Role.DELIVERY, token=True)


class StartSchema(Schema):
    """The digest of the instructions that were read, and the question that the button offered."""

    instructions_digest = fields.String(required=True)
    position = fields.Integer(load_default=1)


@blueprint.get("/take/<session_id>")
def take(session_id: str) -> ResponseReturnValue:
    """The same page for any id: the token stays in the fragment, so the caller is unknown."""
    return render_template("take/session.html", session_id=session_id)


@blueprint.get("/take/<session_id>/screen")
def screen(session_id: str) -> ResponseReturnValue:
    """All that the page shows. Reading it starts no clock."""
    caller = authorise(_ACCESS, session_id)
    return _screen(caller, settled(caller.store, caller.open(session_id), caller.store.clock()))


@blueprint.post("/take/<session_id>/start")
def start(session_id: str) -> ResponseReturnValue:
    """Hand out the first question, or the one after a timeout. A late repeat starts no other."""
    caller = authorise(_ACCESS, session_id)
    store, record, asked = caller.store, caller.open(session_id), read_json(StartSchema())
    if record.state == State.INVITED:
        version_id = find_test(store, record.test).id
        briefing = Briefing(store.edition(version_id), store.clock(), record.extra_time_percent)
        _check_instructions(briefing, asked["instructions_digest"])
        record = start_invitation(store, record, version_id, on_page=True)
    return _screen(caller, shown(store, record, asked["position"]))


@blueprint.put("/take/<session_id>/drawn/<position:position>")
def drawn(session_id: str, position: int) -> ResponseReturnValue:
    """The page reports that a question can be read, which starts its clock."""
    caller = authorise(_ACCESS, session_id)
    return _screen(caller, report_drawn(caller.store, caller.open(session_id), position))


@blueprint.get("/practice/<name>")
def practice(name: str) -> ResponseReturnValue:
    store = authorise(None, None).store
    try:
        briefing = Briefing(store.edition(practice_version(store, name)), store.clock())
    except Refusal:
        return not_found()
    digest = _digest(_instructions(briefing))
    return render_template(
        "take/practice.html", briefing=briefing, stage=briefing.door, instructions_digest=digest
    )


@blueprint.post("/practice/<name>")
def start_practising(name: str) -> ResponseReturnValue:
    store = authorise(None, None).store
    version_id = practice_version(store, name)
    briefing = Briefing(store.edition(version_id), store.clock())
    _check_instructions(briefing, read_json(StartSchema())["instructions_digest"])
    record, token, _ = start_practice(store, version_id, limit_practice_starts, on_page=True)
    return {"id": record.id, "token": token}, 201


@blueprint.get("/take")
@blueprint.get("/practice")
def not_found() -> ResponseReturnValue:
    return render_template("take/not_found.html"), 404


def _screen(caller: Caller, record: Record) -> dict[str, Any]:
    store, invited = caller.store, record.state == State.INVITED
    edition = store.edition(find_test(store, record.test).id if invited else record.test_version_id)
    design, briefing = edition.design, Briefing(edition, store.clock(), record.extra_time_percent)
    is_new_here = record.state == State.ACTIVE and not record.on_page
    if is_new_here and briefing.has_questions and not caller.trusted:
        record = open_on_page(store, record)
    session, stage = session_view(store, record, trusted=False), _stage(record, briefing)
    values: dict[str, Any] = {"briefing": briefing, "session": session, "stage": stage}
    if stage == "ended":
        score = score_of(edition, record, session)
        html = render_template("take/ending.html", score=score, **values)
    else:
        html = render_template("take/waiting.html", **values)
    instructions = _instructions(briefing)
    return {
        "stage": stage,
        "session": session,
        "html": html,
        "instructions_html": instructions,
        "instructions_digest": _digest(instructions),
        "title": briefing.title,
        "language": design.language,
        "examinee": None if design.practice else record.examinee,
        "fewest": briefing.fewest,
        "most": briefing.most,
        "item_seconds": item_seconds(design, record),
        "changes_at": briefing.changes_at if invited else None,
        # Only the clock for the closing time could promise more than the session has.
        "expires_at": expiry(design, record) if design.closes_at else None,
        "now": store.clock(),
    }


def _stage(record: Record, briefing: Briefing) -> str:
    if record.state not in OPEN:
        return "ended"
    if not briefing.has_questions:
        return "elsewhere"
    if record.state == State.INVITED:
        return briefing.door
    return "paused" if record.is_paused else "running"


def _instructions(briefing: Briefing) -> str:
    return render_template("take/instructions.html", briefing=briefing)


def _digest(html: str) -> str:
    return sha256(html.encode()).hexdigest()


def _check_instructions(briefing: Briefing, read: str) -> None:
    """Nobody starts under limits that they have not been shown."""
    if read != _digest(_instructions(briefing)):
        raise Refusal(Code.version_mismatch, "The instructions have changed. Read them again.")
