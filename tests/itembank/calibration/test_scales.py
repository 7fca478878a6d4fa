import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

import raschcat as rc
from tests.itembank.calibration.oracle import enumerated, simple

FIVE, THREE = np.array([-1.5, -0.5, 0.5, 1.5]), np.array([-0.7, 0.7])
METHODS = ["cml", "jml", "mml"]


@settings(max_examples=25)
@given(
    tops=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    blanks=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 10**6),
)
def test_two_scales_maximise_the_enumerated_likelihood(tops, blanks, seed):
    rng = np.random.default_rng(seed)
    shapes = [rng.uniform(-0.7, 0.7, top) for top in tops]
    scores = simple([shape + rng.uniform(-0.5, 0.5) for shape in shapes for _ in "ab"], 600, seed)
    scores[rng.random(scores.shape) < blanks] = np.nan
    fit = rc.calibrate(scores, scale_groups=list("xxyy"), method="cml", collected="fixed")
    steps = [row[np.isfinite(row)] for row in fit.steps]
    log_likelihood, gradient, information = enumerated(steps, scores)
    shifts = block_diag(*(np.ones((len(own), 1)) for own in steps))
    centred = [np.eye(top) - 1 / top for top in tops]
    design = np.hstack([shifts, block_diag(*(np.vstack([own, own]) for own in centred))])
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
    assert np.abs(gradient @ design).max() < 1e-4
    errors = np.sqrt(np.abs(np.linalg.pinv(design.T @ information @ design, 1e-10).diagonal()))
    assert fit.se == pytest.approx(errors[:4], rel=3e-4)
    ours = np.concatenate([scale.threshold_se for scale in fit.scales])
    assert ours == pytest.approx(errors[4:], rel=3e-4, abs=1e-6)
    assert steps[1] - steps[1].mean() == pytest.approx(fit.scales[0].thresholds)


@pytest.mark.parametrize("method", METHODS)
def test_items_of_different_lengths_get_a_scale_each(method):
    truth = [FIVE + b for b in (-1, 0, 0.5, 1)] + [THREE + b for b in (-0.5, 0, 0.5)] + [0, -0.5]
    fit = rc.calibrate(simple(truth, 3000), model="rsm", method=method)
    assert [len(scale.items) for scale in fit.scales] == [4, 3, 2]
    assert fit.scales[0].thresholds == pytest.approx(FIVE, abs=0.2)
    assert fit.scales[1].thresholds == pytest.approx(THREE, abs=0.2)
    assert fit.thresholds is None
    assert sum("share the rating scale" in note for note in fit.notes) == 3


@pytest.mark.parametrize("method", METHODS)
def test_a_hard_item_that_never_reached_the_top_stays_on_the_scale(method):
    scores = simple([FIVE + b for b in (-1, -0.5, 0, 0, 0.5, 1, 3.6)], 200)
    assert scores[:, -1].max() < 4
    fit = rc.calibrate(scores, model="rsm", method=method)
    assert fit.steps[-1] == pytest.approx(fit.difficulty[-1] + fit.thresholds)
    assert fit.difficulty[-1] - fit.difficulty[:-1].mean() == pytest.approx(3.6, abs=0.5)
    assert not any("empty" in note for note in fit.notes)


def test_the_bank_reads_the_unused_top_of_a_scale_that_is_coded_from_1():
    scores = simple([FIVE + b for b in (-1, -0.5, 0, 0, 0.5, 1, 3.6)], 200)
    fit = rc.calibrate(scores + 1, model="rsm")
    assert set(fit.bank.column("codes")) == {"1|2|3|4|5"}
    assert any("top rating" in note for note in fit.notes)
    assert rc.score(fit.bank, [[5] * 7]).extreme.all()


def test_an_item_with_only_the_middle_rating_has_a_measure_and_an_extreme_one_has_none():
    scores = simple([THREE + b for b in (-1, -0.5, 0, 0.5, 1)], 60)
    fit = rc.calibrate(np.column_stack([scores, np.ones(60), np.zeros(60)]), scale_groups=["a"] * 7)
    assert fit.status[-2:] == ("active", "all_wrong")
    assert abs(fit.difficulty[-2]) < 0.5


@pytest.mark.parametrize("unused", [0, 2, 4])
@pytest.mark.parametrize("method", METHODS)
def test_a_rating_that_no_one_chose_keeps_its_place(unused, method):
    scores = simple([FIVE[:3] + b for b in np.linspace(-1, 1, 8)])
    scores += scores >= unused
    ids = list("abcdefgh")
    bank = rc.Bank(ids, [np.nan] * 8, columns={"codes": ["0|1|2|3|4"] * 8})
    fit = rc.calibrate(pd.DataFrame(scores, columns=ids), model="rsm", method=method, bank=bank)
    assert fit.steps - fit.difficulty[:, None] == pytest.approx(np.tile(fit.thresholds, (8, 1)))
    assert fit.threshold_se[min(unused, 3)] > 1
    assert any(f"score {unused} of a" in note for note in fit.notes)


def test_groups_come_from_the_bank_or_the_caller_and_are_recorded():
    answers = pd.DataFrame(simple([THREE, THREE + 1, -THREE, -THREE]), columns=list("abcd"))
    named = rc.calibrate(answers, scale_groups={"a": "agree", "b": "agree"})
    assert named.bank.column("scale_group") == ("agree", "agree", "", "")
    again = rc.calibrate(answers, model="rsm", bank=named.bank)
    assert again.steps == pytest.approx(named.steps)
    assert again.scales[0].thresholds[0] < 0 < again.scales[1].thresholds[0]
    assert rc.calibrate(answers, model="rsm").log_likelihood < named.log_likelihood - 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale_groups": ["a"]}, "a label per item"),
        ({"scale_groups": {"nope": "a"}}, 'no item "nope"'),
        ({"scale_groups": ["a"] * 2, "model": "pcm"}, "rating scale model"),
        (
            {"scale_groups": ["a"] * 2, "bank": rc.Bank.from_steps([THREE, FIVE], ["p", "q"])},
            "fewer categories: p",
        ),
    ],
)
def test_groups_that_cannot_be_are_refused(settings, message):
    with pytest.raises(rc.InputError, match=message):
        rc.calibrate(pd.DataFrame(simple([THREE, FIVE]), columns=["p", "q"]), **settings)


@given(
    st.integers(2, 4).flatmap(
        lambda items: st.lists(
            st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, np.nan]), min_size=items, max_size=items),
            min_size=1,
            max_size=14,
        )
    ),
    st.sampled_from(["cml", "jml"]),
    st.sampled_from(["pcm", "rsm"]),
    st.sampled_from([None, {"a": [-1, 0, 1]}, {"a": [-1, 0, 1], "b": [0, 1, 2]}]),
)
def test_any_small_table_gives_measures_or_a_message(rows, method, model, anchors):
    answers = pd.DataFrame(rows, columns=list("abcd")[: len(rows[0])])
    try:
        fit = rc.calibrate(answers, model=model, method=method, anchors=anchors)
    except rc.InputError:
        return
    assert np.isfinite(fit.difficulty).tolist() == [own == "active" for own in fit.status]
    assert fit.bank.usable.any()
