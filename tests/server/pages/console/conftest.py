"""The console as a larger school runs it: on PostgreSQL, with Redis and two workers."""

from contextlib import closing
from http.client import HTTPConnection

import pytest
import redis
from werkzeug.wrappers import Request, Response

from server.client.local import running_server
from server.store.tables import api_keys, heartbeat, metadata
from tests.server.pages.console.support import Console
from tests.server.support import DESIGN, QUIZ, serving_in_process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis_server):
    settings = {
        "RASCHCAT_DATABASE_URL": postgres.create_database(),
        "RASCHCAT_REDIS_URL": redis_server.url.removesuffix("/0") + "/1",
    }
    with running_server(tmp_path_factory.mktemp("cluster"), workers=2, settings=settings) as server:
        yield server, settings


@pytest.fixture
def api_of_cluster(cluster, tmp_path):
    """Like `api`, but each request goes to the real server, which is emptied first."""
    server, settings = cluster
    with serving_in_process(tmp_path, False, server.key, **settings) as api:
        api.database.write(_empty)
        with redis.Redis.from_url(settings["RASCHCAT_REDIS_URL"]) as shared:
            shared.delete("raschcat:live:quiz")
        api.app.wsgi_app = _forwarding_to(server.url.removeprefix("http://"))
        assert api.upload("quiz", QUIZ).status_code == 201
        assert api("PUT", "tests/quiz", {"bank": "quiz", "design": DESIGN}).status_code == 201
        yield api


def _empty(connection):
    """Sequences go on, so no id that a worker has cached comes again."""
    for table in reversed(metadata.sorted_tables):
        if table not in (api_keys, heartbeat):
            connection.execute(table.delete())


def _forwarding_to(address):
    """Each request has a connection of its own, so either worker may take it."""

    @Request.application
    def application(request):
        headers = dict(request.headers) | {"Host": address}
        with closing(HTTPConnection(address, timeout=120)) as connection:
            connection.request(
                request.method, request.environ["RAW_URI"], request.get_data(), headers
            )
            reply = connection.getresponse()
            return Response(reply.read(), reply.status, reply.getheaders())

    return application


@pytest.fixture
def console(api):
    return Console(api)
