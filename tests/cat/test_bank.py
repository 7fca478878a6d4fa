import numpy as np
import pandas as pd
import pytest

import raschcat as rc


def test_items_from_an_array_are_numbered_and_copied():
    difficulties = np.array([0.5, -1.0])
    bank = rc.Bank.from_difficulties(difficulties)
    difficulties[0] = 9
    assert (bank.ids, bank.difficulty.tolist()) == (("0", "1"), [0.5, -1.0])
    with pytest.raises(ValueError, match="read-only"):
        bank.steps[0] = 1


def test_an_items_difficulty_is_the_mean_of_its_steps():
    bank = rc.Bank.from_steps([[-0.5, 0.5, 1.5], [2]])
    assert (bank.difficulty.tolist(), bank.max_score.tolist()) == ([0.5, 2], [3, 1])


@pytest.mark.parametrize(
    ("difficulties", "ids", "message"),
    [
        ([], None, "0 items"),
        ([0, np.nan], None, 'item "1": There is no measure'),
        ([0, np.inf], None, "too large to be logits"),
        ([384], None, "too large to be logits"),
        (["hard"], None, "Give numbers"),
        ([[0, 1]], None, "flat list"),
        ([0, 1], ["a", "a"], "used 2 times"),
        ([0, 1], ["a"], "one row per item"),
    ],
)
def test_a_bad_bank_is_refused(difficulties, ids, message):
    with pytest.raises(rc.InputError, match=message):
        rc.Bank.from_difficulties(difficulties, ids)


def test_a_bank_with_nothing_to_give_cannot_start_a_test():
    with pytest.raises(rc.InputError, match="Calibrate"):
        rc.Session(rc.Bank(["a"], [np.nan]))
    with pytest.raises(rc.InputError, match="active"):
        rc.Session(rc.Bank(["a"], [0], status=["retired"]))


def test_steps_may_come_as_a_data_frame():
    assert rc.Bank.from_steps(pd.DataFrame([[1, 2], [3, 4]])).steps.tolist() == [[1, 2], [3, 4]]
