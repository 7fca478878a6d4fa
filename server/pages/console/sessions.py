"""A test's sessions, and one session with its path, its answers and its key map."""

from typing import Any

from flask import Response, url_for
from marshmallow.validate import OneOf

from itembank.questions.base import response_text
from server.api.access import Caller
from server.api.images import svg_response
from server.api.queries import PageQuery, text
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.monitoring.live import STATES
from server.operations.administration.listings import find_test_versions
from server.operations.administration.results import attributes_of, list_sessions
from server.operations.delivery.interventions import end_session, void_session
from server.pages.console.downloads import EXTENSION, send_table
from server.pages.console.frame import Pages, done, listed, render
from server.pages.console.tests import newest_version

pages = Pages("sessions")


class SessionsQuery(PageQuery):
    search = text("A part of an examinee's id or attributes, or a session's id.")
    state = text("Only sessions in this state.", validate=OneOf(STATES))


@pages.get("/tests/<name>/sessions")
def sessions(caller: Caller, name: str) -> Response:
    page = list_sessions(caller.store, test=name, newest_first=True, **listed(SessionsQuery()))
    numbers = [one["test_version"] for one in page["items"]]
    versions = find_test_versions(caller.store.database, name, numbers)
    test = newest_version(caller, name)
    return render(
        "sessions",
        test=test,
        page=page,
        attributes=attributes_of(caller.store.database, [one["id"] for one in page["items"]]),
        states=STATES,
        banks={number: version["bank"] for number, version in versions.items()},
        scales={number: _scale(version["design"]) for number, version in versions.items()},
    )


def _scale(design: dict[str, Any]) -> str | None:
    """How a version turns an ability into a scaled score, if it does."""
    if "scale_unit" not in design:
        return None
    origin, unit = design["scale_origin"], design["scale_unit"]
    return f"{origin:.10g} + {unit:.10g} \N{MULTIPLICATION SIGN} ability"


@pages.get("/sessions/<session_id>")
def session(caller: Caller, session_id: str) -> Response:
    from server.operations.administration.history import session_history

    edition, summary, steps, pattern = session_history(caller.store, session_id)
    attributes = attributes_of(caller.store.database, [session_id]).get(session_id, {})
    shown = {"steps": steps, "pattern": pattern, "attributes": attributes}
    return render("session", one=summary, design=edition.design, **shown)


@pages.get(f"/sessions/<session_id>/answers.{EXTENSION}")
def answers(caller: Caller, session_id: str, extension: str) -> Response:
    from server.operations.administration.history import Step, session_history

    steps = session_history(caller.store, session_id).steps
    rows = (step._replace(response=response_text(step.response)) for step in steps)
    return send_table(f"{session_id}-answers", extension, Step._fields, rows)


@pages.get("/sessions/<session_id>/<any(path, keymap):picture>.svg")
def session_picture(caller: Caller, session_id: str, picture: str) -> Response:
    from server.operations.administration.history import session_history
    from server.pages.console import pictures

    history = session_history(caller.store, session_id)
    if history.pattern is None:
        raise Refusal(Code.not_found, "This session has no measure to draw.")
    shown = history.steps, history.pattern, history.summary.examinee
    return svg_response(offload(caller.store.database, pictures.session_picture, picture, *shown))


@pages.post("/sessions/<session_id>/end", again=session)
def end(caller: Caller, session_id: str) -> Response:
    end_session(caller.store, session_id, caller.key_id)
    return done(url_for(".session", session_id=session_id), "The session has ended.")


@pages.post("/sessions/<session_id>/void", again=session)
def void(caller: Caller, session_id: str) -> Response:
    void_session(caller.store, session_id, caller.key_id)
    return done(url_for(".session", session_id=session_id), "The session is void.")
