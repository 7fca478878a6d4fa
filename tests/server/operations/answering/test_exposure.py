"""Exposure counts: exact, shared by workers, and kept across restarts and versions."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select, text

import raschcat as rc
from benchmarks.exposure import sitting
from cat.blueprint.shadow import Shadow
from cat.live.exposure import Exposure
from itembank.formats.banks.bank_file import parse_bank
from server.client.api import Client
from server.operations.answering import ledger
from server.operations.answering.records import RECORDS
from server.store.tables import exposure_counts
from tests.server.support import QUIZ, another_worker, bank_text, rows, serving_in_process

EVERYONE = "-inf:inf"


def publish(api, test="quiz", bank="quiz", **design):
    reply = api("PUT", f"tests/{test}", {"bank": bank, "design": design})
    assert reply.status_code == 201, reply.json


def stored_counts(api):
    query = select(*exposure_counts.c["band", "item", "issued"])
    return {(band, item): count for band, item, count in api.database.rows(query) if count}


def test_a_cap_holds_on_two_workers_when_everyone_starts_together(live):
    client = Client(live.url, live.key)
    free = sitting(client, "uncapped", {"length": 6}, 100)
    capped = sitting(client, "capped", {"length": 6, "max_exposure": 0.2}, 100)
    assert (free.top_exposure, capped.top_exposure) == (1, 0.2)


@pytest.mark.parametrize(
    "caps", [{"max_exposure": 0.3}, {"max_exposure": 0.4, "max_band_exposure": 0.6}]
)
def test_workers_taking_turns_choose_as_one_process_would(api, tmp_path, caps):
    random, file = np.random.default_rng(0), bank_text(testlets=True)
    bank, design = parse_bank(file.encode(), "bank"), rc.Design(length=8, **caps)
    api.upload("wide", file)
    publish(api, "wide", "wide", **design.to_dict())
    exposure, pairs = Exposure(bank, design), []
    with another_worker(api, tmp_path) as other:
        workers = [api, other]
        for turn in range(400):
            worker, active = workers[random.integers(2)], [one for one in pairs if not one[0].done]
            if not active or random.random() < 0.15:
                pair = [rc.Session(bank, design, turn, exposure=exposure), None]
                pair[1] = worker.start(str(turn), "wide", seed=turn)
                pairs.append(pair)
            else:
                pair, score = active[random.integers(len(active))], int(random.integers(2))
                pair[0].answer(score)
                pair[1] = worker.answer(pair[1], pair[1]["position"], score=score).json
            assert (pair[1]["item"] or {}).get("id") == pair[0].item
            assert pair[1]["relaxed"] == pair[0].relaxed
    tallies = Counter(item for local, _ in pairs for band, item in local.tallies if not band)
    stored = stored_counts(api)
    assert {item: stored[band, item] for band, item in stored if band == EVERYONE} == tallies


def test_counts_survive_a_restart(tmp_path, storage):
    first_items = []
    for person in range(4):
        with serving_in_process(tmp_path, publish=not person, **storage) as api:
            if not person:
                publish(api, length=5, max_exposure=0.25)
            first_items.append(api.start(str(person))["item"]["id"])
    assert len(set(first_items)) == 4


def test_a_new_cap_or_new_bands_count_every_session_of_every_version(api):
    sessions = [api.start("early"), api.start("able", start=2.5)]
    publish(api, length=5, max_exposure=0.3)
    sessions.append(api.start("capped"))
    assert sessions[2]["item"]["id"] != sessions[0]["item"]["id"]
    given = [[session["item"]["id"]] for session in sessions]
    api.upload("quiz", QUIZ.replace("Which", "What"))
    for position, edges in enumerate([[0.0], [-1.0, 0.0, 1.0], [0.5]], 1):
        design = {"length": 5, "max_band_exposure": 0.5, "exposure_bands": edges}
        api("PUT", "tests/quiz", {"bank": "quiz", "bank_version": 2, "design": design})
        for person, score in enumerate((0, 1, position % 2)):
            sessions[person] = api.answer(sessions[person], position, score=score).json
            given[person].append(sessions[person]["item"]["id"])

    bands = [EVERYONE, "-inf:0.0", "0.0:inf", "-inf:-1.0", "-1.0:0.0", "0.0:1.0", "1.0:inf"]
    assert stored_counts(api) == Counter(
        (band, item)
        for band in [*bands, "-inf:0.5", "0.5:inf"]
        for session, items in zip(sessions, given, strict=True)
        for item in ["", *items]
        if float(band.split(":")[0]) <= session["ability"] < float(band.split(":")[1])
    )


def test_retries_and_failed_writes_count_nothing(api):
    publish(api, length=5, max_exposure=0.1)
    fail = "CREATE UNIQUE INDEX fail ON sessions (test)"
    session = api.start()
    api.database.write(lambda db: db.execute(text(fail)))
    assert api.start("bob")["code"] == "internal_error"
    api.database.write(lambda db: db.execute(text("DROP INDEX fail")))
    assert api.start()["id"] == session["id"]
    others = {api.start(name)["item"]["id"] for name in ("bob", "cy")}
    assert others == {"secret-9", "secret-11"}
    for _ in range(2):
        api.answer(session, 1, score=1)
    counts = stored_counts(api)
    assert (counts.pop((EVERYONE, "")), sum(counts.values())) == (3, 4)


def test_a_cap_that_gives_way_is_reported_to_keys_alone(api):
    publish(api, length=21, max_exposure=0.5)
    for name in ("ada", "bob"):
        session = api.start(name)
        for position in range(1, 22):
            last = api.answer(session, position, key=session["token"], response="A").json
    assert last["relaxed"] is None
    assert [row["relaxed"] for row in rows(api("GET", "tests/quiz/results.csv").data)] == [
        "0",
        "21",
    ]


def test_past_sessions_are_counted_in_short_writes_while_examinees_carry_on(api, monkeypatch):
    monkeypatch.setattr(ledger, "SESSIONS_PER_WRITE", 2)
    random, design = np.random.default_rng(0), rc.Design(max_band_exposure=0.5, exposure_bands=[0])
    sessions, writes = [api.start(str(person)) for person in range(9)], []

    def write(change):
        """Between any two writes, everyone answers and someone new starts."""
        for index, session in enumerate(sessions):
            if position := session["position"]:
                sessions[index] = api.answer(session, position, score=int(random.integers(2))).json
        sessions.append(api.start(str(len(sessions))))
        writes.append(api.database.write(change))
        return writes[-1]

    ledger.count_past_sessions(SimpleNamespace(write=write), "quiz", design)
    assert len(writes) > 6
    assert stored_counts(api) == Counter(
        (band, item)
        for session in api.database.rows(RECORDS)
        for band in (EVERYONE, "-inf:0.0" if (session.ability or 0) < 0 else "0.0:inf")
        for item in ["", *session.given]
    )


def test_a_shadow_test_under_a_cap_is_solved_outside_the_write_lock(api, tmp_path, monkeypatch):
    solved_on, revise = set(), Shadow.revise
    monkeypatch.setattr(
        Shadow, "revise", lambda *a: solved_on.add(threading.current_thread().name) or revise(*a)
    )
    api.upload("wide", bank_text())
    rule = {"name": "area a", "where": {"content": "a"}, "min": 2}
    publish(api, "wide", "wide", length=3, max_exposure=0.25, constraints=[rule])

    def take(worker, person):
        session = worker.start(str(person), "wide")
        while position := session["position"]:
            session = worker.answer(session, position, score=1).json
        return session["relaxed"]

    with another_worker(api, tmp_path) as other, ThreadPoolExecutor(8) as threads:
        assert set(threads.map(take, [api, other] * 8, range(16))) == {0}
    issued = Counter(item for row in api.database.rows(RECORDS) for item in row.given)
    assert max(issued.values()) == 16 * 0.25
    assert stored_counts(api) == {(EVERYONE, item): n for item, n in {**issued, "": 16}.items()}
    assert {name.partition("_")[0] for name in solved_on} == {"examinee"}
