"""A correction reaches every session that meets its items, whenever the session ends."""

import pytest
from sqlalchemy import insert

from server.store.tables import corrections
from tests.server.operations.delivery.sitting import NINE, picked
from tests.server.support import QUIZ

FIXED = {"length": 5, "selector": "fixed", "cut": -2, "classifier": "ci", "show_result": "all"}
RESULT = ("ability", "see", "decision")
REKEYED = QUIZ.replace("?,1,0,B", "?,1,0,A")


def rescore(api, **correction):
    reply = api("POST", "tests/quiz/rescore", correction)
    assert reply.status_code == 200, reply.json
    return reply.json


def finish(api, session, responses):
    """The reply to the last answer, as the examinee gets it."""
    for position, response in enumerate(responses, session["position"]):
        reply = api.answer(session, position, session["token"], response=response).json
    return reply


@pytest.mark.parametrize("design", [FIXED, {"length": 5, "show_result": "all", "start": -2.5}])
@pytest.mark.parametrize("correction", [{"bank_version": 2}, {"without": ["secret-0"]}])
def test_the_same_answers_give_one_result_before_during_and_after(sitting, api, design, correction):
    sitting.publish(**design)
    before, during = sitting.take("ada", "ABBAA", seed=1), sitting.take("bob", "AB", seed=1)
    api.upload("quiz", REKEYED)
    assert rescore(api, **correction)["active"] == 1
    corrected = sitting.read(before)
    assert corrected["ability"] > before["ability"] + 0.1
    ended = [finish(api, during, "BAA"), finish(api, api.start("cy", seed=1), "ABBAA")]
    assert [picked(one, *RESULT) for one in ended] == [picked(corrected, *RESULT)] * 2
    rows = sitting.exported("results")
    assert len({picked(row, "ability", "original_ability") for row in rows}) == 1
    assert [sitting.differences(one) for one in ended] == [[], []]


@pytest.mark.parametrize("ending", ["time", "ended", "abandoned"])
def test_a_session_that_is_cut_short_is_corrected(sitting, api, ending):
    sitting.publish(**FIXED, time_limit=60 if ending == "time" else None)
    wronged, right = sitting.take("ada", "ABA"), sitting.take("bob", "BBA")
    api.upload("quiz", REKEYED)
    assert rescore(api, bank_version=2)["finished"] == 0
    if ending == "ended":
        assert sitting.post(wronged, "end").json["ability"] == pytest.approx(right["ability"])
    sitting.seconds = 86_400
    row = sitting.exported("results")[0]
    assert (row["stop_reason"], float(row["ability"])) == (ending, pytest.approx(right["ability"]))


def test_a_correction_that_was_interrupted_is_finished_by_the_next_reader(sitting, api):
    sitting.publish(**FIXED)
    ada, _ = (sitting.take(name, "ABBAA") for name in ("ada", "bob"))
    right = sitting.take("cy", "BBBAA")["ability"]
    api.upload("quiz", REKEYED)
    row = {"test": "quiz", "number": 1, "test_version_id": 2, "bank_version_id": 2}
    row |= {"without": [], "reset": False, "created_at": NINE}
    api.database.write(lambda db: db.execute(insert(corrections).values(row)))
    assert sitting.read(ada)["ability"] == pytest.approx(right)
    assert float(sitting.exported("results")[1]["ability"]) == pytest.approx(right)


def test_a_reset_reaches_later_sessions_too_and_a_repeat_stores_nothing(sitting, api):
    sitting.publish(**FIXED)
    plain = sitting.take("ada", "ABBAA")
    rescore(api, without=["secret-0"])
    stored = api.stored()
    assert rescore(api, without=["secret-0"])["changed"] == 0
    assert api.stored() == stored
    rescore(api, reset=True)
    later = sitting.take("bob", "ABBAA")
    assert picked(later, "ability", "rescored_at") == (plain["ability"], None)


@pytest.mark.parametrize(
    ("bank", "still_dropped"),
    [(QUIZ.replace("**7**", "seven"), True), (QUIZ.replace("**0**", "zero"), False)],
    ids=["another item edited", "its question mended"],
)
def test_a_dropped_item_stays_out_until_its_question_changes(sitting, api, bank, still_dropped):
    sitting.publish(**FIXED)
    rescore(api, without=["secret-0"])
    api.upload("quiz", bank)
    api("PUT", "tests/quiz", {"bank": "quiz", "bank_version": 2, "design": FIXED})
    assert bool(sitting.take("ada", "ABBAA")["rescored_at"]) == still_dropped


def test_a_later_answer_that_the_corrected_bank_cannot_score_is_left_out(sitting, api):
    sitting.publish(**FIXED)
    four = sitting.take("ada", "BABA")
    sitting.post(four, "void")
    api.upload("quiz", QUIZ.replace("secret-4,", "renamed,"))
    rescore(api, bank_version=2)
    later = sitting.take("bob", "BABAB")
    assert picked(later, "ability", "see") == pytest.approx(picked(four, "ability", "see"))


def test_an_answer_that_was_left_out_counts_again_under_a_version_that_can_score_it(sitting, api):
    sitting.publish(**FIXED)
    early, late = sitting.take("ada", "BABA"), sitting.take("bob", "BABA")
    api.upload("quiz", QUIZ.replace("secret-4,", "renamed,"))
    rescore(api, bank_version=2)
    left_out = finish(api, early, "B")["ability"]
    api.upload("quiz", REKEYED)
    rescore(api, bank_version=3)
    counted = finish(api, late, "B")["ability"]
    assert sitting.read(early)["ability"] == counted != left_out
