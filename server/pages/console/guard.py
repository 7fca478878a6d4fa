"""Who is signed in, and which forms are believed.

A form is carried out if it has the CSRF token of the login in force. One whose login has ended is
carried out only by a further act of its sender: signing in, or sending it again.
"""

from typing import Any

from flask import Response, after_this_request, current_app, g, request
from sqlalchemy import Row
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import RequestEntityTooLarge

from server.api.access import Caller
from server.api.throttle import limit_guessing
from server.errors import Code, Refusal
from server.limits import LARGEST_JSON
from server.operations.access.keys import Role, key_of
from server.operations.access.logins import SECONDS_SIGNED_IN, key_signed_in, sign_in
from server.pages.console import cookies
from server.pages.console.cookies import LOGIN, TOKEN_FIELD

# A form that was sent without a login comes again with these, to sign in and finish at once.
KEY_FIELD, VISITOR_TOKEN_FIELD = "_key", "_visitor_token"

_FOREIGN = "This form is out of date or came from another site, so nothing was saved."
_SIGNED_OUT = "Your login has ended, so this was not saved."


class StaleForm(Refusal):
    """A form of ours, from an earlier login with the same key. It may be given a new token."""

    def __init__(self) -> None:
        message = "You have signed in again since this form was opened, so it was not saved."
        super().__init__(Code.forbidden, message)


def signed_in_caller() -> Caller | None:
    key = _resume_login(request.cookies.get(LOGIN, ""))
    return _caller(key) if key else None


def accept_form(upload: int) -> Caller | None:
    """The sender of a form that may be carried out. None if it has neither login nor token."""
    key = _resume_login(request.cookies.get(LOGIN, ""))
    if cookies.is_from_another_site():
        raise Refusal(Code.forbidden, _FOREIGN)
    if not read_form(upload if key else 0):
        if key is None:
            raise Refusal(Code.unauthorized, f"{_SIGNED_OUT} Sign in, and then send it again.")
        limit = f"{upload or LARGEST_JSON:,} bytes"
        raise Refusal(Code.too_large, f"What was sent is over the limit of {limit}.")
    if KEY_FIELD in request.form:
        key = begin_login(KEY_FIELD, VISITOR_TOKEN_FIELD)
        if not cookies.was_issued_for(key.digest):
            message = "You are signed in, but not with the key that opened this form."
            raise Refusal(Code.forbidden, f"{message} It was not saved.")
    elif key is None:
        if TOKEN_FIELD not in request.form:
            return None
        raise Refusal(Code.unauthorized, _SIGNED_OUT)
    elif not cookies.has_token(g.form_token):
        is_ours = cookies.was_issued_for(key.digest)
        raise StaleForm() if is_ours else Refusal(Code.forbidden, _FOREIGN)
    return _caller(key)


def read_form(upload: int = 0) -> bool:
    """Whether the form, with `upload` bytes of files, is within its limit. If not, it is empty."""
    request.max_content_length = request.max_form_memory_size = upload + LARGEST_JSON
    try:
        return request.form is not None
    except RequestEntityTooLarge:
        request.form = request.files = ImmutableMultiDict[str, Any]()
        return False


def begin_login(key_field: str, token_field: str) -> Row[Any]:
    """Sign in with the admin key in a form, and give the reply the login's cookie."""
    store, _ = current_app.extensions["raschcat"]
    token = cookies.visitor_token(cookies.visitor())
    if (
        cookies.is_from_another_site()
        or not read_form()
        or not cookies.has_token(token, token_field)
    ):
        raise Refusal(Code.forbidden, "This page was out of date. Sign in again.")
    typed = request.form.get(key_field, "").strip()
    if (key := key_of(store.database, typed)) is None:
        limit_guessing(typed)
        raise Refusal(Code.unauthorized, "This key is not known, or has been revoked.")
    if key.role != Role.ADMIN:
        raise Refusal(Code.forbidden, f"This is a {key.role} key. Use an admin key.")
    secret = sign_in(store.database, key.id)

    @after_this_request
    def remember(response: Response) -> Response:
        cookies.set_cookie(response, LOGIN, secret, SECONDS_SIGNED_IN)
        return response

    if (signed_in := _resume_login(secret)) is None:
        raise Refusal(Code.unauthorized, "This key has just been revoked.")
    return signed_in


def _resume_login(secret: str) -> Row[Any] | None:
    """The key behind a login in force, to which this request's forms are then tied."""
    store, _ = current_app.extensions["raschcat"]
    if key := key_signed_in(store.database, secret):
        g.form_token, g.signed_in = cookies.login_token(secret, key.digest), True
    return key


def _caller(key: Row[Any]) -> Caller:
    store, settings = current_app.extensions["raschcat"]
    return Caller(store, settings, None, key.id)
