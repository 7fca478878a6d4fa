"""The Flask application."""

from collections.abc import Iterable
from importlib.metadata import version
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, redirect, url_for
from flask.json.provider import DefaultJSONProvider
from flask_smorest import Api

from server.api import (
    delivery,
    exports,
    health,
    invitations,
    jobs,
    monitoring,
    proctoring,
    publishing,
)
from server.api.administration import banks, keys, results
from server.api.description import describe
from server.api.express import Express
from server.api.failures import handle_failures
from server.api.headers import add_headers
from server.api.routing import ItemConverter, PositionConverter
from server.api.schemas import ErrorSchema
from server.monitoring.watch import Watch
from server.operations.store import Store
from server.pages import examinee
from server.pages.console import site
from server.running.services import Services
from server.settings import Settings
from server.store.database import Database


class _Api(Api):  # type: ignore[misc]
    ERROR_SCHEMA = ErrorSchema
    DEFAULT_ERROR_RESPONSE_NAME = None


class _InOrder(DefaultJSONProvider):
    sort_keys = False


def create_app(database: Database, settings: Settings, services: Services | None = None) -> Flask:
    """The API and the pages, on a database that has been migrated."""
    return connect(routed_app(), database, settings, services)


def routed_app() -> Flask:
    """The routes and their OpenAPI document, which are the same for every server."""
    app = Flask("server", static_folder="pages/static", static_url_path="/static")
    app.json = _InOrder(app)
    app.url_map.strict_slashes = False
    app.url_map.merge_slashes = False
    app.url_map.converters["position"] = PositionConverter
    app.url_map.converters["item"] = ItemConverter
    app.config.update(
        API_TITLE="raschcat",
        API_VERSION=version("raschcat"),
        OPENAPI_VERSION="3.1.0",
    )

    api = _Api(app)
    api.spec.components.security_scheme("bearer", {"type": "http", "scheme": "bearer"})
    for group in (publishing, banks, results, keys, delivery, invitations, proctoring, exports):
        api.register_blueprint(group.routes.blueprint)
    for routes in (jobs.routes, monitoring.routes, monitoring.scraping):
        api.register_blueprint(routes.blueprint)
    api.register_blueprint(health.blueprint)

    describe(app, api)
    app.register_blueprint(examinee.blueprint)
    app.register_blueprint(site.blueprint)
    app.add_url_rule("/", "root", lambda: redirect(url_for("console.home.home")))

    handle_failures(app)
    app.after_request(lambda reply: add_headers(app.extensions["raschcat"][1].cors_origins, reply))
    return app


def connect(
    app: Flask, database: Database, settings: Settings, services: Services | None = None
) -> Flask:
    """Give a routed application all of its state."""
    app.extensions["raschcat"] = Store(database, settings.root), settings
    app.extensions["services"] = services = services or Services(settings)
    watched = Watch(Express(app), services.metrics, settings)
    app.wsgi_app = _under(settings.root, watched)  # type: ignore[method-assign,assignment]
    return app


def _under(root: str, app: WSGIApplication) -> WSGIApplication:
    """Flask begins every link, redirect and cookie's path with SCRIPT_NAME."""

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["SCRIPT_NAME"] = root
        return app(environ, start_response)

    return mounted if root else app
