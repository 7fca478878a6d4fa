"""Files that the API is sent after the bank has moved on, and how items are found and ordered."""

import re

import pytest

from server.client.api import Client
from server.operations.access.keys import Role, create_key
from tests.server.client.test_commands import run
from tests.server.support import QUIZ, every, refusal

THREE = QUIZ.replace("**3**", "three")
FOUR = QUIZ.replace("**4**", "four")


def prompts(api):
    items = every(api, "banks/quiz/items")
    return [one["prompt"] for one in items if "**" not in one["prompt"]]


def test_a_file_does_not_undo_the_upload_of_another_key(api):
    api.upload("quiz", THREE, key=create_key(api.database, Role.ADMIN)[1])
    before, reply = api.stored(), api.upload("quiz", FOUR)
    assert (refusal(reply), api.stored()) == ((428, "edited_on_server"), before)
    assert "?base=1" in reply.json["message"]
    assert "the edits to secret-3" in reply.text

    merged = api.upload("quiz?base=1", FOUR)
    assert (merged.status_code, "secret-3" in merged.json["notes"][0]) == (201, True)
    assert api.upload("quiz?base=1", FOUR).status_code == 200
    assert prompts(api) == ["Which is three?", "Which is four?"]
    assert api.upload("quiz", FOUR.replace("**5**", "five")).status_code == 428

    clash = api.upload("quiz?base=1", QUIZ.replace("**3**", "drei"))
    (conflict,) = (one for one in clash.json["problems"] if one["place"])
    assert conflict["place"] == 'item "secret-3", question'
    assert ("three" in conflict["message"], "drei" in conflict["message"]) == (True, True)
    assert refusal(api.upload("quiz?base=9", THREE)) == (404, "not_found")


def test_an_edit_stays_safe_after_a_later_upload(api):
    api("PATCH", "banks/quiz/items/secret-3", {"prompt": "Which is three?"})
    assert api.upload("quiz", THREE.replace("**4**", "four")).status_code == 201
    assert refusal(api.upload("quiz", QUIZ)) == (428, "edited_on_server")


def test_a_script_may_overwrite_and_undo_its_own_uploads_and_is_told(api):
    api.upload("quiz", THREE)
    assert api.upload("quiz", QUIZ.replace("**3**", "drei")).json == {"name": "quiz", "version": 3}
    undone = api.upload("quiz", FOUR)
    assert undone.json["notes"] == ["Items put back as in version 1 (1): secret-3."]
    assert prompts(api) == ["Which is four?"]
    shorter = api.upload("quiz", FOUR.rpartition("secret-20")[0])
    assert shorter.json["notes"] == ["Items removed (1): secret-20."]


def test_a_script_may_remeasure_its_own_upload_whatever_came_before(api):
    def shifted(by):
        rows = (line.split(",", 2) for line in THREE.splitlines()[1:])
        return "\n".join([QUIZ.split("\n")[0], *(f"{a},{float(b) + by},{c}" for a, b, c in rows)])

    api("PATCH", "banks/quiz/items/secret-3", {"prompt": "Which is three?"})
    assert [api.upload("quiz", shifted(by)).status_code for by in (0.1, 0.2)] == [201, 201]


def test_a_merge_that_would_spoil_the_bank_is_refused(api):
    api("PATCH", "banks/quiz/items/secret-3", {"enemies": "secret-20"})
    reply = api.upload("quiz?base=1", QUIZ.rpartition("secret-20")[0])
    assert [one["place"] for one in reply.json["problems"]] == ['item "secret-3", enemies']


def test_versions_say_who_and_what_made_them(api):
    key_id, key = create_key(api.database, Role.ADMIN, "Kim")
    api("PATCH", "banks/quiz/items/secret-3", {"key": "A"}, key=key)
    api.upload("quiz?base=1&file=four.csv", FOUR)
    upload, edit, _ = (one["origin"] for one in every(api, "banks/quiz/versions"))
    assert edit.items() >= {"means": "edit", "key_id": key_id, "key_name": "Kim", "base": 1}.items()
    assert upload.items() >= {"means": "upload", "file": "four.csv", "merged": True}.items()


def test_publishing_merges_when_told_the_base_and_says_what_it_kept(live, tmp_path):
    def publish(text, *more, status=0):
        (path := tmp_path / "bank.csv").write_text(text)
        words = ("publish", path, "--name", "merged", "--length", 5, "--url", live.url, *more)
        return " ".join(run(*words, status=status, RASCHCAT_KEY=live.key).split())

    publish(QUIZ)
    Client(live.url, live.key).call("DELETE", "/banks/merged/items/secret-4")
    assert re.search("--merge.*--replace 2.*edits to secret-4", publish(THREE, status=2))
    said = publish(THREE, "--merge", 1)
    assert "Later changes are kept: the edits to secret-4" in said
    assert "on version 3 of bank" in said


def test_a_file_with_no_measures_merges_into_its_calibrated_bank(live, tmp_path):
    path, client = tmp_path / "original.csv", Client(live.url, live.key)
    rows = [f"q{k},{k}?,x,y,B" for k in range(8)]
    path.write_text("\n".join(["id,prompt,option_a,option_b,key", *rows]))

    def publish(length, *more, status=0):
        words = ("publish", path, "--name", "shared", "--length", length, "--url", live.url, *more)
        return " ".join(run(*words, status=status, RASCHCAT_KEY=live.key).split())

    client.accepted(client.request("PUT", "/api/v1/banks/shared", path.read_bytes()))
    measured = [f"{row},{k / 4}" for k, row in enumerate(rows)]
    calibrated = "\n".join(["id,prompt,option_a,option_b,key,difficulty", *measured])
    client.accepted(client.request("PUT", "/api/v1/banks/shared", calibrated.encode()))
    assert re.search("No item has a measure.*add --merge", publish(8, status=2))
    assert "on version 2 of bank" in publish(8, "--merge", 1)
    assert "No test was published" in publish(8, "--merge", 1, "--pretest-items", 2, status=2)


def test_differences_come_in_natural_order_page_after_page(api):
    ids = ["7", "007x", "Q1", "q2", "Q10", "Q10a", "Q100", "R" + "9" * 40]
    for difficulty in (0, 1):
        api.upload("ids", "id,difficulty\n" + "".join(f"{q},{difficulty}\n" for q in ids[::-1]))
    assert [one["id"] for one in every(api, "banks/ids/diff?limit=3")] == ids


@pytest.mark.parametrize(
    ("search", "found"),
    [("émile", "ac"), ("EMILE", "ac"), ("algebra", "b"), ("łódź", "Ł"), ("%", ""), ("ρίζα", "b")],
)
def test_a_search_ignores_case_and_accents(api, search, found):
    rows = ["a,Who is Émile?,Names", "b,ΡΊΖΑ?,Algebra", "c,E\u0301mile?,", "Ł,ŁÓDŹ?,"]
    api.upload("words", "\n".join(["id,prompt,content,kind,key", *(f"{r},text,x" for r in rows)]))
    items = every(api, f"banks/words/items?limit=1&search={search.replace('%', '%25')}")
    assert "".join(one["id"] for one in items) == found
