from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from cat.design import Design
from cat.errors import InputError
from itembank.formats.banks.bank_file import bank_records, parse_bank
from server.client.api import Client
from server.client.upload import publish_file
from server.operations.administration.edits import Edit, edit_bank
from server.operations.publishing import banks
from server.operations.publishing.uploads import upload_bank
from server.store.tables import bank_items, item_records
from tests.server.support import QUIZ, another_worker, bank_text, every, refusal, rows

ITEMS = "banks/quiz/items"
NEW = {"id": "new", "difficulty": 0.5, "prompt": "Why?", "option_a": "x", "option_b": "y"}
NEW |= {"key": "A"}


def export(api, name="quiz", query=""):
    return api("GET", f"banks/{name}/bank.csv{query}").data


def records(data):
    return bank_records(parse_bank(data, "bank"))


def test_each_change_makes_a_version_and_earlier_ones_stay(api):
    replies = [
        api("POST", ITEMS, NEW),
        api("PATCH", f"{ITEMS}/secret-3", {"Key": "A", "author": " kim "}),
        api("DELETE", f"{ITEMS}/secret-4"),
    ]
    assert [(one.status_code, one.json["version"]) for one in replies] == [
        (201, version) for version in (2, 3, 4)
    ]
    assert api("GET", f"{ITEMS}/new").json == NEW | {"status": "active"}
    assert api("GET", f"{ITEMS}/secret-3?version=2").json["key"] == "B"
    assert refusal(api("GET", f"{ITEMS}/new?version=1")) == (404, "not_found")
    assert records(export(api, query="?version=1")) == records(QUIZ.encode())
    assert every(api, "banks/quiz/diff?from=1&limit=2") == [
        {
            "id": "new",
            "change": "added",
            "fields": {
                name: {"from": None, "to": value}
                for name, value in (NEW | {"status": "active"}).items()
                if name != "id"
            },
        },
        {
            "id": "secret-3",
            "change": "changed",
            "fields": {"key": {"from": "B", "to": "A"}, "author": {"from": None, "to": "kim"}},
        },
        {
            "id": "secret-4",
            "change": "changed",
            "fields": {"status": {"from": "active", "to": "retired"}},
        },
    ]
    assert api("GET", "banks/quiz/diff?from=2&to=1").json["items"][0]["change"] == "removed"
    for table in (bank_items, item_records):
        assert api.database.row(select(func.count()).select_from(table))[0] == 21 + 3


def test_a_test_takes_up_an_edit_only_when_it_is_published_on_it(api):
    everything = [{"id": f"secret-{k}", "key": "A"} for k in range(21)]
    assert api("PATCH", ITEMS, {"edit": everything}).json["version"] == 2
    before = api.start("before")
    api("PUT", "tests/quiz", {"bank": "quiz", "bank_version": 2, "design": {"length": 5}})
    assert api.answer(before, 1, response="A").json["ability"] < 0
    assert api.answer(api.start("after"), 1, response="A").json["ability"] > 0


def test_a_repeated_edit_adds_nothing_and_a_stale_one_is_refused(api):
    stale = {"If-Match": '"1"'}
    assert [api("POST", ITEMS, NEW, headers=stale).status_code for _ in "12"] == [201, 200]
    assert refusal(api("POST", ITEMS, NEW | {"key": "B"})) == (409, "item_exists")
    assert refusal(api("DELETE", f"{ITEMS}/new", headers=stale)) == (412, "version_mismatch")
    assert refusal(api("DELETE", f"{ITEMS}/nobody")) == (404, "not_found")
    assert api("GET", "banks/quiz").json["version"] == 2


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ({"key": "Z"}, 'item "secret-3", key'),
        ({"difficulty": "hard"}, 'item "secret-3", difficulty'),
        ({"difficulty": 99}, 'item "secret-3"'),
        ({"difficulty": None}, 'item "secret-3", difficulty'),
        (dict.fromkeys(("prompt", "option_a", "option_b", "key")), 'item "secret-3", prompt'),
        ({"enemies": "secret-9|nobody"}, 'item "secret-3", enemies'),
        ({"id": "other"}, 'item "secret-3"'),
        ({"guess": 0.2}, ""),
        ({"enemies": ["secret-9"]}, "enemies"),
    ],
)
def test_an_edit_that_spoils_the_bank_changes_nothing(api, cells, place):
    before = api.stored()
    reply = api("PATCH", ITEMS + "/secret-3", cells)
    assert [problem["place"] for problem in reply.json["problems"]] == [place]
    assert api.stored() == before


def test_new_steps_bring_their_own_mean_and_model(api):
    api.upload("sloped", bank_text(sloped=True))
    api("PATCH", "banks/sloped/items/q2", {"step1": 1, "step2": 2})
    api("PATCH", "banks/sloped/items/q0", {"guessing": 0.1})
    assert api("GET", "banks/sloped/items/q2").json["difficulty"] == 1.5
    assert api("GET", "banks/sloped/items/q0").json["model"] == "3pl"


def test_editors_at_once_lose_no_edit_and_of_those_who_name_a_version_one_wins(api, tmp_path):
    with another_worker(api, tmp_path) as other, ThreadPoolExecutor(8) as pool:

        def edit(k, **more):
            return (api, other)[k % 2]("PATCH", f"{ITEMS}/secret-0", {f"note {k}": k}, **more)

        assert sorted(one.json["version"] for one in pool.map(edit, range(8))) == [*range(2, 10)]
        named = pool.map(lambda k: edit(k, headers={"If-Match": '"9"'}), range(8, 16))
        assert sorted(one.status_code for one in named) == [201] + [412] * 7
    assert sum(name.startswith("note") for name in api("GET", f"{ITEMS}/secret-0").json) == 9


def test_an_upload_replaces_edits_only_if_it_names_their_version(api):
    api("DELETE", f"{ITEMS}/secret-4")
    assert refusal(api.upload("quiz", QUIZ)) == (428, "edited_on_server")
    assert api.upload("quiz", QUIZ, headers={"If-Match": '"1"'}).status_code == 412
    assert api.upload("quiz", QUIZ, headers={"If-Match": '"2"'}).status_code == 201
    assert api("GET", "banks/quiz/diff?from=1").json["items"] == []
    header, *lines = QUIZ.splitlines()
    assert api.upload("quiz", "\n".join([header, *lines[1:]])).status_code == 201
    assert [one["id"] for one in every(api, "banks/quiz/diff")] == ["secret-0"]
    assert [row["id"] for row in rows(export(api))] == [f"secret-{k}" for k in range(1, 21)]


def test_publishing_a_file_does_not_undo_an_edit_in_silence(live, tmp_path):
    client, path = Client(live.url, live.key), tmp_path / "bank.csv"
    path.write_text(QUIZ)
    publish_file(client, path, Design(), "edited")
    client.call("DELETE", "/banks/edited/items/secret-4")
    with pytest.raises(InputError, match="--replace 2"):
        publish_file(client, path, Design(), "edited")
    assert publish_file(client, path, Design(), "edited", replace=2)["bank_version"] == 3


def test_an_export_is_the_bank_that_was_uploaded(api):
    text = "id,difficulty\n" + "".join(f"{k:04},{k / 701 - 2}\n" for k in range(2_500))
    # "c" is an attribute only beside "guessing", which has nothing to store here.
    shadowed = "id,difficulty,guessing,c\nq1,0,0,x\n"
    for name, bank in (("long", text), ("sloped", bank_text(True, True, True)), ("c", shadowed)):
        api.upload(name, bank)
        assert records(export(api, name)) == records(bank.encode())


_TEXT = st.text(st.sampled_from("ab1 ,;\t\"'=-/|\r\né\u2028"), max_size=6)
_CELLS = st.fixed_dictionaries(
    {"id": st.sampled_from(["secret-0", "secret-20", "total", "007"]) | _TEXT},
    optional={
        "difficulty": st.none() | st.floats(-40, 40),
        "status": st.sampled_from([None, "active", "pretest", "retired"]),
        "enemies": st.sampled_from([None, "secret-7", "007"]),
        "prompt": st.none() | _TEXT,
        "option_a": _TEXT,
        "note": _TEXT,
    },
)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cells=_CELLS)
def test_whatever_edits_are_accepted_the_export_reads_back_unchanged(api, cells):
    known = cells["id"] in {item["id"] for item in every(api, ITEMS)}
    reply = api("PATCH", ITEMS, {"edit": [cells]} if known else {"add": [NEW | cells]})
    assert reply.status_code in (200, 201, 422)
    assert api.upload("quiz", export(api)).status_code == 200


def test_a_large_change_is_written_in_parts_and_seen_whole(api, monkeypatch):
    monkeypatch.setattr(banks, "ROWS_PER_WRITE", 4)
    monkeypatch.setattr(banks, "MOST_ROWS_AT_ONCE", 6)
    first, write, seen = every(api, "banks/quiz/items"), api.database.write, []

    def watched(change):
        seen.append((every(api, "banks/quiz/items"), len(api.database.rows(bank_items.select()))))
        return write(change)

    with monkeypatch.context() as patch:
        patch.setattr(api.database, "write", watched)
        header, _, *rest = QUIZ.replace("**20**", "twenty").splitlines()
        data, origin = "\n".join([header, *rest]).encode(), banks.Origin(banks.Means.UPLOAD)
        assert upload_bank(api.database, "quiz", data, {"1"}, origin)[0].number == 2
    assert all(items == first for items, _ in seen)
    assert sorted({rows for _, rows in seen}) == [21, 25, 29, 33, 37, 41]
    many = [Edit(f"secret-{k}", {"key": "A"}) for k in range(1, 6)]
    assert edit_bank(api.database, "quiz", many, None, banks.Origin(banks.Means.EDIT)).number == 3
    assert api("PATCH", "banks/quiz/items/secret-9", {"key": "A"}).json["version"] == 4

    assert every(api, "banks/quiz/items?version=1") == first
    assert "".join(item["key"] for item in every(api, "banks/quiz/items")) == "AAAAABBBA" + "B" * 11
    changes = {one["id"]: one["change"] for one in every(api, "banks/quiz/diff?from=1&to=4")}
    changed = {f"secret-{k}": "changed" for k in (1, 2, 3, 4, 5, 9, 20)}
    assert changes == {"secret-0": "removed"} | changed
