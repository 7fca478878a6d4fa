import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

import raschcat as rc
from server.api.schemas import SessionSchema
from server.operations.delivery.timekeeping import sweep
from server.operations.store import Store
from server.running import background
from server.store.tables import sessions
from tests.server.operations.delivery.sitting import at, picked
from tests.server.support import refusal

DAY = 86_400


def test_a_browser_that_returns_at_30_finds_the_timeout_of_20_recorded(sitting, api):
    sitting.publish(length=5, item_time_limit=20)
    session, wrong = api.start(seed=1), sitting.take("bob", "A", seed=1)
    assert session["deadline"] == at(20)
    sitting.seconds = 30
    back = sitting.read(session)
    assert SessionSchema().validate(back) == {}
    assert picked(back, "position", "timed_out", "deadline") == (2, 1, at(50))
    assert picked(back, "ability", "item") == picked(wrong, "ability", "item")
    assert refusal(api.answer(session, 1, response="B")) == (409, "too_late")
    sitting.seconds = 49
    assert sitting.read(session)["deadline"] == at(50)
    assert api.answer(session, 2, response="B").json["deadline"] == at(69)
    assert sitting.differences(session) == []


def test_an_absence_costs_one_item_and_not_those_never_shown(sitting, api):
    sitting.publish(length=5, item_time_limit=20)
    session = api.start()
    sitting.seconds = 1_000
    assert picked(sitting.exported("results")[0], "state", "timed_out") == ("active", "1")
    sitting.seconds = 2_000
    assert picked(sitting.read(session), "position", "deadline") == (2, at(2_020))


def test_a_timed_out_item_is_missing_for_calibration(sitting, api, tmp_path):
    sitting.publish(length=5, item_time_limit=20)
    sitting.take("ada", "BA")
    sitting.seconds = 25
    told = [picked(row, "score", "response", "seconds") for row in sitting.exported("responses")]
    assert told == [("1", "B", "0"), ("0", "A", "0"), ("", "", "20")]
    (tmp_path / "r.csv").write_bytes(api("GET", "tests/quiz/responses.csv").data)
    assert sorted(rc.read_responses(tmp_path / "r.csv").answers.codes) == [0, 1]


def test_ignored_timeouts_leave_the_result_of_the_other_answers(sitting, api):
    sitting.publish(length=3, item_time_limit=20, timed_out="ignored", max_band_exposure=0.9)
    session = sitting.take("ada", "BA")
    sitting.seconds = 20
    ended = sitting.read(session)
    assert picked(ended, "state", "stop_reason", "answered") == ("finished", "length", 3)
    assert picked(ended, "ability", "see") == pytest.approx(picked(session, "ability", "see"))
    assert sitting.differences(session) == []


@pytest.mark.parametrize(("percent", "limit"), [(None, 100), (25, 125)])
def test_the_test_ends_on_time_whenever_it_is_next_read(sitting, api, percent, limit):
    sitting.publish(length=5, time_limit=100, item_time_limit=80, abandoned_after=5)
    session = api.start(extra_time_percent=percent)
    assert picked(session, "deadline", "ends_at") == (at(0.8 * limit), at(limit))
    sitting.seconds = 70
    answered = api.answer(session, 1, response="B").json
    assert answered["deadline"] == at(limit)
    sitting.seconds = 5 * DAY
    assert refusal(api.answer(session, 2, response="B")) == (409, "too_late")
    ended = api.answer(session, 1, response="B").json
    assert picked(ended, "state", "stop_reason", "item") == ("finished", "time", None)
    assert picked(ended, "finished_at", "answered") == (at(limit), 1)
    assert ended["ability"] == pytest.approx(answered["ability"])
    assert sitting.differences(session) == []


@pytest.mark.parametrize(
    ("design", "responses", "decision"),
    [
        ({"cut": -0.5}, "B", None),
        ({"cut": -0.5, "min_items": 4}, "BAB", None),
        ({"cut": -0.5, "min_items": 3}, "BAB", "pass"),
        ({"cut": -4, "min_items": 9}, "BAB", "pass"),
        ({"cut": -4, "min_items": 9}, "BBB", None),
    ],
)
def test_nobody_passes_by_waiting_out_the_clock(sitting, design, responses, decision):
    sitting.publish(classifier="ci", time_limit=60, **design)
    session = sitting.take("ada", responses)
    sitting.seconds = 60
    assert picked(sitting.read(session), "stop_reason", "decision") == ("time", decision)


def test_a_test_is_taken_between_opening_and_closing(sitting, api):
    sitting.publish(length=5, opens_at=at(10), closes_at=at(100), time_limit=60)
    assert api.start()["code"] == "test_not_open"
    sitting.seconds = 10
    assert api.start()["ends_at"] == at(70)
    sitting.seconds = 90
    assert api.start("bob")["ends_at"] == at(100)
    assert api.start("cy", extra_time_percent=50)["ends_at"] == at(130)
    sitting.seconds = 100
    assert api.start("di")["code"] == "test_closed"
    assert api.start("cy")["state"] == "active"
    backwards = {"bank": "quiz", "design": {"opens_at": at(1), "closes_at": at(0)}}
    assert refusal(api("PUT", "tests/quiz", backwards)) == (422, "invalid_input")


@pytest.mark.parametrize("path", ["sessions", "tests/quiz/results.csv", "tests/quiz/live"])
def test_no_list_shows_a_session_as_active_past_its_time(sitting, api, path):
    api.start()
    sitting.seconds = DAY
    assert api("GET", path).status_code == 200
    assert api.database.rows(select(sessions.c.state)) == [("expired",)]


def test_an_abandoned_session_expires_with_no_decision(sitting, api):
    sitting.publish(length=5, cut=-4, classifier="ci")
    session = sitting.take("ada", "B")
    sitting.seconds = DAY - 1
    assert api.answer(session, 2, response="A").status_code == 200
    sitting.seconds = 2 * DAY - 2
    assert sitting.read(session)["state"] == "active"
    sitting.seconds = 9 * DAY
    marked = picked(sitting.read(session), "state", "stop_reason", "decision", "finished_at")
    assert marked == ("expired", "abandoned", None, at(2 * DAY - 1))
    assert refusal(api.answer(session, 3, response="A")) == (409, "session_closed")
    assert api.start()["code"] == "no_attempts_left"
    assert sitting.differences(session) == []


def test_racing_sweeps_record_each_timeout_once(sitting, api):
    sitting.publish(length=5, item_time_limit=20, max_exposure=0.5)
    started = [api.start(f"p{k}") for k in range(12)]
    sitting.seconds = 3 * DAY
    stores = [Store(api.database) for _ in range(3)]
    for store in stores:
        store.clock = sitting.store.clock
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sweep, stores))
    stored = api.database.rows(select(sessions.c.state, sessions.c.answered))
    assert stored == [("expired", 1)] * 12
    assert not any(map(sitting.differences, started))


def test_the_sweep_runs_with_nobody_calling(sitting, api, monkeypatch):
    monkeypatch.setattr(background, "SECONDS_BETWEEN_SWEEPS", 0.02)
    api.start()
    sitting.seconds, give_up = DAY + background.SWEEP_GRACE_SECONDS, time.monotonic() + 10
    stop = background.start_background_work(sitting.store, lambda: True)
    try:
        while api.database.rows(select(sessions.c.state)) != [("expired",)]:
            assert time.monotonic() < give_up
    finally:
        stop.set()
