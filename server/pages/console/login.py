"""Signing in with an admin key, and out again."""

import re

from flask import Response, g, request, url_for

from server.api.access import Caller
from server.errors import Refusal
from server.operations.access.logins import sign_out
from server.pages.console.cookies import (
    LOGIN,
    PREFIX,
    TOKEN_FIELD,
    VISITOR,
    set_cookie,
    visitor,
    visitor_token,
)
from server.pages.console.frame import Pages, done, refused, render
from server.pages.console.guard import begin_login

pages = Pages("login")

_OWN_PAGE = re.compile(rf"{PREFIX}/[^\x00-\x1f\x7f\\]*")


@pages.blueprint.get("/login")
def form() -> Response:
    g.form_token = visitor_token(secret := visitor())
    response = render("login")
    set_cookie(response, VISITOR, secret)
    return response


@pages.blueprint.post("/login")
def enter() -> Response:
    try:
        begin_login("key", TOKEN_FIELD)
    except Refusal as refusal:
        return refused(refusal, form)
    wanted = request.args.get("next", "")
    return done(request.script_root + (wanted if _OWN_PAGE.fullmatch(wanted) else f"{PREFIX}/"))


@pages.post("/logout")
def leave(caller: Caller) -> Response:
    sign_out(caller.store.database, request.cookies.get(LOGIN, ""))
    response = done(url_for(".form"), "You have signed out.")
    set_cookie(response, LOGIN, "", 0)
    return response
