import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from server.operations.administration.examinees import NAMING, OF_SESSIONS
from server.store import sqlite
from server.store.tables import exposure_counts, metadata
from tests.server.support import every, refusal

NAME = "Zoë O'Unique/17"
# A new table must be covered by export and erasure, or be put here because it holds no person.
# Jobs are searched as text instead: see test_erasure.py.
IMPERSONAL = {
    *("images", "logins", "heartbeat", "corrections", "rosters"),
    *("api_keys", "audit_events", "item_records", "bank_versions", "bank_items", "test_versions"),
    *("ledgers", "exposure_counts", "jobs", "job_files"),
}


def sit(api, examinee, test="quiz"):
    session = api.start(examinee, test)
    for position, response in enumerate("BABBA", 1):
        api.answer(session, position, response=response)
    return session


def test_every_table_is_covered_or_known_to_hold_no_person():
    covered = {table.name for table in NAMING} | {column.table.name for column, _ in OF_SESSIONS}
    assert metadata.tables.keys() - covered == IMPERSONAL
    for name in IMPERSONAL:
        assert not {key.column.table.name for key in metadata.tables[name].foreign_keys} & covered


def test_an_export_has_one_persons_sessions_in_every_test(api):
    api("PUT", "tests/other", {"bank": "quiz", "design": {"length": 9}})
    own = [sit(api, NAME), sit(api, NAME, "other")]
    sit(api, "somebody else")
    reply = api("POST", "examinees/export", {"examinee": NAME})
    sessions = reply.json["sessions"]
    assert [one["id"] for one in sessions] == [one["id"] for one in own]
    assert ["".join(row["response"] for row in one["answers"]) for one in sessions] == ["BABBA"] * 2
    assert sessions[0]["started_at"] == own[0]["started_at"]
    assert "somebody" not in reply.text
    assert "digest" not in reply.text


def test_erasure_leaves_no_trace_of_the_person_and_keeps_everything_else(api):
    api("PUT", "tests/capped", {"bank": "quiz", "design": {"length": 9, "max_exposure": 0.6}})
    for k in range(10):
        sit(api, f"other {k}", "capped")
    others = every(api, "sessions")
    _, active = sit(api, NAME), sit(api, NAME, "capped")
    counts = api.database.rows(select(exposure_counts))
    api("POST", "examinees/export", {"examinee": NAME})

    def in_files():
        path = api.database.location
        files = path.parent.glob(f"{path.name}*") if isinstance(path, Path) else ()
        return [file.name for file in files if NAME.encode() in file.read_bytes()]

    assert bool(in_files()) == isinstance(api.database.location, Path)
    reply = api("POST", "examinees/erase", {"examinee": NAME}).json
    scrubbed = True if isinstance(api.database.location, Path) else None
    assert reply["erased"] == {"sessions": 2, "answers": 10, "roster_rows": 0}
    assert reply["scrubbed"] == scrubbed
    assert bool(reply["remaining"]) != bool(scrubbed)
    assert in_files() == []
    assert "Unique" not in "".join(api.stored())
    assert every(api, "sessions") == others
    assert sorted(api.database.rows(select(exposure_counts))) == sorted(counts)
    assert refusal(api.answer(active, 6, key=active["token"], response="B"))[0] == 401
    assert active["id"] in every(api, "audit?action=examinee.erase")[0]["details"]["sessions"]
    assert api("POST", "examinees/erase", {"examinee": NAME}).json["erased"]["sessions"] == 0
    assert api.start(NAME)["position"] == 1


@pytest.mark.parametrize("storage", ["sqlite"], indirect=True)
def test_erasure_during_a_backup_gives_way_to_examinees(api):
    sit(api, NAME)
    erase = ("POST", "examinees/erase", {"examinee": NAME})
    with ThreadPoolExecutor() as threads, closing(sqlite3.connect(api.database.location)) as backup:
        backup.execute("BEGIN").execute("SELECT * FROM sessions").fetchall()
        erasing = threads.submit(api, *erase)
        assert api.start("ada")["position"] == 1
        assert erasing.result(sqlite.LOCK_WAIT_SECONDS / 2).json["scrubbed"] is False
    assert api(*erase).json["scrubbed"] is True
