"""What every page of the console shares: the login, the check of forms, and how it says no.

pages = Pages("banks")

@pages.get("/banks/<name>")
def bank(caller, name): return render("bank", ...)

@pages.post("/banks/<name>", again=bank)
def change(caller, name): ...; return done(url_for(".bank", name=name), "Saved.")
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from flask import Blueprint, Response, g, make_response, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import Schema
from sqlalchemy.exc import DataError
from werkzeug.utils import redirect

from cat.errors import InputError, Problem
from server.api.bodies import load
from server.api.failures import refusal_for
from server.api.queries import PageQuery
from server.api.routing import View
from server.errors import Code, Refusal, TooFast
from server.names import plain_filename
from server.operations.paging import Paging
from server.pages.console.cookies import set_cookie
from server.pages.console.guard import accept_form, signed_in_caller

ROWS_PER_PAGE = 50
NOTICE, WARNING = "raschcat_notice", "raschcat_warning"


class Pages:
    """A group of pages behind the login. Their endpoints are `console.GROUP.VIEW`."""

    def __init__(self, name: str) -> None:
        self.blueprint = Blueprint(name, __name__)

    def get(self, path: str) -> Callable[[View], View]:
        """The view is called with the caller and the path's values."""

        def show(view: View, values: dict[str, Any]) -> ResponseReturnValue:
            if caller := signed_in_caller():
                return view(caller, **values)
            return redirect(url_for("console.login.form", next=request.full_path.rstrip("?")), 303)

        return self._route("GET", path, show)

    def post(self, path: str, again: View | None = None, upload: int = 0) -> Callable[[View], View]:
        """A form's action, which may take `upload` bytes of files.

        If it is refused, `again` is called in the same way, to show the form as it was typed.
        Where that cannot be done, `unsaved.py` shows what was typed.
        """

        def act(view: View, values: dict[str, Any]) -> ResponseReturnValue:
            if (caller := accept_form(upload)) is None:
                return redirect(url_for("console.login.form"), 303)
            try:
                return view(caller, **values)
            except (InputError, Refusal, DataError) as error:
                if again is None:
                    raise
                return refused(error, lambda: again(caller, **values))

        return self._route("POST", path, act)

    def _route(self, method: str, path: str, act: View) -> Callable[[View], View]:
        def register(view: View) -> View:
            @wraps(view)
            def guarded(**values: Any) -> ResponseReturnValue:
                return act(view, values)

            self.blueprint.route(path, methods=[method])(guarded)
            return view

        return register


def refused(error: Exception, show: Callable[[], ResponseReturnValue]) -> Response:
    """The page that `show` makes, with the error's status. The layout lists its problems."""
    if isinstance(error, InputError):
        count = "a problem" if len(error.problems) == 1 else f"{len(error.problems):,} problems"
        message = f"{error.source or 'What was sent'} has {count}."
        error = Refusal(Code.invalid_input, message, error.problems)
    g.failure = refusal = refusal_for(error)
    response = make_response(show(), refusal.code.status)
    if isinstance(refusal, TooFast):
        response.headers["Retry-After"] = str(refusal.seconds)
    return response


def render(template: str, **values: Any) -> Response:
    """A page from templates/console. It shows, just once, what `done` left."""
    g.notice, g.warning = request.cookies.get(NOTICE), request.cookies.get(WARNING)
    response = make_response(render_template(f"console/{template}.html", **values))
    for name in request.cookies.keys() & {NOTICE, WARNING}:
        set_cookie(response, name, "", 0)
    return response


def done(url: str, notice: str = "", warning: str = "") -> Response:
    """Go on to a page, so that reloading it repeats nothing."""
    response = make_response(redirect(url, 303))
    for name, text in (NOTICE, notice), (WARNING, warning):
        if text:
            set_cookie(response, name, text, 60)
    return response


def filled(schema: Schema) -> Any:
    """The fields that a schema knows and that are not blank, from the form or else the query."""
    given = request.form if request.method == "POST" else request.args
    names = [field.data_key or name for name, field in schema.fields.items()]
    return load(schema, {name: text for name in names if (text := given.get(name, "").strip())})


def listed(query: Schema) -> Any:
    """A list's query by the API's own schema, with a page of our size as its `paging`."""
    names = {field.data_key or name for name, field in query.fields.items()}
    given = {name: text.strip() for name, text in request.args.items() if name in names}
    wanted = load(query, {name: text for name, text in given.items() if text})
    return wanted | {"paging": Paging(ROWS_PER_PAGE, wanted["paging"].cursor)}


def sliced(rows: Sequence[Any]) -> dict[str, Any]:
    """The wanted page of a list that is in memory."""
    first = listed(PageQuery())["paging"].cursor or 0
    end = first + ROWS_PER_PAGE
    return {"items": rows[first:end], "next": end if end < len(rows) else None}


def uploaded(field: str) -> tuple[bytes, str]:
    """The content and the name of the file that was chosen."""
    file = request.files.get(field)
    if not file or not (data := file.read()):
        message = "No file was chosen, or it is empty."
        raise InputError(Problem(message, "Choose one.", field, code="empty_input"))
    return data, plain_filename(file.filename or "")
