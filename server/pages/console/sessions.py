"""A test's sessions, and one session with its path, its answers and its key map."""

from flask import Response, url_for
from marshmallow.validate import OneOf

from server.api.access import Caller
from server.api.images import svg_response
from server.api.queries import PageQuery, text
from server.errors import Code, Refusal
from server.jobs.offload import offload
from server.monitoring.live import STATES
from server.operations.administration.results import list_sessions
from server.operations.delivery.interventions import end_session, void_session
from server.pages.console.frame import Pages, done, listed, render
from server.pages.console.tests import newest_version

pages = Pages("sessions")


class SessionsQuery(PageQuery):
    search = text("A part of an examinee's id, or a session's id.")
    state = text("Only sessions in this state.", validate=OneOf(STATES))


@pages.get("/tests/<name>/sessions")
def sessions(caller: Caller, name: str) -> Response:
    page = list_sessions(caller.store, test=name, newest_first=True, **listed(SessionsQuery()))
    return render("sessions", test=newest_version(caller, name), page=page, states=STATES)


@pages.get("/sessions/<session_id>")
def session(caller: Caller, session_id: str) -> Response:
    from server.operations.administration.history import session_history

    edition, summary, steps, pattern = session_history(caller.store, session_id)
    return render("session", one=summary, design=edition.design, steps=steps, pattern=pattern)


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
