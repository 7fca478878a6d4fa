"""Who in a roster is who."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.errors import InputError
from server.operations.delivery import namesakes
from server.operations.delivery.invitations import Renew, Sender, find_target, invite
from server.operations.delivery.namesakes import Answers, Person, identify
from server.operations.delivery.roster import read_roster
from tests.server.support import every, refusal

JOHN = Person("John Smith", {"Class": "7A", "Email": "john@example.org"})
OTHER_JOHN = Person("John Smith (9C)", {"Class": "9C"})


def identified(known, text, **answers):
    """The ids that a roster's people get, or None if a question is left."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(namesakes, "people_like", lambda *_: known)
        roster = read_roster(text.encode(), "roster")
        roster, _, questions = identify(SimpleNamespace(), "quiz", roster, Answers(**answers))
    return [one.examinee for one in roster.invitees] if all(q.answered for q in questions) else None


@pytest.mark.parametrize(
    ("row", "as_someone_else"),
    [
        ("Name,Class\nJohn Smith,9C", "John Smith (9C)"),
        ("Name,Form\nJohn Smith,9C", "John Smith (9C)"),
        ("Name,E-mail address\nJohn Smith,js@example.org", "John Smith (js@example.org)"),
        ("Name\njohn smith", "john smith"),
        ("Name\nJohn  Smith", "John  Smith"),
        ("Name\nJohn\xa0Smith", "John\xa0Smith"),
        ("Name\nJøhn Smíth", "Jøhn Smíth"),
    ],
)
def test_a_namesake_or_near_miss_is_a_question_with_two_answers(row, as_someone_else):
    assert identified([JOHN], row) is None
    assert identified([JOHN], row, same=["all"]) == ["John Smith"]
    assert identified([JOHN], row, different=["all"]) == [as_someone_else]


@pytest.mark.parametrize(
    "row",
    [
        "Name\nJohn Smith",
        "Name,Class,Email\nJohn Smith,7a,",
        "Name,Notes,House\nJohn Smith,late,Red",
    ],
)
def test_nothing_is_asked_where_nothing_contradicts(row):
    assert identified([JOHN._replace(attributes=JOHN.attributes | {"Notes": "ill"})], row) == [
        "John Smith"
    ]


def test_two_namesakes_are_told_apart_from_then_on():
    both = [JOHN, OTHER_JOHN]
    assert identified(both, "Name,Class\nJohn Smith,9C") == ["John Smith (9C)"]
    assert identified(both, "Name,Class\nJohn Smith,7A") == ["John Smith"]
    assert identified(both, "Name\nJohn Smith (9C)") == ["John Smith (9C)"]
    assert identified(both, "Name\nJohn Smith") is None
    assert identified(both, "Name\nJohn Smith", same=["John Smith (9C)"]) == ["John Smith (9C)"]
    assert identified(both, "Name\nJohn Smith", different=["John Smith"]) == ["John Smith (2)"]


def test_near_misses_within_one_roster_are_asked_about():
    assert identified([], "Name\nPat\npat") is None
    assert identified([], "Name\nPat\npat", different=["pat"]) == ["Pat", "pat"]
    assert identified([Person("Pat", {}), Person("pat", {})], "Name\nPat\npat") == ["Pat", "pat"]
    with pytest.raises(InputError, match="already on line 2"):
        identified([], "Name\nPat\npat", same=["pat"])


ROSTERS = st.dictionaries(
    st.sampled_from(["Jo", "jo", "Jó", "Al"]), st.sampled_from("123"), min_size=1
)


@given(st.lists(ROSTERS, max_size=4))
def test_people_who_are_all_different_never_share_an_id_and_are_known_again(rosters):
    known = {}
    for roster in rosters:
        text = "Name,Class\n" + "\n".join(map(",".join, roster.items()))
        people = [Person(own, {"Class": group}) for own, (_, group) in known.items()]
        ids = identified(people, text, different=["all"])
        for own, person in zip(ids, roster.items(), strict=True):
            assert known.setdefault(own, person) == person
        assert len(set(known.values())) == len(known)


def test_the_api_compares_ids_exactly_unless_it_is_told_to_ask(api):
    def send(text, query=""):
        return api("POST", f"tests/quiz/invitations{query}", data=text, content_type="text/csv")

    send("Name,Class\nPat,7A")
    before = api.stored()
    assert refusal(send("Name,Class\nPat,9C\npat,", "?ask=true")) == (409, "namesakes")
    assert api.stored() == before
    invitations = send("Name,Class\nPat,9C\npat,").json["invitations"]
    assert [one["status"] for one in invitations] == ["already_invited", "invited"]


def test_namesakes_who_are_invited_at_once_do_not_become_one(sitting, api):
    target, rosters = find_target(sitting.store, "quiz"), ["Name,Class\nJo,7A", "Name,Class\nJo,9C"]
    checked = [
        identify(api.database, "quiz", read_roster(text.encode(), ""), Answers())
        for text in rosters
    ]
    first, second = (
        invite(api.database, target, roster, Renew.UNSTARTED, Sender(None), newcomers)[0]
        for roster, newcomers, _ in checked
    )
    assert (first.status, second.status, second.token) == ("invited", "namesake", None)
    assert api("GET", f"sessions/{first.session}", key=first.token).status_code == 200
    assert len(every(api, "sessions")) == 1
