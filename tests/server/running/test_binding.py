"""A data folder knows its store, and no server or command works on another by mistake."""

import sqlite3
import stat

import pytest

from cat.errors import InputError
from server.client.local import client_for
from server.running.folder import DataFolder
from server.running.startup import prepare_store, serving_from_folder
from server.settings import Settings
from tests.server.running.support import files_holding, run

URL = "RASCHCAT_DATABASE_URL"
COMMANDS = [
    ("keys", "list"),
    ("keys", "create", "--role", "read"),
    ("keys", "revoke", 1),
    ("replay", "any"),
    ("worker",),
    ("backup", "copy"),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return DataFolder.at(tmp_path / "data")


@pytest.fixture
def new_database(postgres, template):
    return lambda: {URL: postgres.create_database(template)}


def start(folder, **environment):
    """What a server says as it gets its store ready."""
    settings, said = Settings.from_environment(folder, environment), []
    with serving_from_folder(settings, said.append):
        prepare_store(settings, said.append)
    return "\n".join(said)


def assert_all_refuse(folder, words, **environment):
    key = folder.admin_key.read_text()
    for command in COMMANDS:
        assert words in run(*command, "--data", folder.path, status=2, **environment), command
    with pytest.raises(InputError, match=words):
        start(folder, **environment)
    assert folder.admin_key.read_text() == key


@pytest.mark.parametrize("recorded", [True, False], ids=["bound", "as 0.1.0 left it"])
def test_an_sqlite_folder_is_not_served_from_an_empty_postgresql(folder, new_database, recorded):
    start(folder)
    if not recorded:
        folder.binding.unlink()
    assert_all_refuse(folder, "raschcat migrate --to URL", **new_database())
    assert len(run("keys", "list", "--data", folder.path, "--json")["keys"]) == 1
    assert "Admin key" in start(folder)


@pytest.mark.parametrize("recorded", [True, False], ids=["bound", "as 0.1.0 left it"])
def test_a_postgresql_folder_needs_its_own_database(folder, new_database, postgres, recorded):
    start(folder, **(own := new_database()))
    if not recorded:
        folder.binding.unlink()
    assert_all_refuse(folder, f"Set {URL}")
    assert_all_refuse(folder, "Correct that variable", **new_database())
    assert not folder.database.exists()
    assert "Admin key" in start(folder, **own)
    assert files_holding(folder.path, postgres.password) == []

    start(DataFolder(folder.path.parent / "other"), **(other := new_database()))
    assert_all_refuse(folder, "another store", **other)
    assert run("keys", "list", "--json", **other)["keys"]


def test_a_copy_of_the_store_under_another_name_is_still_the_folders(
    folder, new_database, postgres
):
    start(folder, **(own := new_database()))
    assert "Admin key" in start(folder, **{URL: (copy := postgres.create_database(own[URL]))})
    assert copy.rpartition("/")[2] in run("keys", "list", "--data", folder.path, status=2)


def test_a_folder_that_0_1_0_served_from_both_goes_on_with_postgresql(folder, new_database):
    start(folder)
    start(later := DataFolder(folder.path.parent / "later"), **(own := new_database()))
    later.admin_key.replace(folder.admin_key)
    folder.binding.unlink()
    for command in COMMANDS:
        assert URL in run(*command, "--data", folder.path, status=2)
    assert f"{folder.database} is not in use" in start(folder, **own)
    assert_all_refuse(folder, f"Set {URL}")


def test_a_lost_database_is_not_replaced_by_an_empty_one(folder):
    start(folder)
    folder.database.unlink()
    assert_all_refuse(folder, "raschcat restore")


def test_a_first_start_that_dies_after_writing_the_key_does_not_bar_the_next(
    folder, new_database, monkeypatch
):
    own = new_database()
    with monkeypatch.context() as patch:
        patch.setattr("server.operations.access.keys._add", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            start(folder, **own)
    assert "Admin key" in start(folder, **own)


def test_only_the_owner_can_read_the_folder(folder):
    start(folder)
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.path.iterdir()} == {0o600}


def test_clients_find_the_second_server_when_the_first_has_gone(folder):
    start(folder)
    first, second = (folder.announcing(f"http://127.0.0.1:{port}") for port in (8001, 8002))
    first.__enter__()
    with second:
        assert client_for(folder, None, {}).url.endswith("8001")
        assert client_for(folder, "http://localhost:8002", {}).url.endswith("8002")
        first.__exit__(None, None, None)
        (folder.path / "server.url").write_text("http://127.0.0.1:8001")  # As a crash leaves it.
        assert client_for(folder, None, {}).url.endswith("8002")
    assert folder.server_urls() == []


@pytest.mark.parametrize("command", [*COMMANDS, ("serve", "--port", 0)], ids=lambda c: c[0])
def test_an_old_sqlite_is_refused_in_one_message(folder, monkeypatch, command):
    start(folder)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    said = run(*command, "--data", folder.path, status=2)
    assert "SQLite 3.34.1, and 3.35 is needed" in said
    assert len(said.splitlines()) == 1
