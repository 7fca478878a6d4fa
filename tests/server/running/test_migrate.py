"""`raschcat migrate`, from SQLite to PostgreSQL."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import insert, select

from server.jobs.records import add_job
from server.operations.access.keys import Role, create_key
from server.running import binding, maintenance
from server.store import transfer
from server.store.tables import answers, images, metadata, sessions
from tests.server.running.support import run
from tests.server.support import serving_in_process

URL = "RASCHCAT_DATABASE_URL"


@pytest.fixture
def url(postgres, template):
    return postgres.create_database(template)


@pytest.fixture
def before(tmp_path):
    """A stopped server's key, a session under way, and all its rows."""
    with serving_in_process(tmp_path) as api:
        api("PUT", "tests/quiz", {"bank": "quiz", "design": {"length": 5, "max_exposure": 0.6}})
        session = api.start("Łukasz \\N 😀")
        for position in (1, 2):
            api.answer(session, position, response="B")
        api.start("the last number")
        api("POST", "examinees/erase", {"examinee": "the last number"})
        add_job(api.database, None, "calibration", {"z": None, "a": 1e-320}, bytes(range(256)))
        picture = insert(images).values(digest="d", media_type="tab\there", data=b"")
        api.database.write(lambda db: db.execute(picture))
        return api.key, session, sorted(api.stored())


def migrate(url, folder, *more, status=0):
    return run("migrate", "--to", url, "--data", folder, *more, status=status)


def rows_in(url):
    with psycopg.connect(url) as connection:
        return sum(connection.execute(f"SELECT FROM {name}").rowcount for name in metadata.tables)


def test_everything_moves_and_a_session_goes_on_with_its_token(before, url, tmp_path):
    key, session, rows = before
    moved = migrate(url, tmp_path, "--json")
    assert moved["rows"].keys() == metadata.tables.keys()
    assert sum(moved["rows"].values()) == len(rows)
    assert "already belongs" in migrate(url, tmp_path)
    assert URL in run("keys", "revoke", 1, "--data", tmp_path, status=2)
    assert run("keys", "list", "--data", tmp_path, "--json", **{URL: url})["keys"]

    with serving_in_process(tmp_path, publish=False, key=key, **{URL: url}) as api:
        assert sorted(api.stored()) == rows
        for position in (3, 4, 5):
            reply = api.answer(session, position, key=session["token"], response="A")
        assert reply.json["state"] == "finished"
        api.start("next")
        assert api.database.rows(select(sessions.c.number).order_by("number")) == [(1,), (3,)]
        assert create_key(api.database, Role.READ)[0] == 2
        assert api("PUT", "tests/new", {"bank": "quiz", "design": {"length": 3}}).status_code == 201
        erased = api("POST", "examinees/erase", {"examinee": "next"}).json
        assert moved["replaced"].rpartition("/")[2] in erased["remaining"][-1]


def test_json_keeps_its_numbers_and_its_two_nulls(before, url, tmp_path):
    with closing(sqlite3.connect(tmp_path / "raschcat.sqlite3")) as source, source:
        source.execute("UPDATE answers SET response = '0.30000000000000004' WHERE position = 1")
        source.execute("UPDATE answers SET response = 'null' WHERE position = 2")
    migrate(url, tmp_path)
    with psycopg.connect(url) as connection:
        query = f"SELECT response::text, timed_out IS NULL FROM {answers.name}, sessions ORDER BY 1"
        assert connection.execute(query).fetchall() == [
            ("0.30000000000000004", True),
            ("null", True),
        ]


@pytest.mark.parametrize(
    ("module", "step", "call"),
    [(transfer, "checksum", 9), (binding, "bind", 2), (maintenance, "_remove_journals", 1)],
    ids=["copying", "after the commit", "before the file goes"],
)
def test_it_can_be_interrupted_and_repeated(before, url, tmp_path, monkeypatch, module, step, call):
    real, calls = getattr(module, step), iter(range(1, 99))

    def interrupted(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(module, step, interrupted)
        assert "run the command again" in migrate(url, tmp_path, status=1)
    assert rows_in(url) == (0 if step == "checksum" else len(before[2]))
    in_force = {URL: url} if step == "_remove_journals" else {}
    run("keys", "list", "--data", tmp_path, **in_force)
    run("keys", "list", "--data", tmp_path, status=2, **({} if in_force else {URL: url}))

    migrate(url, tmp_path)
    assert not (tmp_path / "raschcat.sqlite3").exists()
    with serving_in_process(tmp_path, publish=False, key=before[0], **{URL: url}) as api:
        assert sorted(api.stored()) == before[2]


def test_a_copy_that_differs_in_one_value_is_not_kept(before, url, tmp_path):
    with psycopg.connect(url) as connection:
        connection.execute("ALTER TABLE answers ALTER answered_at TYPE real")
    assert "answers differs" in migrate(url, tmp_path, status=2)
    assert rows_in(url) == 0
    run("keys", "list", "--data", tmp_path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("CREATE TABLE mine (x)", "left behind: mine"),
        ("UPDATE api_keys SET name = char(0)", "did not take the table api_keys"),
    ],
)
def test_what_cannot_move_is_named(before, url, tmp_path, change, words):
    with closing(sqlite3.connect(tmp_path / "raschcat.sqlite3")) as source, source:
        source.execute(change)
    assert words in migrate(url, tmp_path, status=2)
    assert rows_in(url) == 0


def test_it_refuses_a_folder_in_use_and_a_database_with_another_store(url, tmp_path, postgres):
    assert "no server's database" in migrate(url, tmp_path / "typo", status=2)
    with serving_in_process(tmp_path):
        assert "Stop it" in migrate(url, tmp_path, status=2)
    run("keys", "create", "--role", "admin", **{URL: url})
    said = migrate(url, tmp_path, status=2)
    assert ("another store" in said, postgres.password in said) == (True, False)
