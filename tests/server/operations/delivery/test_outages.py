"""Time in which no server could take an answer is given back."""

import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.exc import OperationalError

from cat.design import Design
from server.client.api import Client
from server.client.local import running_server
from server.operations.answering import recorder
from server.operations.answering.records import State, unstarted
from server.operations.delivery.clocks import deadline, due, end_of_test
from server.operations.delivery.outages import after_outage, send_heartbeat
from server.times import seconds_at
from tests.server.operations.delivery.sitting import NINE, Sitting, at, picked
from tests.server.support import another_worker, answer, every, published, refusal

DAY = 86_400


def run_until(sitting, seconds):
    """The server is up, and stores a heartbeat every two seconds."""
    send_heartbeat(sitting.store)
    while sitting.seconds < seconds:
        sitting.seconds = min(sitting.seconds + 2, seconds)
        send_heartbeat(sitting.store)


def test_the_clocks_stop_for_an_outage_and_then_run_on(sitting, api):
    sitting.publish(length=5, item_time_limit=20, time_limit=50)
    session = api.start()
    run_until(sitting, 5)
    sitting.seconds = 605
    told = picked(sitting.read(session), "deadline", "ends_at", "outage_seconds")
    assert told == (at(620), at(650), 600)
    run_until(sitting, 619)
    assert picked(api.answer(session, 1, response="B").json, "timed_out", "deadline") == (
        0,
        at(639),
    )
    run_until(sitting, 639)
    assert refusal(api.answer(session, 2, response="B")) == (409, "too_late")
    run_until(sitting, 650)
    assert picked(sitting.read(session), "stop_reason", "finished_at") == ("time", at(650))
    assert sitting.differences(session) == []
    (event,) = every(api, "audit?action=server.outage")
    assert event["details"] == {"sessions": 1, "began_at": at(5), "ended_at": at(605)}


@pytest.mark.parametrize("first", ["answer", "list", "start"])
def test_whatever_comes_first_after_an_outage_finds_it_given_back(sitting, api, first):
    sitting.publish(length=5, item_time_limit=20)
    session = api.start()
    run_until(sitting, 5)
    sitting.seconds = 3 * DAY
    if first == "list":
        assert picked(sitting.exported("results")[0], "state", "timed_out") == ("active", "0")
    elif first == "start":
        assert picked(api.start(), "id", "timed_out") == (session["id"], 0)
    assert picked(api.answer(session, 1, response="B").json, "answered", "timed_out") == (1, 0)


def test_the_closing_time_stands(sitting, api):
    sitting.publish(length=5, time_limit=100, closes_at=at(200))
    ada, bob = api.start("ada"), api.start("bob", extra_time_percent=50)
    run_until(sitting, 10)
    sitting.seconds = 210
    assert picked(sitting.read(ada), "stop_reason", "finished_at") == ("time", at(200))
    assert picked(sitting.read(bob), "state", "ends_at") == ("active", at(250))


def test_an_item_that_ran_out_before_the_outage_stays_out_and_the_session_goes_on(sitting, api):
    sitting.publish(length=5, item_time_limit=4, time_limit=None)
    session = api.start()
    run_until(sitting, 6)
    sitting.seconds = 3 * DAY
    back = sitting.read(session)
    assert picked(back, "state", "timed_out", "deadline") == ("active", 1, at(3 * DAY + 4))


def test_an_untimed_session_is_not_abandoned_during_an_outage(sitting, api):
    sitting.publish(length=5, abandoned_after=10)
    session = api.start()
    run_until(sitting, 4)
    sitting.seconds = 104
    run_until(sitting, 109)
    assert picked(sitting.read(session), "state", "outage_seconds") == ("active", 0)
    run_until(sitting, 110)
    assert picked(sitting.read(session), "state", "finished_at") == ("expired", at(110))


def test_one_server_is_enough_and_two_give_an_outage_back_once(sitting, api, tmp_path):
    sitting.publish(length=5, time_limit=100)
    session = api.start()
    with another_worker(api, tmp_path) as second:
        other = Sitting(second)
        run_until(other, 0)
        run_until(sitting, 10)
        other.seconds = 10
        assert other.read(session)["ends_at"] == at(100)
        sitting.seconds = other.seconds = 40
        assert other.read(session)["ends_at"] == sitting.read(session)["ends_at"] == at(130)


def test_a_start_that_waited_through_an_outage_gets_its_whole_time(sitting, api, monkeypatch):
    sitting.publish(length=5, item_time_limit=20)
    run_until(sitting, 0)
    keep_many = sitting.store.recorder.keep_many

    def after_another_servers_heartbeat(entries):
        sitting.seconds = 30
        send_heartbeat(sitting.store)
        return keep_many(entries)

    monkeypatch.setattr(sitting.store.recorder, "keep_many", after_another_servers_heartbeat)
    assert api.start()["deadline"] == at(50)


def test_time_is_given_back_while_heartbeats_can_be_stored_but_answers_cannot(
    sitting, api, monkeypatch
):
    def disk_full(*_):
        raise OperationalError(None, None, OSError("could not extend file"))

    sitting.publish(length=5, item_time_limit=10)
    session = api.start()
    run_until(sitting, 4)
    with monkeypatch.context() as patch:
        patch.setattr(recorder, "_add_answers", disk_full)
        for second in range(4, 34, 2):
            assert api.answer(session, 1, response="B").status_code == 503
            run_until(sitting, second + 2)
    # From the first failure, at 4, to the last, at 32.
    assert picked(sitting.read(session), "deadline", "outage_seconds") == (at(38), 28)
    run_until(sitting, 37)
    assert picked(api.answer(session, 1, response="B").json, "answered", "timed_out") == (1, 0)


LIMITS = st.none() | st.integers(1, 60)


@given(LIMITS, LIMITS, LIMITS, st.lists(st.tuples(st.integers(0, 20), st.integers(3, 50))))
def test_a_session_falls_due_when_a_stopwatch_that_skips_outages_says(item, test, closing, outages):
    closes_at = closing and at(2 * closing)
    design = Design(item_time_limit=item, time_limit=test, closes_at=closes_at, abandoned_after=70)
    record = unstarted("quiz", 1, "ada")._replace(state=State.ACTIVE, started_at=NINE)
    record = record._replace(issued_at=NINE, ends_at=end_of_test(design, 0, NINE))
    record = record._replace(due_at=due(design, record, NINE, NINE))
    now, down = 0, set()
    for up, length in outages:
        record = after_outage(design, record, NINE + now + up, NINE + now + up + length)
        down.update(range(now + up, now + up + length))
        now += up + length

    allowed, second = min(filter(None, (item, test)), default=70), 0
    while allowed and second != 2 * (closing or -1):
        allowed, second = allowed - (second not in down), second + 1
    assert record.due_at == NINE + second
    if item or test:
        assert deadline(design, record, NINE) == record.due_at


def test_a_restart_costs_no_item_even_if_a_stalled_client_delays_the_stop(tmp_path):
    with ExitStack() as stalled, running_server(tmp_path) as server:
        client = published(server, "quiz", design={"length": 5, "item_time_limit": 4})
        connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
        stalled.enter_context(connection).sendall(b"PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\n")
        session = client.call("POST", "/tests/quiz/sessions", {"examinee": "ada"})
    assert time.time() > seconds_at(session["deadline"])
    with running_server(tmp_path) as server:
        answered = answer(Client(server.url, session["token"]), session, response="B")
    assert picked(answered, "answered", "timed_out") == (1, 0)
    assert answered["outage_seconds"] > 4
