"""Today's code opens what every release wrote, and reads from it what that release read."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, select

import raschcat as rc
from server.running.folder import DataFolder
from server.running.startup import prepare_store
from server.settings import Settings
from server.store.postgres import parse_url
from tests.releases.reading import bank_values, reply_values, study_values
from tests.releases.record import record
from tests.server.operations.delivery.sitting import Sitting
from tests.server.running.support import run
from tests.server.support import every, serving_in_process

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
LAYOUT = re.compile(r' (dir|class)="[^"]*"')


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_bytes())


def assert_holds(found, stored, place=""):
    """`found` has all that was stored. It may have gained fields, and rounded another way."""
    if isinstance(stored, dict):
        assert stored.keys() <= found.keys(), place
        for name, value in stored.items():
            assert_holds(found[name], value, f"{place}/{name}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for number, value in enumerate(stored):
            assert_holds(found[number], value, f"{place}/{number}")
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=1e-12, abs=1e-8), place
    elif place.endswith("html") and stored:
        # The tags and words are what was stored. How they are laid out is worked out afresh.
        assert LAYOUT.sub("", found) == LAYOUT.sub("", stored), place
    else:
        assert found == stored, place


@pytest.mark.parametrize("name", ["bank.csv", "bank.zip"])
def test_a_bank_is_read_whole(release, expected, name):
    assert bank_values(rc.read_bank(release / name)) == expected[name]


def test_a_design_keeps_its_meaning(release, expected):
    assert_holds(rc.read_design(release / "design.toml").to_dict(), expected["design.toml"])


def test_a_record_repeats_its_study(release, expected):
    result = rc.study(release / "record.json", workers=1)
    assert_holds(study_values(result), expected["record.json"])


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "restored", "migrated"])
def test_a_database_gives_the_same_replies_and_its_sessions_go_on(
    release, expected, kind, tmp_path, request
):
    folder, storage = DataFolder.at(tmp_path), {}
    file = tmp_path / "backup" if kind == "restored" else folder.database
    folder.admin_key.write_text(expected["admin key"])
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((release / "database.sql").read_text(encoding="utf-8"))
    if kind in ("postgresql", "migrated"):
        url = request.getfixturevalue("postgres").create_database()
        storage["RASCHCAT_DATABASE_URL"] = url
    if kind == "postgresql":
        copy_to_postgresql(file, url)
        file.unlink()
    elif kind == "migrated":
        run("migrate", "--to", url, "--data", tmp_path)
    elif kind == "restored":
        run("restore", file, "--data", tmp_path)
    assert run("keys", "list", "--data", tmp_path, "--json", **storage)["keys"]
    prepare_store(Settings.from_environment(folder, storage), print)
    assert folder.admin_key.read_text() == expected["admin key"]

    with serving_in_process(tmp_path, publish=False, key=expected["admin key"], **storage) as api:
        sitting = Sitting(api)
        for exchange in expected["exchanges"]:
            method, path, body, key = exchange["request"]
            if not (kind == "restored" and "audit" in path):  # The trail records the restore.
                found = reply_values(api(method, path, body, key=key))
                assert_holds(found, exchange["reply"], path)
        assert api.start("a newcomer")["state"] == "active"
        for session in every(api, "sessions"):
            assert sitting.differences(session) == []


def copy_to_postgresql(file, url):
    """Make the tables as that release did, by its own migrations, and give them its rows."""
    source, target = create_engine(f"sqlite:///{file}"), create_engine(parse_url(url))
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "server.store:migrations")
        command.upgrade(config, old.exec_driver_sql("SELECT * FROM alembic_version").scalar())
        (tables := MetaData()).reflect(new, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for row in old.execute(table.select()).mappings():
                new.execute(table.insert(), {k: v for k, v in row.items() if v is not None})
            if (number := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, number.name)
                new.execute(select(func.setval(sequence, func.max(number))))
    source.dispose()
    target.dispose()


def test_a_new_release_can_be_recorded_but_never_over_an_old_one(tmp_path):
    record(tmp_path / "new")
    assert {file.name for file in RELEASES[-1].iterdir()} <= {
        file.name for file in (tmp_path / "new").iterdir()
    }
    with pytest.raises(FileExistsError):
        record(tmp_path / "new")
