"""The short form of benchmarks/faults.py."""

import sys

import pytest

from benchmarks.faults import sitting
from benchmarks.outages.examinees import BANK_FILE, DESIGNS, Taken
from benchmarks.outages.tally import discrepancies
from server.store.tables import answers


@pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with Linux's tools")
@pytest.mark.usefixtures("redis_server")  # For its skip, where Redis is not installed.
def test_nothing_acknowledged_is_lost_or_counted_twice_through_every_fault(storage, monkeypatch):
    counts = {"kill": 2, "stalled clients": 2, "dropped mid-body": 5, "dropped unread": 5}
    counts |= {"freeze of one": 1, "Redis outage": 1, "full disk": 1, "database outage": 1}
    monkeypatch.setattr("benchmarks.faults.ITEM_SECONDS", 2.5)  # The length of an outage.
    faults, events, _ = sitting(bool(storage), counts, machines=2, pause=0.02)
    assert faults == dict.fromkeys(faults, 0), events
    assert events["unavailable"] > 0
    assert events["sessions"] > 0


def test_the_tally_notices_an_answer_that_was_lost_or_changed(api):
    api.upload("bank", BANK_FILE)
    api("PUT", "tests/capped", {"bank": "bank", "design": DESIGNS["capped"]})
    session = api.start(test="capped", seed=1)
    taken = Taken(session["id"], "capped", 1, [])
    while session["item"]:
        taken.answers.append((session["item"]["id"], 1))
        session = api.answer(session, session["position"], response="B").json
    assert not any(discrepancies(api.database, [taken]).values())

    api.database.write(lambda db: db.execute(answers.delete().where(answers.c.position == 1)))
    api.database.write(
        lambda db: db.execute(answers.update().where(answers.c.position == 2), {"score": 0})
    )
    found = {name: count for name, count in discrepancies(api.database, [taken]).items() if count}
    assert found == {"answers lost": 2, "answers counted twice": 1, "failed replays": 1}
