"""The route that a load balancer polls."""

from typing import Any

from flask import current_app
from flask.typing import ResponseReturnValue
from flask_smorest import Blueprint
from sqlalchemy import select

from server.api.routing import error_replies, reply
from server.api.schemas import HealthSchema
from server.errors import Code
from server.store.tables import api_keys

blueprint: Any = Blueprint("health", __name__, description="Open to anyone")


def get_health() -> ResponseReturnValue:
    """Check that the server can read its database."""
    store, _ = current_app.extensions["raschcat"]
    store.database.row(select(api_keys.c.id).limit(1))
    return {"status": "ok"}


_REPLIES = {200: reply("It can.", HealthSchema), **error_replies([Code.unavailable])}
blueprint.route("/healthz")(blueprint.doc(operationId="get_health", responses=_REPLIES)(get_health))
