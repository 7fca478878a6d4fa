import json

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from raschcat.cli import main
from server.store.tables import answers, sessions
from tests.server.operations.delivery.sitting import picked
from tests.server.support import QUIZ, refusal

GRADED = {"length": 5, "cut": 0, "classifier": "ci", "scale_origin": 500, "scale_unit": 100}
FIXED = GRADED | {"selector": "fixed"}
RESULT = ("ability", "see", "scaled_score", "decision")
SCORE = {"ability", "see", "extreme", "scaled_score", "interval_low", "interval_high"}


def rescore(api, **correction):
    return api("POST", "tests/quiz/rescore", correction)


def test_a_score_is_reported_on_the_scale_with_its_interval(sitting):
    sitting.publish(**GRADED, interval_level=0.9)
    session = sitting.take("ada", "BBABB")
    score, reach = 500 + 100 * session["ability"], 164.48536 * session["see"]
    told = picked(session, "scaled_score", "interval_low", "interval_high")
    assert told == pytest.approx((score, score - reach, score + reach))
    assert session["decision"] == "pass"


@pytest.mark.parametrize(
    ("show", "seen"),
    [(None, set()), ("decision", {"decision"}), ("score", SCORE), ("all", {*SCORE, "decision"})],
)
def test_the_examinee_sees_what_the_design_shows_and_only_at_the_end(sitting, api, show, seen):
    def visible():
        view = sitting.read(session, key=session["token"])
        return {name for name in (*SCORE, "decision", "original_ability") if view[name] is not None}

    sitting.publish(**GRADED, show_result=show)
    session = sitting.take("ada", "BBAB")
    assert visible() == set()
    api.answer(session, 5, response="B")
    assert visible() == seen
    sitting.post(session, "void")
    assert visible() == set()


def test_an_ended_session_keeps_its_estimate_and_takes_no_more(sitting, api):
    session = sitting.take("ada", "BA")
    ended = sitting.post(session, "end").json
    assert picked(ended, "state", "stop_reason", "item") == ("finished", "ended", None)
    assert ended["ability"] == pytest.approx(session["ability"])
    assert refusal(api.answer(session, 3, response="B")) == (409, "session_closed")
    assert sitting.post(session, "end").json == ended
    assert sum("session.end" in row for row in api.stored()) == 1
    assert sitting.differences(session) == []


def test_a_void_session_has_no_result_and_gives_its_attempt_back(sitting, api):
    sitting.publish(**GRADED, max_attempts=2)
    first, _ = sitting.take("ada", "BBBAB"), sitting.take("ada", "BBBAB")
    assert api.start()["code"] == "no_attempts_left"
    void = sitting.post(first, "void").json
    assert picked(void, "state", *RESULT) == ("void", None, None, None, None)
    assert picked(void, *(f"original_{name}" for name in RESULT)) == picked(first, *RESULT)
    assert first["id"] not in {row["person"] for row in sitting.exported("responses")}
    assert api.start()["state"] == "active"
    assert sitting.differences(first) == []


def test_a_corrected_key_gives_the_result_of_answering_under_that_key(sitting, api):
    sitting.publish(**FIXED | {"cut": -2})
    wronged, right = sitting.take("ada", "ABBAA"), sitting.take("bob", "BBBAA")
    sitting.take("cy", "A")
    api.upload("quiz", QUIZ.replace("?,1,0,B", "?,1,0,A"))
    counts = {"finished": 2, "changed": 2, "decisions_changed": 2, "active": 1}
    assert rescore(api, bank_version=2).json == counts
    now = sitting.read(wronged)
    assert picked(now, *RESULT) == pytest.approx(picked(right, *RESULT))
    assert picked(now, *(f"original_{name}" for name in RESULT)) == picked(wronged, *RESULT)
    row = sitting.exported("results")[0]
    assert picked(row, "decision", "original_decision") == ("pass", "fail")
    assert sitting.exported("responses")[0]["score"] == "1"
    assert rescore(api, bank_version=2).json["changed"] == 0
    assert sitting.differences(wronged) == []


def test_items_left_out_add_up_until_a_reset(sitting, api):
    sitting.publish(**FIXED)
    session = sitting.take("ada", "BABAB")
    three = sitting.take("bob", "BAB")
    rescore(api, without=["secret-4"])
    rescore(api, without=["secret-3"])
    assert picked(sitting.read(session), "ability", "see") == pytest.approx(
        picked(three, "ability", "see")
    )
    rescore(api, reset=True)
    assert picked(sitting.read(session), *RESULT) == picked(session, *RESULT)


def test_a_retake_on_the_last_unseen_item_decides_nothing(sitting):
    sitting.publish(length=20, selector="fixed")
    sitting.take("ada", "A" * 20)
    sitting.publish(cut=0, classifier="ci", max_attempts=2)
    again = sitting.take("ada", "B")
    assert picked(again, "stop_reason", "decision") == ("bank_exhausted", None)
    assert sitting.differences(again) == []


def test_a_corrected_key_reaches_an_expired_session(sitting, api):
    sitting.publish(**FIXED)
    wronged, right = sitting.take("ada", "ABA"), sitting.take("bob", "BBA")
    sitting.seconds = 86_400
    api.upload("quiz", QUIZ.replace("?,1,0,B", "?,1,0,A"))
    assert rescore(api, bank_version=2).json["changed"] == 2
    now = sitting.read(wronged)
    assert picked(now, "state", "decision") == ("expired", None)
    assert now["ability"] == pytest.approx(right["ability"])
    assert sitting.exported("responses")[0]["score"] == "1"
    assert sitting.differences(wronged) == []


def test_a_dropped_item_does_not_make_a_test_too_short_to_decide(sitting, api):
    sitting.publish(min_items=4, cut=-3, classifier="ci", selector="fixed", time_limit=60)
    session = sitting.take("ada", "BBAB")
    sitting.seconds = 60
    assert rescore(api, without=["secret-2"]).json["changed"] == 1
    assert picked(sitting.read(session), "original_decision", "decision") == ("pass", "pass")


def test_a_version_too_old_to_correct_any_session_is_refused(sitting, api):
    api.upload("quiz", QUIZ.replace("?,1,0,B", "?,1,0,A"))
    api("PUT", "tests/quiz", {"bank": "quiz", "bank_version": 2, "design": FIXED})
    sitting.take("ada", "BBABA")
    assert refusal(rescore(api, bank_version=1)) == (422, "invalid_input")


def test_a_calibration_starts_from_the_corrected_key(sitting, api):
    def version():
        return api("POST", "jobs/calibrate-test", {"test": "quiz"}).json["request"]["bank_version"]

    sitting.publish(**FIXED)
    sitting.take("ada", "ABBAA")
    sitting.take("bob", "A")
    api.upload("quiz", QUIZ.replace("?,1,0,B", "?,1,0,A"))
    assert version() == 1
    rescore(api, bank_version=2)
    assert version() == 2
    rescore(api, reset=True)
    assert version() == 1


def test_options_that_only_moved_change_no_result(sitting, api):
    sitting.publish(**FIXED)
    sitting.take("ada", "BABAB")
    api.upload("quiz", QUIZ.replace("?,1,0,B", "?,0,1,A"))
    assert rescore(api, bank_version=2).json["changed"] == 0


def test_a_rescoring_that_cannot_be_done_changes_nothing(sitting, api):
    sitting.publish(**FIXED)
    sitting.take("ada", "BABAB")
    api.upload("quiz", QUIZ.replace("secret-0,", "renamed,"))
    before = api.stored()
    for correction in ({}, {"bank_version": 2}, {"bank_version": 3}, {"without": ["secrte-1"]}):
        assert refusal(rescore(api, **correction)) == (422, "invalid_input")
    assert api.stored() == before
    assert rescore(api, bank_version=2, without=["secret-0"]).json["changed"] == 1


@pytest.mark.parametrize(
    ("table", "change", "told"),
    [
        (answers, {"ability": 0.123}, "the engine's estimate"),
        (answers, {"response": "A"}, "does not score 1"),
        (answers, {"score": 0}, "not those that the session lists"),
        (sessions, {"start": 2.0}, "the engine gives"),
        (sessions, {"ability": 3.0}, "The engine's result"),
        (sessions, {"decision": "fail"}, "The engine's result"),
    ],
)
def test_a_replay_notices_an_altered_record(sitting, api, table, change, told):
    sitting.publish(**GRADED)
    session = sitting.take("ada", "BBABB")
    assert sitting.differences(session) == []
    api.database.write(lambda connection: connection.execute(update(table), change))
    assert told in sitting.differences(session)[0]


@pytest.mark.parametrize("cap", [1, 0.3])
def test_the_replay_command_shows_the_path_and_says_what_it_checked(
    sitting, api, storage, tmp_path, cap
):
    def run(*words):
        return CliRunner().invoke(main, ["replay", *words, "--data", str(tmp_path)], env=storage)

    sitting.publish(length=5, max_exposure=cap)
    *_, session = (sitting.take(name, "BABBA") for name in "abc")
    found = json.loads(run(session["id"], "--json").stdout)
    assert picked(found, "agrees", "choices_checked") == (True, cap == 1)
    assert [step["response"] for step in found["steps"]] == list("BABBA")
    assert ("not the choice of items" in run(session["id"]).stdout) == (cap < 1)
    api.database.write(lambda connection: connection.execute(update(answers), {"see": 9}))
    assert (run(session["id"]).exit_code, run("unknown").exit_code) == (1, 2)


def test_the_replay_command_gives_the_result_that_now_stands(sitting, api, storage, tmp_path):
    def run(*words):
        words = ["replay", session["id"], *words, "--data", str(tmp_path)]
        return CliRunner().invoke(main, words, env=storage).stdout

    sitting.publish(length=5)
    session = sitting.take("ada", "BABBA")
    before = json.loads(run("--json"))
    assert (before["rescored"], "rescored" in run()) == (False, False)
    api("POST", f"tests/{before['test']}/rescore", {"without": [before["steps"][0]["item"]]})
    now, after = api("GET", f"sessions/{session['id']}").json["ability"], json.loads(run("--json"))
    assert after["current_result"]["ability"] == now != after["ability"] == before["ability"]
    assert (after["rescored"], f"now has an ability of {now:.3f}" in run()) == (True, True)
    api("POST", f"sessions/{session['id']}/void")
    assert "now has no result" in run()
