"""The page at a session's `url`."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

blueprint = Blueprint("examinee", __name__, template_folder="templates")

_POLICY = {"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'"}


@blueprint.get("/take/<session_id>")
def take(session_id: str) -> ResponseReturnValue:
    """The same page for any id: the token stays in the fragment, so the caller is unknown."""
    return render_template("take.html"), _POLICY
