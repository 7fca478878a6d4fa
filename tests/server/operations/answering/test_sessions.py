import math

import pytest

from server.api.schemas import SessionSchema, StartedSessionSchema
from server.operations.administration import exports
from tests.server.support import refusal, rows, serving_in_process


def test_a_session_opens_on_the_nearest_item_with_no_estimate(api):
    session = api.start()
    assert StartedSessionSchema().validate(session) == {}
    assert (session["state"], session["position"], session["ability"]) == ("active", 1, None)
    assert session["url"] == f"http://localhost/take/{session['id']}#{session['token']}"
    assert session["item"]["id"] == "secret-10"
    assert "<strong>10</strong>" in session["item"]["prompt_html"]
    assert session["item"]["options"] == [{"id": "A", "html": "11"}, {"id": "B", "html": "10"}]
    assert api("GET", f"/take/{session['id']}", key="").mimetype == "text/html"


@pytest.mark.parametrize(("response", "sign"), [("B", 1), ("A", -1)])
def test_the_server_scores_a_choice(api, response, sign):
    session = api.answer(api.start(), 1, response=response).json
    assert session["ability"] == pytest.approx(sign * math.log(0.7 / 0.3))
    assert session["see"] == pytest.approx(1 / math.sqrt(0.7 * 0.3))
    assert session["extreme"] is True


def test_a_finished_session_takes_retries_and_nothing_else(api):
    session = api.start()
    assert refusal(api.answer(session, 2, score=1)) == (409, "wrong_position")
    assert refusal(api.answer(session, 0, score=1)) == (409, "wrong_position")
    for position in range(1, 6):
        last = api.answer(session, position, score=position % 2).json
    assert SessionSchema().validate(last) == {}
    assert (last["state"], last["stop_reason"], last["item"]) == ("finished", "length", None)
    assert api("GET", f"sessions/{session['id']}").json == last
    assert api.answer(session, 5, score=1).json == last
    assert api.answer(session, 2, score=0).json == last
    assert refusal(api.answer(session, 5, score=0)) == (409, "answer_conflict")
    assert refusal(api.answer(session, 5, response="B")) == (409, "answer_conflict")
    assert refusal(api.answer(session, 6, score=0)) == (409, "session_closed")
    assert api.start()["code"] == "no_attempts_left"


def test_starting_again_returns_the_active_session_and_replaces_its_token(api):
    first = api.start()
    api.answer(first, 1, score=1)
    again = api("POST", "tests/quiz/sessions", {"examinee": "ada"})
    assert (again.status_code, again.json["id"], again.json["position"]) == (200, first["id"], 2)
    assert api.answer(first, 2, key=first["token"], response="A").status_code == 401
    assert api.answer(first, 2, key=again.json["token"], response="A").status_code == 200


def test_a_bank_without_questions_takes_scores_only(api):
    api.upload("bare", "id,step1,step2\n007,-1,1\n")
    api("PUT", "tests/bare", {"bank": "bare", "design": {}})
    session = api.start(test="bare")
    assert session["item"] == {"id": "007", "options": []} | dict.fromkeys(
        ["kind", "prompt_html", "most_choices"]
    )
    assert refusal(api.answer(session, 1, response="A")) == (422, "invalid_input")
    assert refusal(api.answer(session, 1, score=3)) == (422, "invalid_input")
    assert api.answer(session, 1, score=2).json["stop_reason"] == "bank_exhausted"


def test_exports_hold_every_session_across_pages_and_no_formula(api, monkeypatch):
    monkeypatch.setattr(exports, "SESSIONS_PER_PAGE", 2)
    names = ["=1+1", 'Zoë "Z", jr', "c", "d", "e"]
    sessions = [api.answer(api.start(name), 1, response="A").json for name in names]
    results = rows(api("GET", "tests/quiz/results.csv").data)
    assert set(results[0]) == set(sessions[0]) - {"item"}
    assert [row["examinee"] for row in results] == ["'=1+1", *names[1:]]
    assert [float(row["ability"]) for row in results] == [one["ability"] for one in sessions]
    responses = rows(api("GET", "tests/quiz/responses.csv").data)
    assert ",".join(responses[0]) == (
        "person,item,score,response,position,seconds,examinee,start,bank_version,adaptive,kind,"
        "wording"
    )
    assert [tuple(row.values())[:5] for row in responses] == [
        (session["id"], "secret-10", "0", "A", "1") for session in sessions
    ]


def test_links_and_cross_origin_calls_follow_the_settings(tmp_path):
    with serving_in_process(
        tmp_path,
        RASCHCAT_PUBLIC_URL="https://tests.example.org/",
        RASCHCAT_CORS_ORIGINS="https://a.example, https://b.example/",
    ) as api:
        assert api.start()["url"].startswith("https://tests.example.org/take/")
        for origin, allowed in [("https://b.example",) * 2, ("https://c.example", None)]:
            reply = api("OPTIONS", "sessions/x/answers/1", key="", headers={"Origin": origin})
            assert (reply.status_code, reply.access_control_allow_origin) == (200, allowed)


def test_no_other_origin_is_allowed_by_default(api):
    reply = api("GET", "/healthz", headers={"Origin": "https://a.example"})
    assert (reply.json, reply.access_control_allow_origin) == ({"status": "ok"}, None)


def test_a_response_is_stored_and_compared_in_one_spelling(api):
    session = api.start()
    assert [api.answer(session, 1, response=sent).status_code for sent in (" b ", "B")] == [200] * 2
    assert rows(api("GET", "tests/quiz/responses.csv").data)[0]["response"] == "B"
