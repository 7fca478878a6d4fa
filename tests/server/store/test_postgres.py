"""What only PostgreSQL can get wrong: its URL, its connections, and writers side by side."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner
from sqlalchemy import event, select, text

from cat.errors import InputError
from raschcat.cli import main
from server.running.folder import DataFolder
from server.settings import Settings
from server.store import postgres as dialect
from server.store.database import Database
from server.store.tables import exposure_counts
from tests.server.services import free_port
from tests.server.support import another_worker, refusal

on_postgresql = pytest.mark.parametrize("storage", ["postgresql"], indirect=True)
OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'raschcat'"


def connect(storage):
    return psycopg.connect(storage[dialect.VARIABLE], autocommit=True)


def wait_for_waiters(connection, count, request):
    """Wait until so many wait for a lock, or the request has got through without one."""
    waiting = "SELECT FROM pg_locks WHERE NOT granted"
    while connection.execute(waiting).rowcount < count and not request.done():
        time.sleep(0.01)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg"])
def test_each_usual_spelling_of_the_url_connects(postgres, scheme):
    url = dialect.parse_url(postgres.url.replace("postgresql", scheme, 1) + "?sslmode=disable")
    with closing(Database(url)) as database:
        assert database.row(text("SELECT current_user")) == ("raschcat",)


@pytest.mark.parametrize("first", ["127.0.0.1:{closed}", "[::1]:{closed}"])
def test_of_several_hosts_the_one_that_takes_writes_is_used(postgres, first):
    hosts = f"@{first.format(closed=free_port())},127.0.0.1:"
    url = dialect.parse_url(postgres.url.replace("@127.0.0.1:", hosts))
    assert url.query["target_session_attrs"] == "read-write"
    with closing(Database(url)) as database:
        assert database.row(text("SELECT inet_server_port()")) == (postgres.port,)


def test_a_comma_in_the_password_or_the_query_makes_no_list_of_hosts():
    url = dialect.parse_url("postgresql://me:a,b@127.0.0.1/db?options=c,d")
    assert (url.password, url.host, url.query["options"]) == ("a,b", "127.0.0.1", "c,d")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://raschcat:hunter2@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://raschcat@127.0.0.1:{port}/postgres?password=hunter2", "authentication"),
        ("postgresql://raschcat:hunter2@127.0.0.1:{closed}/postgres", "cannot be opened"),
        ("postgresql://raschcat:hunter2@127.0.0.1:{port}/postgres?nonsense=1", "nonsense"),
        ("postgresql://raschcat:a@hunter2@127.0.0.1:{port}/postgres", "%40"),
        ("postgresql://raschcat:hunter2@127.0.0.1:{port},127.0.0.1:x/db", "not a PostgreSQL URL"),
        ("postgresql://raschcat:hunter2,a", "not a PostgreSQL URL"),
        ("postgresql://raschcat:hunter2", "not a PostgreSQL URL"),
        ("mysql://raschcat:hunter2@127.0.0.1:{closed}/exams", "not a PostgreSQL URL"),
        ("host=127.0.0.1 password=hunter2", "not a PostgreSQL URL"),
    ],
)
@pytest.mark.parametrize("command", [["keys", "list"], ["serve", "--port", "0"]], ids=" ".join)
def test_a_bad_url_is_explained_without_its_password(postgres, tmp_path, command, url, cause):
    environment = {dialect.VARIABLE: url.format(port=postgres.port, closed=free_port())}
    result = CliRunner().invoke(main, [*command, "--data", str(tmp_path)], env=environment)
    assert result.exit_code == 2
    assert cause in result.output
    assert "hunter2" not in result.output


def test_settings_do_not_show_the_password(tmp_path):
    environment = {dialect.VARIABLE: "postgres://a@127.0.0.1/b?password=hunter2"}
    assert "hunter2" not in repr(Settings.from_environment(DataFolder(tmp_path), environment))


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    url = dialect.parse_url(postgres.create_database(options="ENCODING LATIN1"))
    with closing(Database(url)) as database, pytest.raises(InputError, match="UTF8"):
        database.migrate()


@pytest.mark.parametrize(("set_to", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_durable_whatever_the_default(postgres, set_to, used):
    url = dialect.parse_url(f"{postgres.url}?options=-c%20synchronous_commit%3D{set_to}")
    with closing(Database(url)) as database:
        assert database.write(lambda db: db.scalar(text("SHOW synchronous_commit"))) == used


@on_postgresql
def test_while_it_is_away_callers_get_503_and_the_retry_succeeds(api, postgres, caplog):
    session = api.start()
    postgres.stop()
    try:
        replies = [api.answer(session, 1, score=1), api("GET", "tests/quiz/results.csv")]
    finally:
        postgres.start()
    assert {(*refusal(one), one.headers["Retry-After"]) for one in replies} == {
        (503, "unavailable", "1")
    }
    assert api.answer(session, 1, score=1).json["answered"] == 1
    assert postgres.password not in caplog.text


@on_postgresql
def test_connections_that_died_while_idle_fail_no_request(api, storage):
    session = api.start()
    with connect(storage) as other:
        assert len(other.execute(f"SELECT pg_terminate_backend(pid, 5000) {OURS}").fetchall()) >= 2
    assert api.answer(session, 1, score=1).status_code == 200


def test_ctrl_c_in_a_statement_is_not_taken_for_an_outage(api):
    def interrupt(*_):
        raise KeyboardInterrupt

    event.listen(api.database._reading, "do_execute", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt):
        api.database.rows(text("SELECT 1"))


@on_postgresql
def test_a_connection_that_can_no_longer_write_is_replaced(api):
    session = api.start()
    api.database.write(lambda db: db.execute(text("SET default_transaction_read_only = on")))
    assert [api.answer(session, 1, score=1).status_code for _ in range(2)] == [503, 200]


@on_postgresql
def test_a_lock_that_is_held_too_long_gives_503_and_the_retry_succeeds(api, storage):
    session = api.start()
    assert api.database.write(lambda db: db.scalar(text("SHOW lock_timeout"))) == "15s"
    api.database.write(lambda db: db.execute(text("SET lock_timeout = 20")))
    with connect(storage) as other, other.transaction():
        other.execute("SELECT FROM sessions FOR UPDATE")
        assert refusal(api.answer(session, 1, score=1)) == (503, "unavailable")
    assert api.answer(session, 1, score=1).json["answered"] == 1


@on_postgresql
def test_many_threads_share_a_few_connections(api, storage):
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(api.database.rows, [text("SELECT pg_sleep(0.05)")] * 32))
    with connect(storage) as other:
        assert other.execute(f"SELECT count(*) {OURS}").fetchone() == (8,)


@on_postgresql
def test_a_deadlock_is_run_again_and_each_write_counts_once(api):
    api.database.write(lambda db: db.execute(text("CREATE TABLE t AS VALUES (0, 0), (1, 0)")))
    both_hold_one, runs = threading.Barrier(2), []

    def add_to_both(database, first):
        def change(connection):
            runs.append(first)
            connection.execute(text("SET LOCAL deadlock_timeout = 20"))
            for row in (first, 1 - first):
                connection.execute(
                    text(f"UPDATE t SET column2 = column2 + 1 WHERE column1 = {row}")
                )
                if row == first and runs.count(first) == 1:
                    both_hold_one.wait(30)

        database.write(change)

    with closing(Database(api.database.location)) as other, ThreadPoolExecutor(2) as pool:
        list(pool.map(add_to_both, (api.database, other), (0, 1)))
    assert len(runs) > 2
    assert api.database.rows(text("SELECT column2 FROM t")) == [(2,), (2,)]


@on_postgresql
def test_a_first_cap_counts_a_session_that_another_process_is_committing(api, storage, tmp_path):
    design = {"bank": "quiz", "design": {"length": 5, "max_exposure": 0.5}}
    with (
        another_worker(api, tmp_path) as worker,
        ThreadPoolExecutor(2) as pool,
        connect(storage) as other,
    ):
        with other.transaction():
            # The start gets as far as its insert, having found no ledger, and is held there.
            other.execute("LOCK TABLE sessions IN SHARE MODE")
            starting = pool.submit(worker.start)
            wait_for_waiters(other, 1, starting)
            publishing = pool.submit(api, "PUT", "tests/quiz", design)
            wait_for_waiters(other, 2, publishing)
        assert (starting.result()["test_version"], publishing.result().status_code) == (1, 201)
    counts = dict(api.database.rows(select(*exposure_counts.c["item", "issued"])))
    assert counts == {"": 1, starting.result()["item"]["id"]: 1}


@on_postgresql
def test_a_read_that_outlasts_its_database_leaves_no_connection_open(storage):
    database = Database(dialect.parse_url(storage[dialect.VARIABLE]))
    opened = []
    event.listen(database._reading, "connect", lambda connection, _: opened.append(connection))
    with ThreadPoolExecutor() as threads, connect(storage) as other:
        other.execute("SELECT pg_advisory_lock(1)")
        reading = threads.submit(database.rows, text("SELECT pg_advisory_xact_lock(1)"))
        wait_for_waiters(other, 1, reading)
        database.close()
    reading.result()
    assert [connection.closed for connection in opened] == [True]
