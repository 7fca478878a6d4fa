"""The one path that answers take."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import event

from server.api.access import Credentials
from server.api.answers import AnswerRequest, take_answers
from server.front.front import EXAMINEE_THREADS
from server.operations import store as stores
from server.operations.access.keys import Role, create_key, revoke_key
from server.operations.answering.recorder import Recorder
from server.store.database import MAX_LOW_PRIORITY_READS
from tests.server.operations.delivery.sitting import NINE, Sitting, at, picked
from tests.server.running.support import eventually, services_of
from tests.server.support import DESIGN, QUIZ


def test_a_secret_that_has_worked_is_still_checked_every_time(api):
    key_id, key = create_key(api.database, Role.DELIVERY)
    ada, bob = api.start("ada"), api.start("bob")
    assert api.answer(ada, 1, ada["token"], response="A").status_code == 200
    assert api.answer(bob, 1, key, response="A").status_code == 200
    revoke_key(api.database, key_id)
    refused = [
        api.answer(bob, 2, key, response="A"),
        api.answer(bob, 2, ada["token"], response="A"),
        api.answer(ada, 2, ada["token"], score=1),
        api.answer(ada, 2, ada["token"], response="Z"),
        api.answer(ada, 1, ada["token"], response="B"),
        api.answer(ada, 3, ada["token"], response="B"),
        api.answer({"id": "unknown"}, 1, response="B"),
    ]
    api.start("ada")
    refused.append(api.answer(ada, 2, ada["token"], response="A"))
    assert [reply.status_code for reply in refused] == [401, 403, 403, 422, 409, 409, 404, 401]
    assert [api("GET", f"sessions/{one['id']}").json["answered"] for one in (ada, bob)] == [1, 1]


def test_a_stranger_never_reaches_the_writer(api, monkeypatch):
    session = api.start()
    monkeypatch.setattr(Recorder, "_keep_all", None)
    assert api.answer(session, 1, "rct_guess", response="A").status_code == 401


def test_each_answer_of_a_batch_has_its_own_outcome(api):
    store = Sitting(api).store
    api("PUT", "tests/capped", {"bank": "quiz", "design": DESIGN | {"max_exposure": 0.5}})
    ada, bob, cy = api.start("ada"), api.start("bob", "capped"), api.start("cy")
    sent = [(ada, "B"), (bob, "Z"), (ada, "B"), (ada, "A"), (bob, "A"), (cy | {"token": "x"}, "B")]
    requests = []
    for session, response in sent:
        credentials = Credentials(f"Bearer {session['token']}", session["id"], lambda: "here")
        body = json.dumps({"response": response}).encode()
        requests.append(AnswerRequest(credentials, 1, body, len(body), NINE))
    results = take_answers(store, services_of(api), requests)
    told = [one["answered"] if isinstance(one, dict) else type(one).__name__ for one in results]
    assert told == [1, "InputError", 1, "Refusal", 1, "Refusal"]
    assert [results[index].code.name for index in (3, 5)] == ["answer_conflict", "unauthorized"]


def test_an_answer_is_judged_by_its_arrival_and_the_next_clock_starts_with_the_reply(
    api, monkeypatch
):
    sitting, go_on = Sitting(api), threading.Event()
    sitting.publish(length=5, item_time_limit=20)
    session = api.start()
    held = []
    monkeypatch.setattr(
        "server.api.answers.check_size", lambda *_: held.append(True) or go_on.wait(30)
    )
    arrivals, waiting = sitting.store.arrivals, []
    wait_for = arrivals.wait_for
    monkeypatch.setattr(arrivals, "wait_for", lambda *a: waiting.append(a) or wait_for(*a))
    with ThreadPoolExecutor(2) as threads:
        sitting.seconds = 19
        reply = threads.submit(api.answer, session, 1, response="B")
        eventually(lambda: held)
        sitting.seconds = 25
        results = threads.submit(sitting.exported, "results")
        eventually(lambda: waiting)
        go_on.set()
    assert picked(reply.result().json, "answered", "timed_out", "deadline") == (1, 0, at(45))
    assert picked(results.result()[0], "answered", "timed_out") == ("1", "0")
    assert picked(sitting.exported("responses")[0], "score", "seconds") == ("1", "19")


def test_a_bank_that_is_slow_to_load_holds_up_no_other_test(api, monkeypatch):
    api.upload("slow", QUIZ)
    api("PUT", "tests/slow", {"bank": "slow", "design": DESIGN})
    session, go_on, loads, load_bank = api.start(), threading.Event(), [], stores.load_bank

    def slowly(*arguments):
        loads.append(go_on.wait(60))
        return load_bank(*arguments)

    monkeypatch.setattr(stores, "load_bank", slowly)
    crowd, misses = 2 * EXAMINEE_THREADS, []
    edition = stores.Store.edition
    monkeypatch.setattr(stores.Store, "edition", lambda *a: misses.append(a) or edition(*a))
    with ThreadPoolExecutor(crowd) as threads:
        started = threads.map(api.start, map(str, range(crowd)), ["slow"] * crowd)
        eventually(lambda: len(misses) >= crowd)
        assert api.answer(session, 1, response="B").status_code == 200
        assert api("GET", f"sessions/{session['id']}").json["position"] == 2
        assert loads == []
        go_on.set()
    assert [one["position"] for one in started] == [1] * crowd
    assert loads == [True]


def test_slow_lists_leave_connections_for_answers(api):
    session, go_on, reading = api.start(), threading.Event(), []

    @event.listens_for(api.database._reading, "before_cursor_execute")
    def hold(connection, cursor, statement, *_):
        if "FROM audit_events" in statement:
            reading.append(True)
            go_on.wait(60)

    with ThreadPoolExecutor(12) as threads:
        lists = [threads.submit(api, "GET", "audit") for _ in range(12)]
        eventually(lambda: len(reading) == MAX_LOW_PRIORITY_READS)
        status = api.answer(session, 1, session["token"], response="B").status_code
        assert (status, len(reading)) == (200, MAX_LOW_PRIORITY_READS)
        go_on.set()
    assert {one.result().status_code for one in lists} == {200}
