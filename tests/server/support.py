"""A small bank with questions, and ways to call a server."""

import csv
import io
import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from server.app import connect, routed_app
from server.client.api import Client
from server.front.front import Front
from server.operations.access.keys import Role, create_key
from server.running.folder import DataFolder
from server.settings import Settings
from server.store.database import Database
from server.store.tables import metadata
from tests.server.rsgi import through

# The right option is always B.
QUIZ = "id,difficulty,prompt,option_a,option_b,key\n" + "".join(
    f"secret-{k},{(k - 10) / 4},Which is **{k}**?,{k + 1},{k},B\n" for k in range(21)
)
DESIGN = {"length": 5}


def bank_text(testlets=False, pretest=False, sloped=False):
    """A bank file of 60 items in three areas. Sloped ones are 2PL, 3PL and GPCM in turn."""
    lines = [
        "id,difficulty,step1,step2,model,discrimination,guessing,content,testlet,seconds,status"
    ]
    for k in range(60):
        b, slope = (k * 37 % 60 - 30) / 12, 0.8 + k % 7 / 5
        kinds = [f"{b},,,2pl,{slope},", f"{b},,,3pl,{slope},0.2", f",{b - 1},{b + 1},gpcm,{slope},"]
        measures = kinds[k % 3] if sloped else f"{b},,,,,"
        testlet = f"t{k // 6}" if testlets and k % 6 < 2 else ""
        status = "pretest" if pretest and k % 10 == 0 else "active"
        lines.append(f"q{k},{measures},{'abc'[k // 2 % 3]},{testlet},{30 + k * 7 % 60},{status}")
    return "\n".join(lines)


class Api:
    """Calls the application and its front through Flask's test client."""

    def __init__(self, app, database, key):
        self.app, self.database, self.key = app, database, key

    def __call__(self, method, path, json=None, *, key=None, headers=None, **more):
        secret = self.key if key is None else key
        headers = ({"Authorization": f"Bearer {secret}"} if secret else {}) | (headers or {})
        path = path if path.startswith("/") else f"/api/v1/{path}"
        client = self.app.test_client()
        return client.open(path, method=method, json=json, headers=headers, buffered=True, **more)

    def upload(self, name, text, **more):
        return self("PUT", f"banks/{name}", data=text, content_type="text/csv", **more)

    def start(self, examinee="ada", test="quiz", **more):
        return self("POST", f"tests/{test}/sessions", {"examinee": examinee, **more}).json

    def answer(self, session, position, key=None, **body):
        return self("PUT", f"sessions/{session['id']}/answers/{position}", body, key=key)

    def stored(self):
        """Everything in the database."""
        return [
            f"{table.name} {row!r}"
            for table in metadata.sorted_tables
            for row in self.database.rows(table.select().order_by(*table.primary_key))
        ]


_idle_apps = []


@contextmanager
def _application(database, settings):
    """Routes take far longer to build than most tests take to run, so only the state is new."""
    app = _idle_apps.pop() if _idle_apps else routed_app()
    with closing(Front(connect(app, database, settings))) as front:
        app.wsgi_app = through(front)
        yield app
    del app.wsgi_app, app.extensions["raschcat"], app.extensions["services"]
    _idle_apps.append(app)


@cache
def _empty_database():
    """The bytes of an SQLite file with empty tables, which is quicker to copy than to migrate."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(file := Path(folder, "empty"))) as database:
            database.migrate()
        return file.read_bytes()


@contextmanager
def serving_in_process(path, publish=True, key=None, **environment):
    settings = Settings.from_environment(DataFolder.at(path), environment)
    if isinstance(file := settings.database, Path) and not file.exists():
        file.write_bytes(_empty_database())
    with closing(Database(settings.database)) as database, _application(database, settings) as app:
        database.migrate()
        api = Api(app, database, key or create_key(database, Role.ADMIN)[1])
        if publish:
            assert api.upload("quiz", QUIZ).status_code == 201
            assert api("PUT", "tests/quiz", {"bank": "quiz", "design": DESIGN}).status_code == 201
        yield api


@contextmanager
def another_worker(api, path):
    """A second application on the same database, which shares no more than a process would."""
    with (
        closing(Database(api.database.location)) as database,
        _application(database, Settings(DataFolder.at(path))) as app,
    ):
        yield Api(app, database, api.key)


def published(server, name, bank=QUIZ, design=DESIGN):
    """Publish a test on a real server, and return its admin's client."""
    client = Client(server.url, server.key)
    client.call("PUT", f"/banks/{name}", bank.encode())
    client.call("PUT", f"/tests/{name}", {"bank": name, "design": design})
    return client


def answer(client, session, **body):
    return client.call("PUT", f"/sessions/{session['id']}/answers/{session['position']}", body)


def exported(client, test, file):
    return rows(client.request("GET", f"/api/v1/tests/{test}/{file}.csv").body)


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def refusal(reply):
    return reply.status_code, reply.json["code"]


def every(api, path):
    """All the items of a list, page after page."""
    items, cursor = [], ""
    while True:
        page = api("GET", f"{path}{'&' if '?' in path else '?'}{cursor}").json
        items += page["items"]
        if page["next"] is None:
            return items
        cursor = urlencode({"cursor": page["next"]})
