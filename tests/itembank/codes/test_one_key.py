"""A key lives in one column, so correcting it there corrects every score."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import raschcat as rc
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.notes import notes_to
from itembank.questions.content import meaning
from raschcat.cli import main
from tests.miskeyed import (
    IDS,
    KEY,
    RIGHT_DIFFICULTY,
    WRONG_KEY,
    as_first_released,
    pilot,
    questions,
)

CHOSEN, RIGHT = pilot()
TOTALS = RIGHT.sum(axis=1).tolist()
TRUE_FALSE = "BAABBABABA"


def bank_of(cells):
    return parse_bank(cells.to_csv(index=False).encode(), "bank.csv")


def corrected(bank, key=KEY):
    return bank.replace(columns={**bank.columns, "key": list(key)})


def totals(bank, answers):
    return rc.score(bank, answers).score.tolist()


@pytest.mark.parametrize(
    "miskeyed",
    [
        lambda: rc.calibrate(CHOSEN, bank=bank_of(questions())).bank,
        lambda: (
            rc.calibrate(rc.read_responses(CHOSEN, key=WRONG_KEY), bank=bank_of(questions())).bank
        ),
        lambda: rc.calibrate(rc.read_responses(CHOSEN, key=WRONG_KEY)).bank,
        lambda: bank_of(as_first_released()),
        lambda: bank_of(as_first_released()[["id", "difficulty", "codes", "key"]]),
    ],
)
def test_a_corrected_key_is_the_one_that_scores(miskeyed):
    bank = corrected(miskeyed())
    assert totals(bank, CHOSEN) == totals(bank, RIGHT) == TOTALS
    for answers in (CHOSEN, RIGHT):
        fit = rc.calibrate(answers, bank=bank)
        assert fit.difficulty[0] == pytest.approx(RIGHT_DIFFICULTY, abs=0.005)
        assert (fit.bank.column("key"), set(fit.bank.column("codes"))) == (tuple(KEY), {""})


def test_the_command_follows_a_key_that_was_corrected_in_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CHOSEN.to_csv("pilot.csv", index_label="person")
    questions().to_csv("bank.csv", index=False)
    found = []
    for _ in range(2):
        command = "calibrate pilot.csv --bank bank.csv --out bank.csv"
        assert CliRunner().invoke(main, command.split()).exit_code == 0
        found.append((cells := pd.read_csv("bank.csv")).difficulty[0])
        cells.assign(key=list(KEY)).to_csv("bank.csv", index=False)
    assert found[0] > 2
    assert found[1] == pytest.approx(RIGHT_DIFFICULTY, abs=0.005)


def test_a_bank_with_no_key_keeps_it_in_codes_until_it_is_given_one():
    bank = rc.calibrate(rc.read_responses(CHOSEN, key=KEY)).bank
    assert (bank.column("codes")[0], bank.column("key")[0]) == ("1+3+4|2", "")
    assert totals(bank, CHOSEN) == totals(bank, RIGHT) == TOTALS
    assert rc.calibrate(RIGHT, bank=bank).bank.columns == bank.columns
    letters = rc.read_responses(CHOSEN.map(" ABCD".__getitem__), key=WRONG_KEY)
    again = rc.calibrate(letters, bank=bank).bank
    assert (again.column("codes")[0], again.column("key")[0]) == ("", "C")


def test_an_earlier_releases_bank_opens_whole_and_still_reads_1_as_a():
    bank = bank_of(as_first_released(KEY))
    assert bank.column("codes")[0] == "1+3+4|2"
    assert totals(bank, np.ones((1, 10))) == [KEY.count("A")]


@settings(max_examples=25)
@given(*[st.text("ABCD", min_size=10, max_size=10)] * 2)
def test_whatever_key_the_codes_held_the_key_column_decides(before, after):
    expected = (np.array([" ABCD".index(letter) for letter in after]) == CHOSEN).sum(axis=1)
    assert totals(corrected(bank_of(as_first_released(before)), after), CHOSEN) == expected.tolist()


def test_credit_decides_as_a_key_does():
    cells = as_first_released(KEY).assign(key="", credit="0|1|1|0")
    assert totals(bank_of(cells), CHOSEN) == CHOSEN.isin([2, 3]).sum(axis=1).tolist()
    with pytest.raises(rc.InputError, match="q0: The question's credit"):
        rc.calibrate(rc.read_responses(CHOSEN, key=KEY), bank=bank_of(cells))


def test_a_question_of_another_kind_is_not_scored_by_its_old_choices():
    bank = bank_of(as_first_released().assign(kind="multiple", scoring="all_or_nothing"))
    assert totals(bank, RIGHT) == TOTALS
    with pytest.raises(rc.InputError, match="not one of the item's codes"):
        rc.score(bank, CHOSEN)


@pytest.mark.parametrize("options", [{"codes": "q0:1+2+4|3"}, {"collapse": "q0:2+3"}])
def test_no_option_writes_another_key_into_the_codes(options):
    with pytest.raises(rc.InputError, match="q0"):
        rc.calibrate(rc.read_responses(CHOSEN, **options), bank=bank_of(questions(KEY)))


@pytest.mark.parametrize(("codes", "shift"), [("0+1+3+4+9|2", 0), ("0+2+3|1", -1)])
def test_codes_of_ones_own_hold_only_while_they_agree_with_the_key(codes, shift):
    bank = bank_of(questions(KEY).assign(difficulty=0, codes=codes).head(1))
    assert totals(bank, CHOSEN[["q0"]] + shift) == RIGHT.q0.tolist()
    with pytest.raises(rc.InputError, match=r"q0, codes: .* otherwise than the bank's key"):
        rc.score(corrected(bank, "A"), CHOSEN[["q0"]] + shift)


def test_two_options_follow_a_corrected_key_too():
    chosen, right = pilot(key=TRUE_FALSE, options=2)
    wrong = "A" + TRUE_FALSE[1:]
    new = rc.calibrate(rc.read_responses(chosen, key=wrong), bank=bank_of(questions(wrong, 2))).bank
    for bank in (new, bank_of(as_first_released(wrong, 2))):
        assert totals(corrected(bank, TRUE_FALSE), chosen) == right.sum(axis=1).tolist()


def test_1_and_2_are_not_guessed_to_be_options():
    with pytest.raises(rc.InputError, match="options A and B, or wrong and right"):
        rc.calibrate(RIGHT + 1, bank=bank_of(questions(TRUE_FALSE, 2)))
    with pytest.raises(rc.InputError, match="2 is not one of the item's codes"):
        rc.score(bank_of(questions(KEY).assign(difficulty=0)), RIGHT + 1)


@pytest.mark.parametrize(("key", "options", "codes"), [(KEY, 4, ()), (TRUE_FALSE, 2, "1|2")])
def test_scores_that_count_from_1_stay_scores(key, options, codes):
    answers = rc.read_responses(RIGHT + 1, codes=codes)
    bank = rc.calibrate(answers, bank=bank_of(questions(key, options))).bank
    assert totals(bank, RIGHT + 1) == TOTALS


def test_answers_that_are_all_1_are_right_and_this_is_said():
    with notes_to((notes := []).append):
        assert totals(bank_of(questions().assign(difficulty=0)), np.ones((1, 10))) == [len(IDS)]
    assert "For option A" in notes[0]


def test_clearing_a_repeated_key_does_not_make_it_another_question():
    bank = bank_of(as_first_released(KEY))
    assert meaning(bank, "q0") == meaning(rc.calibrate(CHOSEN, bank=bank).bank, "q0")
