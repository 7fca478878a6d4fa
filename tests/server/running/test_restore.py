"""`raschcat restore`, and what must not come back to life with a backup."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from server.jobs.records import add_job
from server.operations.access.keys import Role, create_key, revoke_key
from server.operations.access.logins import key_signed_in, sign_in, sign_out
from server.running import maintenance
from server.running.binding import holding_store
from server.running.folder import DataFolder
from server.settings import Settings
from tests.server.running.support import files_holding, run
from tests.server.services import program
from tests.server.support import every, serving_in_process

URL = "RASCHCAT_DATABASE_URL"
ERASED, IN_A_JOB = "erased@example.org", "uploaded@example.org"


def eventful(api, back_up):
    """Make a backup, and then withdraw one thing of every kind."""
    made = SimpleNamespace(first_key=api.key, login=sign_in(api.database, 1))
    made.going, made.replaced, made.voided = map(api.start, ("going", "replaced", "voided"))
    api.answer(made.going, 1, response="B")
    api.answer(api.start(ERASED), 1, response="B")
    add_job(api.database, None, "calibration", {}, f"id,q1\n{IN_A_JOB},1\n".encode())
    made.job = add_job(api.database, None, "calibration", {}, b"id,q1\nsomeone,1\n")
    back_up()
    api.key = made.key = create_key(api.database, Role.ADMIN)[1]
    revoke_key(api.database, 1)
    sign_out(api.database, made.login)
    made.renewed = api.start("replaced")
    assert api("POST", f"sessions/{made.voided['id']}/void").status_code == 200
    api.start("too late")
    for name in (ERASED, IN_A_JOB):
        api("POST", "examinees/erase", {"examinee": name})
    return made


def assert_still_withdrawn(api, made, next_key):
    def status(session):
        return api.answer(session, 1, key=session["token"], response="B").status_code

    assert api("GET", "keys", key=made.first_key).status_code == 401
    assert key_signed_in(api.database, made.login) is None
    assert [*map(status, (made.replaced, made.renewed, made.voided))] == [401, 200, 409]
    assert api.answer(made.going, 2, key=made.going["token"], response="B").json["answered"] == 2
    assert [one["examinee"] for one in every(api, "sessions")] == ["going", "replaced", "voided"]
    assert "example.org" not in "".join(api.stored())
    assert [job["id"] for job in every(api, "jobs")] == [made.job]
    actions = [event["action"] for event in every(api, "audit")]
    assert (actions[0], "key.revoke" in actions) == ("store.restore", True)
    assert create_key(api.database, Role.READ)[0] == next_key


@pytest.fixture
def old(tmp_path):
    (folder := tmp_path / "old").mkdir()
    return folder


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def made(old, backup, tmp_path):
    """The old folder is as a crash leaves it, with its last changes in the WAL alone."""
    (live := tmp_path / "live").mkdir()
    with serving_in_process(live) as api:
        made = eventful(api, lambda: run("backup", backup, "--data", live))
        made.last_key = create_key(api.database, Role.READ)
        revoke_key(api.database, made.last_key[0])
        shutil.copytree(live, old, dirs_exist_ok=True)
    assert (old / "raschcat.sqlite3-wal").stat().st_size
    return made


def reopened(folder, made, **environment):
    return serving_in_process(folder, publish=False, key=made.key, **environment)


@pytest.mark.parametrize("where", ["in place", "in a new folder"])
def test_what_was_withdrawn_after_the_backup_stays_withdrawn(made, old, backup, tmp_path, where):
    folder, more = (old, []) if where == "in place" else (tmp_path / "new", ["--previous", old])
    before = backup.read_bytes()
    reply = run("restore", backup, "--data", folder, *more, "--json")
    assert (reply["previous"], reply["sessions_erased"], reply["sessions_behind"]) == ("read", 1, 1)
    assert (backup.read_bytes(), ERASED.encode() in before) == (before, True)
    assert files_holding(folder, ERASED, IN_A_JOB) == []
    assert {file.stat().st_mode & 0o077 for file in folder.rglob("*.sqlite3")} == {0}
    with reopened(folder, made) as api:
        assert every(api, "keys")[-1]["revoked_at"]
        assert_still_withdrawn(api, made, next_key=4)


def test_the_replaced_store_is_kept_and_can_be_put_back(made, old, backup):
    kept = run("restore", backup, "--data", old, "--json")["replaced"]
    with reopened(old, made) as api:
        reply = api("POST", "examinees/erase", {"examinee": "going"}).json
        assert (reply["scrubbed"], kept.rpartition("/")[2] in reply["remaining"][0]) == (None, True)
    run("restore", kept, "--data", old)
    with reopened(old, made) as api:
        assert [one["examinee"] for one in every(api, "sessions")] == [
            *("replaced", "voided", "too late")
        ]


def test_an_interrupted_restore_changes_nothing_and_a_second_loses_no_withdrawal(
    made, old, backup, monkeypatch
):
    def interrupt(_folder):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(maintenance, "_keep_replaced", interrupt)
        run("restore", backup, "--data", old, status=1)
    assert files_holding(old, ERASED) == []
    assert files_holding(old, "too late") == ["raschcat.sqlite3"]
    for _ in range(2):
        run("restore", backup, "--data", old)
    with reopened(old, made) as api:
        assert_still_withdrawn(api, made, next_key=4)


def test_naming_an_older_store_does_not_undo_the_folders_own_withdrawals(made, old, backup):
    assert "backup itself" in run("restore", backup, "--data", old, "--previous", backup, status=2)
    run("restore", backup, "--data", old, "--previous", shutil.copy(backup, f"{backup}-copy"))
    with reopened(old, made) as api:
        assert_still_withdrawn(api, made, next_key=4)


def test_a_newer_backup_keeps_its_own_tokens(made, backup, tmp_path):
    run("restore", backup, "--data", standby := tmp_path / "standby")
    run("backup", newer := tmp_path / "newer", "--data", tmp_path / "old")
    run("restore", newer, "--data", standby)
    with reopened(standby, made) as api:
        assert api.answer(made.renewed, 1, made.renewed["token"], response="B").status_code == 200


def test_an_unreadable_store_is_kept_as_it_is_and_the_risk_is_stated(made, old, backup):
    (old / "raschcat.sqlite3-wal").unlink()
    (old / "raschcat.sqlite3").write_bytes(damaged := b"damaged " * 2_000)
    said = run("restore", backup, "--data", old)
    assert ("could not be read" in said, "repeat any later erasure" in said) == (True, True)
    assert [file.read_bytes() for file in (old / "replaced").iterdir()] == [damaged]
    with serving_in_process(old, publish=False, key=made.first_key) as api:
        assert len(every(api, "sessions")) == 4
        assert key_signed_in(api.database, made.login) is None


def test_a_store_with_one_damaged_table_still_gives_its_revocations_and_erasures(made, old, backup):
    with closing(sqlite3.connect(file := old / "raschcat.sqlite3")) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'sessions'"
        (page,) = connection.execute(query).fetchone()
    with file.open("r+b") as content:
        content.seek((page - 1) * 4096)
        content.write(b"\xff" * 4096)
    reply = run("restore", backup, "--data", old, "--json")
    assert (reply["previous"], reply["unreadable"]) == ("partly read", ["sessions"])
    assert (reply["keys_revoked"], reply["sessions_erased"]) == (1, 1)


def test_another_stores_keys_do_not_open_the_restored_one(made, backup, tmp_path):
    (other := tmp_path / "other").mkdir()
    with serving_in_process(other) as api:
        stranger = api.key
    assert "not taken from" in run(
        "restore", backup, "--data", tmp_path / "new", "--previous", other, status=2
    )
    assert run("restore", backup, "--data", other, "--json")["previous"] == "another store"
    with serving_in_process(other, publish=False, key=stranger) as api:
        assert api("GET", "keys").status_code == 401


@pytest.mark.parametrize("kind", ["empty", "dump", "cut short", "newer"])
def test_a_file_that_is_no_usable_backup_changes_nothing(made, old, backup, kind):
    if kind == "newer":
        with closing(sqlite3.connect(backup)) as connection, connection:
            connection.execute("UPDATE alembic_version SET version_num = '9999'")
    else:
        contents = {"empty": b"", "dump": b"PGDMP" * 99, "cut short": backup.read_bytes()[:50_000]}
        backup.write_bytes(contents[kind])
    said = run("restore", backup, "--data", old, status=2)
    assert ("Upgrade raschcat" if kind == "newer" else "not a sound backup") in said
    assert not {"drafts", "replaced"} & {file.name for file in old.iterdir()}
    with reopened(old, made) as api:
        assert every(api, "sessions")[-1]["examinee"] == "too late"


def test_a_store_that_is_open_or_about_to_be_is_not_replaced(made, old, backup):
    for user in (reopened(old, made), holding_store(Settings(DataFolder(old)))):
        with user:
            assert "Stop it" in run("restore", backup, "--data", old, status=2)


@pytest.mark.parametrize("storage", ["postgresql"], indirect=True)
def test_a_restored_dump_takes_over_the_withdrawals_too(api, storage, postgres, backup):
    dump = [program("pg_dump"), "--format", "custom", "--file", backup, storage[URL]]
    made = eventful(api, lambda: subprocess.run(dump, check=True))
    new = {URL: postgres.create_database()}
    assert "pg_restore first" in run("restore", "--previous", storage[URL], status=2, **new)
    subprocess.run([program("pg_restore"), "--no-owner", "--dbname", new[URL], backup], check=True)
    said = run("restore", "--previous", storage[URL], **new)
    assert ("Keys revoked again" in said, "may work again" in said) == (True, False)
    with reopened(backup.parent, made, **new) as restored:
        assert_still_withdrawn(restored, made, next_key=3)


@pytest.mark.parametrize("kept", [True, False])
def test_the_right_backup_after_the_wrong_one_undoes_no_withdrawal(old, tmp_path, kept):
    monday, tuesday = tmp_path / "monday", tmp_path / "tuesday"
    with serving_in_process(old) as api:
        early = api.start("early")
        run("backup", monday, "--data", old)
        api.answer(early, 1, response="B")
        cheat, ann = api.start("cheat"), api.start("ann")
        run("backup", tuesday, "--data", old)
        api("POST", f"sessions/{cheat['id']}/void")
        links = [early, ann, api.start("early"), api.start("ann")]
    run("restore", monday, "--data", old)
    if not kept:
        shutil.rmtree(old / "replaced")
    said = run("restore", tuesday, "--data", old)
    assert ("cannot be vouched for" in said, "invite --renew" in said) == (not kept, not kept)
    with reopened(old, api) as api:
        assert api("GET", f"sessions/{cheat['id']}").json["state"] == "void"
        found = [api("GET", f"sessions/{one['id']}", key=one["token"]).status_code for one in links]
    if kept:
        assert found == [401, 401, 200, 200]
    else:
        assert "vouched for: 2." in said


def test_a_lost_rescoring_is_named_with_the_request_that_repeats_it(old, backup):
    with serving_in_process(old) as api:
        session = api.start("ada")
        api.answer(session, 1, response="B")
        api.answer(session, 2, response="A")
        api("POST", f"{(path := 'sessions/' + session['id'])}/end")
        run("backup", backup, "--data", old)
        api("POST", "tests/quiz/rescore", {"without": [session["item"]["id"]]})
        rescored = api("GET", path).json["ability"]
    said = run("restore", backup, "--data", old)
    assert "later progress" not in said
    (request,) = [line.split(maxsplit=2) for line in said.splitlines() if "POST" in line]
    with reopened(old, api) as api:
        assert api("GET", path).json["ability"] != rescored
        api(*request[:2], json.loads(request[2]))
        assert api("GET", path).json["ability"] == rescored


@pytest.mark.parametrize("storage", ["postgresql"], indirect=True)
def test_a_database_is_not_its_own_predecessor_under_any_url(api, storage):
    alias = storage[URL].replace("postgresql://", "postgres://")
    alias += f"{'&' if '?' in alias else '?'}application_name=other"
    assert "database itself" in run("restore", "--previous", alias, status=2, **storage)
    assert "store.restore" not in [event["action"] for event in every(api, "audit")]


def test_an_sqlite_backup_has_one_way_back_after_migrate(made, old, backup, postgres, tmp_path):
    first, second, new = postgres.create_database(), postgres.create_database(), tmp_path / "new"
    run("migrate", "--to", first, "--data", old)
    for environment in ({}, {URL: first}):
        said = run("restore", backup, "--data", old, status=2, **environment)
        assert "raschcat restore FILE --data NEW_FOLDER --previous URL" in said
    run("restore", backup, "--data", new, "--previous", first)
    run("migrate", "--to", second, "--data", new)
    with reopened(new, made, **{URL: second}) as api:
        assert_still_withdrawn(api, made, next_key=4)
