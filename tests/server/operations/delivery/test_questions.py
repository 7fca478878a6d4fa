"""Every kind of question, from the bank file to the stored answer and its export."""

import numpy as np
import pytest

import raschcat as rc
from itembank.formats.banks.bank_file import bank_from_records, bank_records, parse_bank
from itembank.formats.responses.response_file import parse_responses
from tests.server.support import another_worker, refusal

BANK = """\
id,step1,step2,kind,prompt,option_a,option_b,option_c,option_d,key,tolerance,scoring
choice,0,,choice,choice,red,green,blue,grey,B,,
multiple,-1,1,multiple,multiple,two,four,five,nine,A|C,,
number,0.2,,number,number,,,,,3.5,0.1,
text,-0.2,,text,text,,,,,Paris,,
judged,-0.5,0.5,choice,judged,six,eight,twelve,,C,,judgment
rating,-1,1,rating,rating,never,sometimes,often,,,,
"""
# By prompt: the words chosen or typed, how that is exported, and its score.
ANSWERS = {
    "choice": ("green", "B", "1"),
    "multiple": (["five", "nine", "two"], "A|C|D", "1"),
    "number": (" ٣,60", "٣,60", "1"),
    "text": ('=HYPERLINK("x")', '\'=HYPERLINK("x")', "0"),
    "judged": ("I don't know", "D", "1"),
    "rating": ("often", "C", "2"),
}


@pytest.fixture
def sitting(sitting):
    assert sitting.api.upload("kinds", BANK).status_code == 201
    sitting.publish("kinds", "kinds", length=6, shuffle_options=True)
    return sitting


def prompt(session):
    return next(name for name in ANSWERS if f">{name}<" in session["item"]["prompt_html"])


def response_to(session):
    words, options = ANSWERS[prompt(session)][0], session["item"]["options"]
    letters = [
        option["id"]
        for option in options
        for word in np.atleast_1d(words)
        if word in option["html"]
    ]
    return letters if isinstance(words, list) else letters[0] if options else words


def taken(api, examinee, until=None, **terms):
    session = api.start(examinee, "kinds", **terms)
    while session["item"] and prompt(session) != until:
        reply = api.answer(
            session, session["position"], session["token"], response=response_to(session)
        )
        assert reply.status_code == 200, reply.json
        session |= reply.json
    return session


def exported(sitting, session):
    rows = [row for row in sitting.exported("responses", "kinds") if row["person"] == session["id"]]
    return {row["item"]: (row["response"], row["score"]) for row in rows}


def test_shuffled_answers_are_kept_in_the_banks_letters(sitting):
    for seed in range(3):
        session = taken(sitting.api, f"p{seed}", seed=seed)
        assert exported(sitting, session) == {item: kept[1:] for item, kept in ANSWERS.items()}
        assert sitting.differences(session) == []


def test_an_order_is_the_sessions_own_and_outlasts_a_restart(sitting, tmp_path):
    sessions = [taken(sitting.api, f"p{seed}", "multiple", seed=seed) for seed in range(4)]
    assert len({str(session["item"]["options"]) for session in sessions}) > 1
    with another_worker(sitting.api, tmp_path) as other:
        other.app.extensions["raschcat"][0].clock = sitting.store.clock
        for session in sessions:
            assert (
                other("GET", f"sessions/{session['id']}", key=session["token"]).json["item"]
                == session["item"]
            )
            assert [option["id"] for option in session["item"]["options"]] == list("ABCD")
            position, ticks = session["position"], response_to(session)
            assert sitting.api.answer(session, position, response=ticks).status_code == 200
            assert other.answer(session, position, response=ticks[::-1]).status_code == 200
            assert refusal(other.answer(session, position, response=ticks[1:])) == (
                409,
                "answer_conflict",
            )


def test_a_doubtful_number_is_handed_back_and_a_respelt_one_is_a_repeat(sitting):
    session = taken(sitting.api, "ada", "number")

    def send(response):
        return sitting.api.answer(session, session["position"], session["token"], response=response)

    before = sitting.api.stored()
    for response in ("3,500", "1,000", "three", "9" * 500, ["A"]):
        assert refusal(reply := send(response)) == (422, "invalid_input")
        assert "3.5" not in reply.text.replace("3.500", "")
    assert sitting.api.stored() == before
    assert [send(one).status_code for one in ("3,5", 3.5, "7/2", "3.55", "3,500")] == [200] * 3 + [
        409
    ] * 2
    assert exported(sitting, session)["number"] == ("3,5", "1")


def test_corrected_keys_rescore_every_kind(sitting):
    session = taken(sitting.api, "ada")
    corrected = BANK.replace("two,four,five,nine,A|C", "nine,five,two,four,A|B|C")
    corrected = corrected.replace("3.5,0.1", "3.5,2%").replace("Paris", "Paris|=hyperlink(“x”)")
    sitting.api.upload("kinds", corrected)
    assert sitting.api("POST", "tests/kinds/rescore", {"bank_version": 2}).json["changed"] == 1
    scores = {item: int(kept[1]) for item, kept in exported(sitting, session).items()}
    assert scores == {"choice": 1, "multiple": 2, "number": 0, "text": 1, "judged": 1, "rating": 2}
    assert sitting.differences(session) == []
    sitting.api.upload("kinds", BANK.replace("text,text,,,,,Paris", "number,text,,,,,1"))
    reply = sitting.api("POST", "tests/kinds/rescore", {"bank_version": 3})
    assert (reply.status_code, "cannot score" in reply.text) == (422, True)


@pytest.mark.parametrize(
    "row", ["text,Choice,,,,green,", "choice,number,1,2,3,A,", "choice,judged,twelve,six,eight,A,"]
)
def test_a_practice_test_cannot_ask_a_closed_question_as_another_kind(sitting, row):
    header = "id,difficulty,kind,prompt,option_a,option_b,option_c,key,scoring"
    sitting.api.upload("open", f"{header}\nq,0,{row}")
    reply = sitting.api(
        "PUT", "tests/open", {"bank": "open", "design": {"length": 1, "practice": True}}
    )
    assert refusal(reply) == (409, "practice_conflict")


def test_the_export_reads_as_scores_and_as_choices(sitting):
    taken(sitting.api, "ada")
    header, *lines = sitting.api("GET", "tests/kinds/responses.csv").text.splitlines()
    ways = {
        "choice": ["0,A", "1,B"],
        "multiple": ["0,B", "1,A", "2,A|C"],
        "number": ["0,2", '1,"3,5"'],
        "text": ["0,B", "1,paris"],
        "judged": ["0,A", "1,D", "2,C"],
        "rating": ["0,A", "1,B", "2,C"],
    }
    random, rows = np.random.default_rng(1), [header]
    for person, ability in enumerate(random.normal(size=150)):
        for _, item, *_, kind, _ in (line.split(",") for line in lines):
            score = random.binomial(len(ways[item]) - 1, 1 / (1 + np.exp(-ability)))
            rows.append(f"p{person},{item},{ways[item][score]},1,1,x,0,1,TRUE,{kind},")
    records = bank_records(parse_bank(BANK.encode(), ""))
    bank = bank_from_records(
        {n: t for n, t in one.items() if n[:3] not in ("ste", "dif", "sta")} for one in records
    )
    by_score, by_choice = (
        rc.calibrate(parse_responses("\n".join(rows).encode(), "", ignore=ignore), bank=bank)
        for ignore in ([], ["score"])
    )
    np.testing.assert_allclose(by_choice.bank.steps, by_score.bank.steps)
    assert bank_from_records(bank_records(by_choice.bank)).max_score.tolist() == [1, 2, 1, 1, 2, 2]
    analysed = {(one.item, one.option) for one in rc.diagnose(by_choice).distractors.options}
    assert analysed == {("choice", "A"), ("choice", "B")}


def test_a_german_test_hands_back_a_typed_point_that_may_mark_thousands(sitting):
    sitting.publish("kinds", "kinds", length=6, language="de")
    session = taken(sitting.api, "ada", "number")
    typed, sent = (
        sitting.api.answer(session, session["position"], session["token"], response=response)
        for response in ("3.501", 3.501)
    )
    assert "3501 if the point marks thousands" in typed.json["problems"][0]["remedy"]
    assert sent.status_code == 200
    assert exported(sitting, session)["number"] == ("3.501", "1")


@pytest.mark.parametrize(("most", "told"), [("2", 2), ("3", None), ("", None)])
def test_a_limit_on_ticks_comes_with_the_question(sitting, api, most, told):
    header = "id,step1,step2,kind,prompt,option_a,option_b,option_c,key,most_choices"
    api.upload("ticks", f"{header}\nq,-1,1,multiple,Odd?,one,two,three,A|C,{most}\n")
    sitting.publish("ticks", "ticks", length=1)
    assert api.start("ada", "ticks")["item"]["most_choices"] == told
