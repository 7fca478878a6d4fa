"""Each recoding must give what recoding the data by hand gives, and be read alike by `score`."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import raschcat as rc
from itembank.calibration.screening.scores import read_scores
from itembank.codes.recoding import adjusted
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.responses.response_file import parse_responses
from itembank.questions.question import question_of
from itembank.responses import Recoding
from raschcat.cli import main

KEY = "BADCCABDBC"
IDS = [f"q{k}" for k in range(10)]


def ratings(persons=400, items=10, top=4, seed=0, spread=1.0, difficulty_range=1.0):
    rng = np.random.default_rng(seed)
    steps = rng.uniform(-1, 1, (items, 1)) * difficulty_range + np.linspace(-1, 1, top) * (top > 1)
    logits = np.cumsum(rng.normal(0, spread, (persons, 1, 1)) - steps, axis=2)
    chances = softmax(np.pad(logits, ((0, 0), (0, 0), (1, 0))), axis=2)
    scores = (chances.cumsum(axis=2) < rng.random((persons, items, 1))).sum(axis=2)
    return pd.DataFrame(scores, columns=[f"q{k}" for k in range(items)])


def chosen(right, seed=0):
    """Options 1 to 4 that KEY scores as `right`."""
    key = np.array(["ABCD".index(letter) for letter in KEY])
    slips = np.random.default_rng(seed).integers(1, 4, right.shape)
    return (key + slips * (1 - right)) % 4 + 1


def letters(numbers):
    return numbers.map(lambda number: "ABCD"[number - 1])


def long(frame):
    return frame.rename_axis("person").stack().rename_axis(["person", "item"]).rename("score")


def scores_of(responses, bank=None):
    scored = read_scores(responses, bank).responses
    table = np.full((len(scored), len(scored.item_ids)), -1)
    table[scored.answers.persons(), scored.answers.items] = scored.answers.codes
    return table.tolist()


def assert_same(responses, by_hand, later, tmp_path, bank=None):
    fit, expected = rc.calibrate(responses, bank=bank), rc.calibrate(by_hand)
    np.testing.assert_allclose(fit.steps, expected.steps)
    rc.write_bank(fit.bank, tmp_path / "bank.csv")
    measures = rc.score(rc.read_bank(tmp_path / "bank.csv"), later)
    assert measures.score.tolist() == by_hand.sum(axis=1).tolist()
    return fit


@pytest.mark.parametrize("layout", [lambda frame: frame, lambda frame: long(frame).reset_index()])
def test_reversing_collapsing_and_dropping_equal_doing_it_by_hand(layout, tmp_path):
    scores = ratings()
    file = layout((scores + 1).assign(q1=5 - scores.q1))
    responses = rc.read_responses(file, reverse="Q1", collapse="q1,q2:4+5", drop="q5")
    by_hand = scores.assign(q1=(scores.q1 - 1).clip(0), q2=scores.q2.clip(0, 3)).drop(columns="q5")
    fit = assert_same(responses, by_hand, file, tmp_path)
    assert fit.bank.column("codes")[:3] == ("1|2|3|4|5", "4+5|3|2|1", "1|2|3|4+5")
    assert fit.bank.status[fit.bank.index["q5"]] == "retired"
    assert "Reversed: q1." in fit.notes
    assert rc.score(fit.bank, responses).score.tolist() == by_hand.sum(axis=1).tolist()


def test_a_reversed_item_keeps_the_shared_scale_when_no_one_used_its_top():
    scores = ratings()
    scores["q1"] = scores.q1.clip(1)
    file = scores.assign(q1=4 - scores.q1)
    assert scores_of(rc.read_responses(file, reverse="q1")) == scores.to_numpy().tolist()


@given(st.integers(2, 8), st.data(), st.booleans())
def test_recoding_keeps_scores_unbroken_and_in_order_and_is_done_once(top, data, reverse):
    low = data.draw(st.integers(1, top))
    group = frozenset(range(low, data.draw(st.integers(low + 1, min(low + top - 1, top + 1))) + 1))
    recoding = Recoding(reverse=frozenset("q" * reverse), collapse={"q": [group]})
    key = adjusted({code + 1: code for code in range(top + 1)}, "q", recoding)
    scores = [key[code] for code in sorted(key, reverse=reverse)]
    assert scores == sorted(scores)
    assert set(scores) == set(range(top + 2 - len(group)))
    assert len({key[code] for code in group}) == 1
    assert adjusted(key, "q", recoding) == key


@pytest.mark.parametrize("spelling", [letters, lambda numbers: numbers])
@pytest.mark.parametrize("way", ["text", "commas", "row", "long row", "line", "table", "bank"])
def test_choices_are_scored_against_a_key_given_any_way(spelling, way, tmp_path):
    right = ratings(top=1)
    file = spelling(chosen(right))
    with_row = pd.concat([pd.DataFrame([list(KEY)], ["Key"], IDS), file])
    (tmp_path / "key.txt").write_text(KEY.lower())
    questions = "id,prompt,option_a,option_b,option_c,option_d,key\n"
    questions += "".join(f"{item},?,w,x,y,z,{key}\n" for item, key in zip(IDS, KEY, strict=True))
    (tmp_path / "key.csv").write_text(questions)
    keys = {"text": KEY, "commas": ", ".join(KEY), "line": tmp_path / "key.txt"}
    keys["table"] = str(tmp_path / "key.csv")
    source = {"row": with_row, "long row": long(with_row).reset_index()}.get(way, file)
    responses = rc.read_responses(source, key=keys.get(way))
    bank = rc.read_bank(tmp_path / "key.csv") if way == "bank" else None
    fit = assert_same(responses, right, file, tmp_path, bank)
    assert fit.scores.responses.raw.answers.codes.tolist() == chosen(right).stack().tolist()


def test_keyed_letters_can_stand_beside_scored_items_and_have_two_right_choices():
    responses = parse_responses(b"id,a,essay,b\nP,A,2,c\nQ,B,0,D\nR,C,1,", "f", key="A+B, C")
    assert scores_of(responses) == [[1, 2, 1], [1, 0, 0], [0, 1, -1]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,a,b\nP,A,1\nQ,B,0", {}, "letters, and have no key: a.*key=.*ignore="),
        ("id,a,b\nP,A,B\nQ,B,X", {"key": "AB"}, "line 3, b: X is not one of the item's choices"),
        ("id,a,b\nP,1,2\nQ,3,9", {"key": "12"}, "line 3, b: 9 is not one"),
        ("id,a,b\nP,1,0\nQ,0,1", {"key": "AB"}, "0 is not one of the item's choices"),
        ("id,a,b\nP,A,B\nQ,B,A\nR,1,A", {"key": "AB"}, 'line 4, a: "1" is not a response code'),
        ("id,a,b\nP,A,B", {"key": "ABC"}, "3 entries for 2 items"),
        ("id,a,b\nP,A,B", {"key": "A?"}, "not a choice"),
        ("id,a,b\nP,A,B", {"key": "absent.csv"}, "cannot be read"),
        ("id,a,b\nP,A,B", {"key": {"c": "A"}}, "none of the items"),
        ("id,a,b\nP,0,1\nQ,1,2\nR,2,0", {"collapse": "0+2"}, "neighbouring"),
        ("id,a,b\nP,0,1\nQ,1,0", {"collapse": "0+1"}, "two categories"),
        ("id,a,b\nP,0,1\nQ,1,0", {"collapse": "4+5"}, "No answer is as high as 4"),
        ("id,a,b\nP,0,1", {"collapse": "1-2"}, "not a set of codes"),
        ("id,a,b\nP,0,1", {"reverse": "c"}, 'no item "c"'),
        ("id,a,b\nP,0,1", {"drop": ["a", "b"]}, "Every item"),
        ("id,a,b\nP,0,1", {"omitted": "zero"}, "missing, wrong"),
    ],
)
def test_what_cannot_be_recoded_is_named(text, options, message):
    with pytest.raises(rc.InputError, match=f"(?s){message}"):
        read_scores(parse_responses(text.encode(), "f", **options), None)


def test_recoding_never_changes_what_a_banks_measure_or_key_means():
    table = ratings()
    with pytest.raises(rc.InputError, match="q1: The bank's measure"):
        rc.calibrate(rc.read_responses(table, reverse="q1"), bank=rc.calibrate(table).bank)
    bank = parse_bank(b"id,status,key\na,pretest,A\nb,pretest,B", "bank")
    with pytest.raises(rc.InputError, match="b: The bank's key is B"):
        read_scores(parse_responses(b"id,a,b\nP,A,B", "f", key="AC"), bank)


def test_the_scores_of_a_question_that_is_no_rating_cannot_be_collapsed():
    bank = parse_bank(b"id,kind,prompt,key,credit\na,text,?,x|y,2|1", "bank")
    with pytest.raises(rc.InputError, match="a: The question decides this item's scores"):
        read_scores(parse_responses(b"id,a\nP,0\nQ,1\nR,2", "f", collapse="1+2"), bank)


@pytest.mark.parametrize("layout", [lambda frame: frame, lambda frame: long(frame).reset_index()])
def test_omitted_answers_score_0_and_those_not_reached_stay_missing(layout):
    rows = [[2, None, 2, None], [None, 1, None, None], [1, 2, "*", None], [None] * 3 + [2]]
    file = layout(pd.DataFrame(rows, columns=list("abcd")))
    responses = rc.read_responses(file, omitted="wrong", wrong="*")
    assert scores_of(responses) == [[1, 0, 1, -1], [0, 0, -1, -1], [0, 1, 0, -1], [0, 0, 0, 1]]
    bank = parse_bank(b"id,difficulty,codes\na,0,2|1\nb,0,1|2\nc,0,1|2\nd,0,1|2", "bank")
    measures = rc.score(bank, responses)
    assert (measures.answers.tolist(), measures.score.tolist()) == ([3, 2, 3, 4], [1, 0, 2, 1])
    assert scores_of(rc.read_responses(file, wrong="*"))[2:] == [[0, 1, 0, -1], [-1, -1, -1, 1]]


def test_the_position_column_says_which_answers_came_last():
    text = b"person,item,score,position\nP,a,,3\nP,b,,1\nP,c,1,2\nQ,a,0,1"
    assert scores_of(parse_responses(text, "f", omitted="wrong"))[0] == [-1, 0, 1]


def test_the_blanks_of_booklets_are_not_taken_for_omissions():
    table = ratings(top=1).astype(float)
    scattered = table.mask(np.random.default_rng(0).random(table.shape) < 0.15)
    assert rc.read_responses(scattered, omitted="wrong").zeros.size
    table.iloc[::3, 3:6] = np.nan
    with pytest.raises(rc.InputError, match="never given"):
        rc.read_responses(table, omitted="wrong")


@pytest.mark.parametrize("seed", range(5))
def test_numbered_choices_without_a_key_ask_for_one(seed):
    numbers = chosen(ratings(top=1, seed=seed), seed)
    with pytest.raises(rc.InputError, match=r"does not rise with the code.*key="):
        read_scores(rc.read_responses(numbers), None)
    assert read_scores(rc.read_responses(numbers, codes="1|2|3|4"), None).tops.max() == 3


def test_unreversed_items_are_named_and_a_miskeyed_one_is_noted():
    table = ratings()
    with pytest.raises(rc.InputError, match=r'reverse=\["q2", "q7"\] '):
        rc.calibrate(table.assign(q2=4 - table.q2, q7=4 - table.q7))
    right = ratings(1000, top=1, spread=1.5)
    notes = rc.calibrate(right.assign(q3=1 - right.q3)).notes
    assert [note for note in notes if note.endswith("key or wording: q3.")]


@pytest.mark.parametrize(("persons", "spread"), [(15, 1), (40, 1), (300, 0.1), (2000, 0.3)])
def test_valid_ratings_raise_no_alarm(persons, spread):
    for seed in range(60):
        table = ratings(persons, 8, seed=seed, spread=spread, difficulty_range=1.5)
        assert scores_of(rc.read_responses(table)) == table.to_numpy().tolist()


@pytest.mark.parametrize("name", ["verbal-aggression.csv", "math-exam.csv", "lsat6.csv"])
def test_real_data_raise_no_alarm(reference, name):
    assert read_scores(rc.read_responses(reference / "public" / name), None).notes == ()


@pytest.mark.parametrize("layout", [lambda frame: frame, lambda frame: long(frame).reset_index()])
def test_large_codes_are_read_once_declared(layout, tmp_path):
    scores = ratings(top=2)
    file = layout(scores * 150)
    fit = assert_same(rc.read_responses(file, codes="0|150|300"), scores, file, tmp_path)
    with pytest.raises(rc.InputError, match="301 is not one of the item's codes"):
        rc.score(fit.bank, file.replace({"q1": 300, "score": 300}, 301))


def test_the_servers_scores_are_not_reversed_a_second_time():
    bank = parse_bank(b"id,step1,step2,codes\na,-1,1,2|1|0", "bank")
    export = b"person,item,score,response,bank_version,adaptive\nP,a,2,A,1,TRUE"
    assert rc.score(bank, parse_responses(export, "f")).score.tolist() == [2]


def test_the_commands_share_the_options_and_trust_the_banks_ids(tmp_path):
    right = ratings(top=1)
    file = letters(chosen(right)).rename(columns={"q0": "time"})
    pilot, bank, out = (str(tmp_path / name) for name in ("pilot.csv", "bank.csv", "out.csv"))
    file.to_csv(pilot, index_label="person")
    (tmp_path / "bank.csv").write_text("id,status\n" + "".join(f"{i},unanswered\n" for i in file))
    for arguments in (
        ["calibrate", pilot, "--key", KEY, "--drop", "q8,q9", "--bank", bank, "--out", bank],
        ["score", bank, pilot, "--omitted", "wrong", "--out", out],
    ):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, result.output
    assert pd.read_csv(out).score.tolist() == right.iloc[:, :8].sum(axis=1).tolist()


@pytest.mark.parametrize("with_questions", [True, False])
def test_lettered_ratings_are_recoded_alike_by_score_and_the_question(with_questions, tmp_path):
    scores = ratings(top=3)
    file = letters(scores.assign(q1=3 - scores.q1) + 1)
    text = "id,kind,prompt,option_a,option_b,option_c,option_d\n"
    bank = parse_bank((text + "".join(f"{i},rating,?,w,x,y,z\n" for i in IDS)).encode(), "bank")
    responses = rc.read_responses(file, reverse="q1", codes=() if with_questions else "1|2|3|4")
    fit = assert_same(responses, scores, file, tmp_path, bank if with_questions else None)
    if with_questions:
        assert question_of(fit.bank, 1).score("A") == 3
        with pytest.raises(rc.InputError, match="do not fit this rating's 4 options"):
            rc.calibrate(rc.read_responses(file, collapse="4+5"), bank=bank)


@pytest.mark.parametrize(("persons", "blanks"), [(25, 0), (50, 0), (100, 0), (1000, 0.35)])
def test_choices_are_told_from_ratings_in_small_or_gappy_files(persons, blanks):
    for seed in range(10):
        gaps = np.random.default_rng(seed).random((persons, 10)) < blanks
        numbers = chosen(ratings(persons, 10, top=1, seed=seed), seed).mask(gaps)
        with pytest.raises(rc.InputError, match="key="):
            read_scores(rc.read_responses(numbers), None)
        assert read_scores(rc.read_responses(numbers, codes="1|2|3|4"), None).tops.max() == 3
        from_1 = (ratings(persons, 10, seed=seed) + 1).mask(gaps)
        assert read_scores(rc.read_responses(from_1), None).origin == 1


@pytest.mark.parametrize("top", [1, 4])
def test_totals_under_any_header_are_named(top):
    table = ratings(200, 10, top=top)
    sums = table.assign(algebra=table.iloc[:, 2:6].sum(axis=1), raw=table.sum(axis=1))
    with pytest.raises(rc.InputError) as refused:
        rc.calibrate(sums)
    named = [problem.place for problem in refused.value.problems if "sum of" in problem.message]
    assert named == ["algebra", "raw"]


@pytest.mark.parametrize("persons", [25, 60])
def test_a_small_file_of_choices_numbered_from_0_is_not_taken_for_partial_credit(persons):
    asked = 0
    for seed in range(20):
        numbers = chosen(ratings(persons, 10, top=1, seed=seed), seed) - 1
        assert read_scores(rc.read_responses(numbers, codes="0|1|2|3"), None).tops.max() == 3
        try:
            read_scores(rc.read_responses(numbers), None)
        except rc.InputError as error:
            asked += "key=" in str(error)
    assert asked >= 18
