import pytest

from server.operations.delivery import practice
from server.operations.publishing import tests as publishing
from server.operations.publishing.banks import find_bank
from tests.server.support import QUIZ, refusal

OTHER = QUIZ.replace("Which is", "Find")
CONFLICT = (409, "practice_conflict")


def put(api, name, bank, practice):
    return api("PUT", f"tests/{name}", {"bank": bank, "design": {"practice": practice}})


def practise(api, name):
    return api("POST", f"tests/{name}/practice", key="")


def test_anyone_may_take_a_practice_test_and_no_other(sitting, api):
    assert practise(api, "quiz").json == practise(api, "unknown").json
    assert refusal(practise(api, "quiz")) == (404, "not_found")
    api.upload("open", OTHER)
    sitting.publish("open", "open", length=1, practice=True, show_result="score")
    one, two = practise(api, "open").json, practise(api, "open").json
    assert (one["item"]["id"], one["start"]) == (None, None)
    assert one["examinee"] != two["examinee"]
    assert api.answer(one, 1, key=one["token"], response="B").json["ability"] > 0


@pytest.mark.parametrize("first", [False, True])
def test_the_two_kinds_share_no_bank_and_no_question(api, first):
    api.upload("a", OTHER)
    assert put(api, "first", "a", first).status_code == 201
    disguised = "id,difficulty,prompt,option_a,option_b,key\nx,1,FIND  **3**?,3,4,A\n"
    api.upload("b", disguised + "y,0,New?,1,2,A\n")
    api.upload("a", QUIZ.replace("Which is", "Pick"))
    assert refusal(put(api, "second", "a", not first)) == CONFLICT
    reply = put(api, "second", "b", not first)
    assert refusal(reply) == CONFLICT
    assert [problem["place"] for problem in reply.json["problems"]] == ['item "x"']
    assert put(api, "second", "b", first).status_code == 201


def test_a_test_changes_kind_only_while_that_gives_nothing_away(sitting, api):
    session = api.start()
    assert refusal(put(api, "quiz", "quiz", True)) == CONFLICT
    sitting.post(session, "end")
    for kind in (True, False, True):
        assert put(api, "quiz", "quiz", kind).status_code == 201
    sitting.post(practise(api, "quiz").json, "end")
    assert refusal(put(api, "quiz", "quiz", False)) == CONFLICT


def test_a_rival_that_is_published_during_the_check_is_noticed(api, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        separation = publishing.Separation(*arguments)
        assert put(api, "closed", "a", False).status_code == 201
        return separation

    api.upload("a", OTHER)
    monkeypatch.setattr(publishing, "Separation", overtaken)
    assert refusal(put(api, "open", "a", True)) == CONFLICT


def test_a_practice_test_needs_questions(api):
    api.upload("bare", "id,difficulty\na,0\n")
    assert refusal(put(api, "open", "bare", True)) == (422, "invalid_input")


def test_of_the_banks_that_share_no_prompt_only_the_prompts_are_read(api, monkeypatch):
    for name in "abc":
        api.upload(name, QUIZ.replace("Which is", name))
        put(api, name, name, False)
    api.upload("open", OTHER)
    read, own = [], find_bank(api.database, "open")
    read_items = practice.read_items
    monkeypatch.setattr(practice, "read_items", lambda *of: read.append(of[1]) or read_items(*of))
    rivals = practice.Separation(api.database, "open", practice=True).rivals
    practice.check_separation(api.database, own, rivals, practice=True)
    assert (len(rivals), read) == (4, [own])
