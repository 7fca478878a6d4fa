"""The Flask application, which `server.front` puts on the network."""

from collections.abc import Iterable
from importlib.metadata import version
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, redirect, url_for
from flask.json.provider import DefaultJSONProvider
from flask_smorest import Api

from itembank.interfaces import Interface, using_interface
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
from server.api.failures import handle_failures
from server.api.routing import ItemConverter, PositionConverter
from server.api.schemas import ErrorSchema
from server.operations.store import Store
from server.pages import assets, examinee
from server.pages.console import cookies, site
from server.running.services import Services
from server.settings import Settings
from server.store.database import Database


class _App(Flask):
    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        in_console = environ["PATH_INFO"].startswith(cookies.PREFIX)
        with using_interface(Interface.CONSOLE if in_console else Interface.API):
            return super().wsgi_app(environ, start_response)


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
    app = _App("server", static_folder=None)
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
    assets.serve_assets(app)
    app.register_blueprint(examinee.blueprint)
    app.register_blueprint(site.blueprint)
    app.add_url_rule("/", "root", lambda: redirect(url_for("console.home.home")))

    handle_failures(app)
    return app


def connect(
    app: Flask, database: Database, settings: Settings, services: Services | None = None
) -> Flask:
    """Give a routed application all of its state."""
    app.extensions["raschcat"] = Store(database, settings.root, settings.cache_mib), settings
    app.extensions["services"] = services or Services(settings)
    return app
