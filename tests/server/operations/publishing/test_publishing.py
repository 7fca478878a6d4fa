import pytest
from sqlalchemy import select

from cat.bank import Image
from itembank.formats.banks.bank_file import bank_records, parse_bank
from server.operations.publishing import banks
from server.store.tables import item_records
from tests.server.pages.taking import every_kind
from tests.server.support import DESIGN, QUIZ, bank_text, refusal

REKEYED = QUIZ.replace(",B\n", ",A\n")


def test_the_same_items_in_another_spelling_are_the_same_version(api):
    reply = api.upload("quiz", QUIZ.replace(",", ";").replace("id;", "ID;"))
    assert (reply.status_code, reply.json) == (200, {"name": "quiz", "version": 1})


def test_a_new_version_stores_only_its_changed_items(api):
    reply = api.upload("quiz", QUIZ.replace("**3**", "three"))
    assert (reply.status_code, reply.json["version"], reply.headers["ETag"]) == (201, 2, '"2"')
    assert len(api.database.rows(select(item_records))) == 21 + 1


def test_if_match_refuses_a_stale_change_but_not_its_own_retry(api):
    first = {"If-Match": '"1"'}
    assert api.upload("quiz", REKEYED, headers=first).status_code == 201
    assert api.upload("quiz", REKEYED, headers=first).status_code == 200
    before = api.stored()
    stale = [
        api.upload("quiz", QUIZ.replace("Which", "What"), headers=first),
        api.upload("new", QUIZ, headers={"If-Match": "*"}),
        api("PUT", "tests/quiz", {"bank": "quiz", "design": {}}, headers={"If-Match": '"7"'}),
    ]
    assert [refusal(reply) for reply in stale] == [(412, "version_mismatch")] * 3
    assert api.stored() == before


def test_a_test_keeps_its_bank_version_until_told_another(api):
    api.upload("quiz", REKEYED)

    def publish(name, **body):
        reply = api("PUT", f"tests/{name}", {"bank": "quiz", "design": DESIGN} | body)
        return reply.status_code, reply.json["version"], reply.json["bank_version"]

    assert publish("quiz") == (200, 1, 1)
    assert publish("quiz", design={"length": 6}) == (201, 2, 1)
    assert publish("quiz", bank_version=2) == (201, 3, 2)
    assert publish("other") == (201, 1, 2)


def test_a_session_keeps_the_versions_that_it_began_with(api):
    early = api.start("early")
    api.upload("quiz", REKEYED)
    api("PUT", "tests/quiz", {"bank": "quiz", "bank_version": 2, "design": DESIGN})
    early = api.answer(early, 1, response="B").json
    late = api.answer(api.start("late"), 1, response="B").json
    assert (early["test_version"], late["test_version"]) == (1, 2)
    assert late["ability"] < 0 < early["ability"]


def test_a_bad_bank_is_refused_by_line_and_column(api):
    before = api.stored()
    reply = api.upload("quiz", "id,difficulty\na,0\nb,hard\n")
    assert refusal(reply) == (422, "invalid_input")
    assert [problem["place"] for problem in reply.json["problems"]] == ["line 3, difficulty"]
    assert refusal(api("PUT", "banks/quiz", {"a": 1})) == (415, "unsupported_media_type")
    assert refusal(api.upload("a b", QUIZ)) == (422, "invalid_input")
    assert api.stored() == before


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ({"bank": "absent", "design": {}}, "bank"),
        ({"bank": "quiz", "bank_version": 10**30, "design": {}}, "bank_version"),
        ({"bank": "quiz", "design": {"max_item": 3}}, "design.max_item"),
        ({"bank": "quiz", "design": [1]}, "design"),
        ({"bank": "quiz"}, "design"),
    ],
)
def test_a_bad_test_is_refused_by_field(api, body, place):
    reply = api("PUT", "tests/quiz", body)
    assert refusal(reply) == (422, "invalid_input")
    assert [problem["place"] for problem in reply.json["problems"]] == [place]


@pytest.mark.parametrize("bank", ["id,difficulty,status\na,0,retired\n", QUIZ + "mute,0,,,,\n"])
def test_a_bank_on_which_a_session_could_not_finish_is_not_published(api, bank):
    api.upload("broken", bank)
    reply = api("PUT", "tests/broken", {"bank": "broken", "design": {}})
    assert refusal(reply) == (422, "invalid_input")


@pytest.mark.parametrize(
    "data", [bank_text(True, True, True).encode(), every_kind()], ids=["measures", "questions"]
)
def test_a_bank_that_is_loaded_in_pieces_is_the_one_uploaded(api, monkeypatch, data):
    monkeypatch.setattr(banks, "ROWS_PER_READ", 4)
    api.upload("pieces", data)
    sent = parse_bank(data, "")
    loaded = banks.load_bank(api.database, banks.find_bank(api.database, "pieces").id)
    assert bank_records(loaded) == bank_records(sent)
    assert loaded.images == {name: Image(image.digest) for name, image in sent.images.items()}
