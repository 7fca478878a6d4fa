"""On our page a question's clock waits, for 15 seconds at most, until the question is drawn."""

import random
from functools import partial

import pytest

from server.operations.delivery.outages import give_back
from tests.server.operations.delivery.sitting import NINE, Sitting, at, picked
from tests.server.support import refusal


class Page:
    """The calls that the page's script makes."""

    def __init__(self, api, roster="examinee\nada"):
        reply = api("POST", "tests/quiz/invitations", data=roster, content_type="text/csv")
        (sent,) = reply.json["invitations"]
        self.api, self.id, self.token = api, sent["session"], sent["token"]
        self.digest = self.screen()["instructions_digest"]

    def call(self, method, path, body=None):
        return self.api(method, f"/take/{self.id}/{path}", body, key=self.token)

    def screen(self):
        return self.call("GET", "screen").json

    def start(self, position=1):
        return self.call(
            "POST", "start", {"instructions_digest": self.digest, "position": position}
        )

    def drawn(self, position):
        return self.call("PUT", f"drawn/{position}").json["session"]

    def answer(self, position):
        return self.api.answer({"id": self.id}, position, key=self.token, response="B")

    def allowances(self):
        stored = self.api("GET", f"sessions/{self.id}/answers").json["items"]
        return [answer["allowance_seconds"] for answer in stored]


@pytest.fixture
def sitting(api):
    sitting = Sitting(api)
    sitting.publish(length=5, item_time_limit=8)
    return sitting


def test_replies_that_are_lost_for_11_seconds_cost_no_time(sitting, api):
    page = Page(api)
    page.start()
    sitting.seconds = 11
    assert page.start().json["session"]["position"] == 1
    assert page.drawn(1)["deadline"] == at(19)
    sitting.seconds = 18
    page.answer(1)
    sitting.seconds = 29
    assert picked(page.answer(1).json, "position", "timed_out") == (2, 0)
    assert page.drawn(2)["deadline"] == at(37)
    assert page.answer(2).status_code == 200
    assert page.allowances() == [11, 11]
    assert sitting.differences({"id": page.id}) == []


def test_the_allowance_is_given_once_and_is_15_seconds_at_most(sitting, api):
    page = Page(api)
    page.start()
    sitting.seconds = 1
    assert page.drawn(1)["deadline"] == at(9)
    sitting.seconds = 6
    assert page.drawn(1)["deadline"] == page.screen()["session"]["deadline"] == at(9)
    # A report that comes before its question is issued counts for nothing.
    page.drawn(2)
    assert page.answer(1).json["deadline"] == at(6 + 15 + 8)
    sitting.seconds = 26
    assert page.drawn(2)["deadline"] == at(29)
    sitting.seconds = 29
    assert refusal(page.answer(2)) == (409, "too_late")
    assert page.allowances() == [1, 15]


def test_no_late_repeat_hands_out_the_question_after_a_timeout(sitting, api):
    page = Page(api)
    page.start()
    page.answer(1)
    sitting.seconds = 60
    assert picked(page.answer(1).json, "position", "item", "deadline") == (3, None, None)
    for late in (page.start(1).json, page.start(2).json, page.screen()):
        assert (late["stage"], late["session"]["item"]) == ("paused", None)
    assert page.drawn(3)["item"] is None
    sitting.seconds = 600
    assert page.start(3).json["session"]["item"]
    assert picked(page.drawn(3), "timed_out", "deadline") == (1, at(608))


def test_a_session_that_a_key_started_gets_the_allowance_only_once_the_page_has_it(sitting, api):
    session = api.start()
    api("GET", f"/take/{session['id']}/screen")
    assert api.answer(session, 1, key=session["token"], response="B").json["deadline"] == at(8)
    screen = api("GET", f"/take/{session['id']}/screen", key=session["token"]).json
    assert screen["session"]["deadline"] == at(23)


def test_an_outage_before_the_question_is_drawn_is_not_given_twice(sitting, api):
    page = Page(api)
    page.start()
    sitting.seconds = 42
    api.database.write(partial(give_back, sitting.store, began_at=NINE + 1, ended_at=NINE + 41))
    assert page.drawn(1)["deadline"] == at(50)


def test_the_whole_tests_limit_is_not_lengthened(sitting, api):
    sitting.publish(length=5, item_time_limit=8, time_limit=12)
    page = Page(api)
    page.start()
    sitting.seconds = 10
    assert picked(page.drawn(1), "deadline", "ends_at") == (at(12), at(12))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_delays_a_question_drawn_within_15_seconds_has_its_whole_time(
    sitting, api, seed
):
    rng = random.Random(seed)
    sitting.publish(length=12, item_time_limit=8, max_exposure=0.9)
    page, lost = Page(api, "examinee,extra_time_percent\nada,25"), 0
    for position in range(1, 13):
        page.start(position)
        delay, thinking = rng.choice([0, 3, 15, 19]), rng.choice([0, 5, 9.5, 10])
        sitting.seconds += delay
        page.drawn(position)
        sitting.seconds += thinking
        in_time = max(delay - 15, 0) + thinking < 10
        assert (page.answer(position).status_code == 200) == in_time
        lost += not in_time
    assert picked(page.screen()["session"], "state", "timed_out") == ("finished", lost)
    assert sitting.differences({"id": page.id}) == []
