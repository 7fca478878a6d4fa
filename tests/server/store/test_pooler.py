"""PostgreSQL behind PgBouncer in transaction mode, where a connection keeps nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest
from sqlalchemy import text

from cat.errors import InputError
from server.store import postgres as dialect
from server.store.database import Database
from tests.server.services import PgBouncer, required
from tests.server.support import every, refusal, serving_in_process

SETTINGS = text(
    "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout'),"
    " current_setting('statement_timeout'), current_setting('transaction_isolation')"
)
BACKENDS = 3


@pytest.fixture(scope="module")
def pooler(postgres):
    with required(PgBouncer(postgres, backends=BACKENDS)) as pooler:
        yield pooler


@pytest.fixture(scope="module")
def url(postgres, pooler):
    """A database with unsafe defaults, to which the pooler has opened all its backends."""
    direct = postgres.create_database()
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
        postgres.execute(f"ALTER DATABASE {direct.rpartition('/')[2]} SET {setting}")
    with all_backends_busy(pooler.url_of(direct)):
        return pooler.url_of(direct)


@pytest.fixture(scope="module")
def api(url, tmp_path_factory):
    with serving_in_process(tmp_path_factory.mktemp("pooled"), RASCHCAT_DATABASE_URL=url) as api:
        yield api


def all_backends_busy(url):
    stack = ExitStack()
    for _ in range(BACKENDS):
        stack.enter_context(psycopg.connect(url)).execute("SELECT 1")
    return stack


def test_a_sitting_runs_without_one_failure(api):
    def sit(number):
        session = api.start(f"pupil {number}")
        return [api.answer(session, k, session["token"], response="B").status_code for k in (1, 2)]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(sit, range(20))) == [[200, 200]] * 20
    assert api("POST", "examinees/erase", {"examinee": "pupil 0"}).json["erased"]["answers"] == 2
    assert len(every(api, "sessions")) == 19


def test_every_transaction_has_the_settings_and_leaves_none_on_its_backend(api, url):
    for _ in range(BACKENDS):
        expected = ("on", "15s", "1min", "read committed")
        assert api.database.write(lambda db: db.execute(SETTINGS).one()) == expected
        assert api.database.row(SETTINGS) == expected
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
        left = {other.execute(SETTINGS.text).fetchone() for _ in range(BACKENDS)}
        assert left == {("off", "0", "0", "serializable")}
        assert other.execute("SELECT FROM pg_locks WHERE locktype = 'advisory'").rowcount == 0


def test_a_pooler_with_no_backend_gives_503_in_time_and_the_retry_succeeds(api, url, monkeypatch):
    with monkeypatch.context() as patch, all_backends_busy(url):
        patch.setattr(dialect, "SECONDS_FOR_A_CONNECTION", 0.1)
        assert [refusal(api("GET", "/readyz")) for _ in range(5)] == [(503, "unavailable")] * 5
    assert api("GET", "/readyz").status_code == 200


def test_a_restart_of_the_pooler_fails_no_request(api, pooler):
    assert api("PUT", "tests/one", {"bank": "quiz", "design": {"length": 2}}).status_code == 201
    pooler.stop()
    pooler.start()
    assert api("PUT", "tests/two", {"bank": "quiz", "design": {"length": 2}}).status_code == 201


def test_statement_mode_is_refused_in_the_poolers_words(postgres):
    with (
        required(PgBouncer(postgres, "statement")) as pooler,
        closing(Database(dialect.parse_url(pooler.url_of(postgres.url)))) as database,
        pytest.raises(InputError, match="statement pooling mode"),
    ):
        database.migrate()


def test_a_direct_connection_still_prepares_statements(postgres):
    query = text("SELECT count(*) FROM pg_prepared_statements")
    with closing(Database(dialect.parse_url(postgres.url))) as database:
        assert [database.row(query) for _ in range(10)][-1][0] == 1
