"""The page for an error that no view shows, which keeps whatever a form sent.

What was typed is kept in the page alone, so this needs neither a login nor the database. The page
sends the form again with the token that it came with, so no forged form gains a good one here.
"""

from flask import Response, g, request, url_for

from server.errors import Code, Refusal
from server.pages.console import cookies, login
from server.pages.console.cookies import TOKEN_FIELD, VISITOR
from server.pages.console.frame import done, refused, render
from server.pages.console.guard import KEY_FIELD, VISITOR_TOKEN_FIELD, StaleForm, read_form

_NOT_KEPT = (TOKEN_FIELD, KEY_FIELD, VISITOR_TOKEN_FIELD)


def error_page(error: Exception) -> Response:
    if request.endpoint == "console.login.leave" and getattr(error, "code", 0) is Code.unauthorized:
        return done(url_for("console.login.form"), "You have signed out.")
    return refused(error, lambda: _page(g.failure))


def _page(refusal: Refusal) -> Response:
    read_form()
    # The login's own form holds a key, which no page may show.
    is_kept = TOKEN_FIELD in request.form and request.blueprint != "console.login"
    if not is_kept or cookies.is_from_another_site():
        return login.form() if refusal.code is Code.unauthorized else render("refused")
    fields = {name: texts for name, texts in request.form.lists() if name not in _NOT_KEPT}
    typed = {
        name: text
        for name, texts in fields.items()
        if not name.startswith("_") and (text := "\n".join(texts).strip())
    }
    must_sign_in = refusal.code.status < 500 and (
        not g.get("signed_in") or (KEY_FIELD in request.form and refusal.code is Code.unauthorized)
    )
    is_stale = isinstance(refusal, StaleForm)
    can_resend = must_sign_in or is_stale or refusal.code.status in (429, 500, 503)
    if not (typed or can_resend):
        return render("refused")
    response = render(
        "unsaved",
        fields=fields,
        typed=typed,
        files={name: file.filename for name, file in request.files.items() if file},
        token=g.form_token if is_stale else request.form[TOKEN_FIELD],
        visitor_token=cookies.visitor_token(visitor := cookies.visitor()),
        must_sign_in=must_sign_in,
        can_resend=can_resend,
    )
    cookies.set_cookie(response, VISITOR, visitor)
    return response
