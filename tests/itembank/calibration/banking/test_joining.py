import numpy as np
import pandas as pd
import pytest

import raschcat as rc
from tests.itembank.calibration.oracle import simple

ANSWERS = pd.DataFrame(simple([-1, 0, 0.5, 1]), columns=list("abcd"))


def test_measures_join_a_bank_of_questions_in_its_order():
    base = rc.Bank(
        list("xdcba"),
        [np.nan] * 5,
        status=["active", "pretest", "retired", "all_wrong", "active"],
        columns={"content": list("XDCBA")},
    )
    fit = rc.calibrate(ANSWERS, bank=base)
    assert fit.bank.ids == base.ids
    assert fit.bank.columns == base.columns
    assert fit.bank.status == ("unanswered", "pretest", "retired", "active", "active")
    fitted = rc.calibrate(ANSWERS.drop(columns="c"))
    assert fit.bank.difficulty[[4, 3, 1]] == pytest.approx(fitted.difficulty)
    assert fit.bank.se[[4, 3, 1]] == pytest.approx(fit.se)


def test_a_bank_with_measures_sets_the_scale_and_keeps_what_was_not_estimated():
    base = rc.Bank(list("abcdxy"), [2, 3, np.nan, np.nan, 7, -4], se=[0.5] * 6)
    fit = rc.calibrate(ANSWERS.assign(y=1), bank=base)
    assert fit.difficulty[:2].mean() == pytest.approx(2.5)
    assert np.diff(fit.difficulty[:4]) == pytest.approx(np.diff(rc.calibrate(ANSWERS).difficulty))
    assert fit.se[0] == pytest.approx(fit.se[1])
    assert fit.bank.difficulty[4:].tolist() == [7, -4]
    assert fit.bank.se[4:].tolist() == [0.5, 0.5]
    assert fit.bank.usable.all()


def test_new_items_alone_cannot_be_put_on_a_banks_scale():
    with pytest.raises(rc.InputError, match="its scale"):
        rc.calibrate(ANSWERS, bank=rc.Bank(list("abcdx"), [np.nan] * 4 + [1]))


def test_an_item_that_the_bank_lacks_is_refused():
    with pytest.raises(rc.InputError, match="d: The bank has no item"):
        rc.calibrate(ANSWERS, bank=rc.Bank(list("abc"), [np.nan] * 3))


def test_the_banks_codes_reverse_and_collapse():
    codes = ANSWERS.assign(a=1 - ANSWERS.a, b=ANSWERS.b * (5 + ANSWERS.index % 2))
    base = rc.Bank(list("abcd"), [np.nan] * 4, columns={"codes": ["1|0", "0|5+6", "", ""]})
    fit = rc.calibrate(codes, bank=base)
    assert fit.difficulty == pytest.approx(rc.calibrate(ANSWERS).difficulty)
    assert fit.bank.columns == base.columns


def test_a_rating_question_keeps_a_step_for_a_top_option_that_no_one_chose():
    options = {f"option_{letter}": [letter] * 4 for letter in "abc"}
    columns = {"prompt": ["How often?"] * 4, "kind": ["rating"] * 4, **options}
    fit = rc.calibrate(ANSWERS, bank=rc.Bank(list("abcd"), [np.nan] * 4, columns=columns))
    assert fit.bank.max_score.tolist() == [2] * 4
    assert "score 2 of a" in fit.notes[0]


def test_a_measured_item_without_codes_counts_from_0_even_if_no_one_scored_0():
    base = rc.Bank.from_steps([[-1, 1]] * 4, list("abcd"))
    fit = rc.calibrate(ANSWERS + 1, bank=base)
    assert fit.bank.max_score.tolist() == [2] * 4
    assert not any(fit.bank.column("codes"))


def test_chosen_options_are_not_taken_for_scores_on_a_right_wrong_question():
    cells = {"prompt": "Is it?", "option_a": "Yes", "option_b": "No", "key": "A"}
    base = rc.Bank(list("abcd"), [np.nan] * 4, columns={k: [v] * 4 for k, v in cells.items()})
    with pytest.raises(rc.InputError, match="b: 2 is not one of the item's codes"):
        rc.calibrate(ANSWERS.assign(b=ANSWERS.b * 2), bank=base)
