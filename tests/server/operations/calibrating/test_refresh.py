"""From stored answers to an accepted bank, and from a pilot to an adaptive test."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit

import raschcat as rc
from raschcat.cli import main
from server.client.api import Client, Reply
from server.jobs import records
from server.jobs.work import perform
from server.operations.answering.sessions import Answer, Submission, submit_answers
from server.operations.delivery.admission import start_session
from tests.server.operations.delivery.sitting import NINE, Sitting
from tests.server.support import refusal, serving_in_process

TRUE = {f"q{k}": (k * 5 % 8 - 3.5) / 3 for k in range(8)}
PERSONS = 60


def bank(measured):
    rows = (
        f"{item},{b if k < measured else ''},{'pretest' if k >= measured > 0 else ''},{k}?,x,y,B"
        for k, (item, b) in enumerate(TRUE.items())
    )
    return "\n".join(["id,difficulty,status,prompt,option_a,option_b,key", *rows])


def sit(api, text, **design):
    assert api.upload("quiz", text).status_code == 201
    sitting, random = Sitting(api), np.random.default_rng(0)
    sitting.publish(**design)
    for person, ability in enumerate(random.normal(0, 1.3, PERSONS)):
        record = start_session(sitting.store, "quiz", str(person), seed=person).record
        while record.position:
            right = random.random() < expit(ability - TRUE[record.given[-1]])
            answer = Submission(record, record.position, Answer("AB"[int(right)]), NINE)
            (record,) = submit_answers(sitting.store, [answer])
    return sitting


def work(api):
    claim = records.claim_next(api.database)
    claim.finish(perform(api.database, claim.job, lambda done, total: None))


def propose(api):
    job = api("POST", "jobs/refresh", {"test": "quiz", "min_answers": 30}).json["id"]
    assert refusal(api("POST", f"jobs/{job}/accept", {})) == (409, "job_not_done")
    work(api)
    proposal = api("GET", f"jobs/{job}/result.json").json
    return proposal, lambda **body: api("POST", f"jobs/{job}/accept", body)


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    with serving_in_process(path := tmp_path_factory.mktemp("taken"), publish=False) as api:
        sit(api, bank(6), length=6, pretest_items=2, item_time_limit=60)
    return path


@pytest.fixture
def sitting(taken, tmp_path):
    with serving_in_process(shutil.copytree(taken, tmp_path / "copy"), publish=False) as api:
        yield Sitting(api)


def edit(api, item, **cells):
    assert api("PATCH", f"banks/quiz/items/{item}", cells).status_code in (200, 201)


def test_accepting_by_parts_and_twice_leaves_the_scale_and_sessions_alone(sitting):
    api, running = sitting.api, sitting.take("running", "BA")
    results, (_, accept) = sitting.exported("results"), propose(api)
    assert accept(items=["q6"]).json["applied"] == ["q6"]
    whole = accept(publish=True).json
    assert (whole["applied"], whole["bank_version"], whole["test_version"]) == (["q7"], 3, 2)
    stored = api.stored()
    assert accept(publish=True).json == whole | {"applied": []}
    assert api.stored() == stored
    assert sitting.exported("results") == results

    items = api("GET", "banks/quiz/items").json["items"]
    assert [item["difficulty"] for item in items[:6]] == list(TRUE.values())[:6]
    assert all(abs(item["difficulty"] - TRUE[item["id"]]) < 3 * item["se"] for item in items[6:])
    assert {item["status"] for item in items} == {"active"}
    assert api.answer(running, 3, response="B").json["test_version"] == 1
    assert api.start("later")["test_version"] == 2


def test_a_proposal_gives_way_to_later_edits(sitting):
    api, (_, accept) = sitting.api, propose(sitting.api)
    edit(api, "q6", key="A")
    stored = api.stored()
    assert refusal(accept()) == (409, "proposal_outdated")
    assert refusal(accept(items=["q0"])) == (422, "invalid_input")
    assert refusal(accept(items=["q7"], design={"pretest_items": 5})) == (422, "invalid_input")
    assert api.stored() == stored
    edit(api, "q0", difficulty=2)
    assert refusal(accept(items=["q7"])) == (409, "proposal_outdated")
    edit(api, "q0", difficulty=TRUE["q0"])
    edit(api, "q7", content="sums")
    assert accept(items=["q7"]).json["applied"] == ["q7"]
    assert api("GET", "banks/quiz/items/q7").json["content"] == "sums"
    assert api("GET", "banks/quiz/items/q6").json["key"] == "A"


def test_answers_that_should_not_count_stay_out(sitting):
    api = sitting.api
    sitting.post(sitting.take("cheat", "BBB"), "void")
    late = api.start("late")
    sitting.seconds += 61
    sitting.read(late)
    edit(api, "q6", key="A")
    edit(api, "q0", prompt="Another question?")
    edit(api, "q1", content="sums")
    proposal, _ = propose(api)
    counts = {why: count for why, count in proposal["left_out"].items() if count}
    assert counts == {"void": 3, "timed_out": 1, "changed": PERSONS}
    answers = {item["id"]: item["answers"] for item in proposal["items"]}
    assert answers == dict.fromkeys(TRUE, PERSONS) | {"q0": 0}


def test_a_pilot_asks_for_fewer_answers_by_default(tmp_path):
    with serving_in_process(tmp_path, publish=False) as api:
        sit(api, bank(0), pilot=True, length=3)
        job = api("POST", "jobs/refresh", {"test": "quiz"}).json
        work(api)
        items = api("GET", f"jobs/{job['id']}/result.json").json["items"]
    measured = [item for item in items if item["action"] == "activate"]
    assert (job["request"]["min_answers"], len(measured) >= 6) == (10, True)
    assert all(abs(item["new"] - TRUE[item["id"]]) < 3 * item["se"] for item in measured)


def test_a_pilot_scores_nobody_and_becomes_an_adaptive_test(tmp_path):
    with serving_in_process(tmp_path, publish=False) as api:
        sitting = sit(api, bank(0), pilot=True, length=7)
        assert "pilot" in api("PUT", "tests/other", {"bank": "quiz", "design": {}}).text
        whole, ended = sitting.take("whole", "BABABAB"), sitting.take("ended", "BAB")
        sitting.post(ended, "end")
        assert sitting.differences(whole) == sitting.differences(ended) == []
        assert api("POST", "tests/quiz/rescore", {"without": ["q0"]}).status_code == 200
        assert api("POST", "tests/quiz/rescore", {"reset": True}).status_code == 200
        results = sitting.exported("results")
        told = ("ability", "see", "extreme", "decision", "interval_low", "original_ability")
        assert {row[name] for row in results for name in told} == {""}
        firsts = {row["item"] for row in sitting.exported("responses") if row["position"] == "1"}
        assert firsts == TRUE.keys()

        _, accept = propose(api)
        assert refusal(accept(publish=True)) == (422, "invalid_input")
        assert accept(design={"length": 4}).json["test_version"] == 2
        items = api("GET", "banks/quiz/items").json["items"]
        assert all(abs(item["difficulty"] - TRUE[item["id"]]) < 3 * item["se"] for item in items)
        assert sitting.take("first", "BABA")["ability"] is not None
        assert sitting.exported("results")[:-1] == results


@pytest.mark.parametrize("keys", [{"length": None}, {"show_result": "all"}, {"max_exposure": 0.5}])
def test_a_pilot_refuses_keys_that_need_measures(keys):
    with pytest.raises(rc.InputError, match=next(iter(keys))):
        rc.Design(**{"pilot": True, "length": 5} | keys)


def test_the_command_proposes_and_accepts(sitting, monkeypatch):
    api = sitting.api

    def request(_, method, path, body=None):
        reply = api(method, path, body)
        if reply.status_code == 202:
            work(api)
        return Reply(reply.status_code, reply.headers, reply.data)

    def run(*words, status=0):
        words = ["refresh", *words, "--url", "http://127.0.0.1"]
        result = CliRunner().invoke(main, words, env={"RASCHCAT_KEY": api.key})
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.setattr(Client, "request", request)
    assert "Seen too rarely to judge (8)" in run("quiz")
    job = json.loads(run("quiz", "--min-answers", "30", "--json"))["job"]
    assert "no proposal for" in run("other", "--accept", job, status=2)
    assert "Items changed: 1." in run("quiz", "--accept", job, "--only", "q7")
    assert 'Test "quiz" is at version 2' in run("quiz", "--accept", job, "--publish")
