"""The routes that a supervisor and a load balancer poll."""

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
    """Check that the server is alive. A restart would not mend its database, so that is unasked."""
    return {"status": "ok"}


def get_readiness() -> ResponseReturnValue:
    """Check that the server can read its database. Examinees do not need Redis."""
    store, _ = current_app.extensions["raschcat"]
    store.database.row(select(api_keys.c.id).limit(1))
    return {"status": "ok"}


for path, view, codes in [
    ("/healthz", get_health, []),
    ("/readyz", get_readiness, [Code.unavailable]),
]:
    replies = {200: reply("All is well.", HealthSchema), **error_replies(codes)}
    blueprint.route(path)(blueprint.doc(operationId=view.__name__, responses=replies)(view))
