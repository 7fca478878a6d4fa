import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raschcat as rc
from itembank.responses import Responses
from tests.itembank.calibration.oracle import enumerated, simple

RIGHT_WRONG = np.linspace(-1.5, 1.5, 6)
RATINGS = [np.array([-1.5, -0.5, 0.5, 1.5]) + b for b in np.linspace(-0.5, 0.5, 5)]


def frame(scores):
    return pd.DataFrame(scores, columns=[f"q{k}" for k in range(scores.shape[1])])


def refusal(data, **settings):
    with pytest.raises(rc.InputError) as caught:
        rc.calibrate(data, **settings)
    return caught.value


@given(blanks=st.sampled_from([0, 0.2]), seed=st.integers(0, 1000), origin=st.integers(0, 1))
def test_wide_and_shuffled_long_data_give_the_same_estimates(blanks, seed, origin):
    rng = np.random.default_rng(seed)
    scores = simple([*RATINGS[:3], 0.3, -9], 300, seed) + origin
    scores[rng.random(scores.shape) < blanks] = np.nan
    persons, items = rng.permutation(np.argwhere(np.isfinite(scores))).T
    codes, names = scores[persons, items].astype(int), [str(k) for k in range(300)]
    wide = rc.calibrate(scores, collected="fixed")
    answers = Responses.from_answers(persons, items, codes, names[:5], names)
    long = rc.calibrate(answers, collected="fixed")
    assert long.steps == pytest.approx(wide.steps, abs=1e-6, nan_ok=True)
    assert long.se == pytest.approx(wide.se, rel=1e-3, nan_ok=True)
    assert (long.status, long.notes) == (wide.status, wide.notes)


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_numpy(),
        lambda table: np.ascontiguousarray(table, np.int8),
        lambda table: table.to_numpy().tolist(),
        lambda table: table.astype(bool),
        lambda table: table.astype("Int64"),
        lambda table: table.astype(str),
        lambda table: table.rename_axis("person").reset_index(),
        lambda table: table.rename_axis("id").reset_index().melt("id", None, "item", "resp"),
    ],
)
def test_every_kind_of_table_gives_the_same_estimates(convert):
    table = frame(simple(RIGHT_WRONG))
    assert rc.calibrate(convert(table)).difficulty == pytest.approx(rc.calibrate(table).difficulty)


@pytest.mark.parametrize("value", [0.5, -1, np.inf, 300, 1e300])
@pytest.mark.parametrize("convert", [frame, np.asarray])
def test_a_value_that_is_no_code_is_refused(value, convert):
    scores = simple(RIGHT_WRONG)
    scores[17, 2] = value
    assert "17" in refusal(convert(scores)).problems[0].place


@pytest.mark.parametrize(
    "data",
    [[], [[]], [1, 0], "pilot.csv", None, [[1, 0], [1]], [[1], [0]], [[np.nan] * 2], [[1, 1]]],
)
def test_what_is_no_table_of_answers_is_refused(data):
    assert refusal(data).problems[0].remedy


def test_unknown_settings_are_all_named():
    error = refusal(simple(RIGHT_WRONG), model="rash", method="x", collected="y")
    assert [problem.place for problem in error.problems] == ["model", "method", "collected"]


def test_the_rasch_model_refuses_more_than_two_codes():
    assert "q6" in str(refusal(frame(simple([*RIGHT_WRONG, [0, 0]])), model="rasch"))


def test_codes_from_1_give_the_same_steps_and_the_same_person_measures():
    scores = simple(RATINGS)
    from_0, from_1 = rc.calibrate(scores), rc.calibrate(scores + 1)
    assert from_1.steps == pytest.approx(from_0.steps)
    assert "coded from 1" in from_1.notes[0]
    assert from_0.notes == from_1.notes[1:]
    assert set(from_1.bank.column("codes")) == {"1|2|3|4|5"}
    expected = rc.score(from_0.bank, scores[:20]).ability
    assert rc.score(from_1.bank, scores[:20] + 1).ability == pytest.approx(expected)


@pytest.mark.parametrize(("empty", "neighbour"), [(0, 1), (2, 1)])
def test_an_empty_category_keeps_its_number_and_expects_almost_no_answers(empty, neighbour):
    scores = simple([[-1, 0, 1]] * 4)
    scores[scores[:, 0] == empty, 0] = neighbour
    fit = rc.calibrate(frame(scores))
    assert fit.bank.max_score.tolist() == [3] * 4
    assert f"score {empty} of q0" in fit.notes[0]
    assert rc.score(fit.bank, [[3, 0, 0, 0]]).score[0] == 3
    # The gradient is the expected less the observed number who pass each step.
    not_extreme = scores[scores.sum(axis=1) > scores.min(axis=0).sum()]
    surplus = np.concatenate([[0], enumerated(list(fit.steps), not_extreme)[1][:3]])
    assert surplus[empty] - surplus[empty + 1] == pytest.approx(0.3, abs=0.03)
    assert fit.step_se[0, empty] > 1


@pytest.mark.parametrize(("steps", "origin"), [(RIGHT_WRONG, 0), (RATINGS, 1)])
def test_undeclared_missing_codes_are_refused_by_row_and_column(steps, origin):
    scores = simple(steps) + origin
    scores[5, 1], scores[8, 1], scores[30:40, 3] = 9, 99, 9
    problems = refusal(frame(scores)).problems
    assert [problem.place for problem in problems] == [
        'person "5", q1',
        'person "8", q1',
        'person "30", q3',
    ]
    assert all("missing=" in problem.remedy for problem in problems)


def test_a_missing_code_in_every_column_is_still_refused():
    scores = simple(RIGHT_WRONG)
    scores[::7] = 9
    assert len(refusal(scores).problems) == 6


def test_nine_is_a_score_on_a_scale_that_reaches_it():
    assert rc.calibrate(simple([np.linspace(-2, 2, 10)] * 4, 1000)).steps.shape == (4, 10)


@pytest.mark.parametrize(
    ("steps", "origin", "low", "high"),
    [
        (RIGHT_WRONG, 0, 18, 65),
        (RIGHT_WRONG, 0, 1, 2),
        (RIGHT_WRONG, 0, 1990, 2010),
        (RATINGS, 1, 0, 1),
        (RATINGS, 1, 6, 11),
    ],
)
def test_a_column_on_another_scale_is_never_calibrated(steps, origin, low, high):
    table = frame(simple(steps) + origin)
    table["extra"] = np.random.default_rng(0).integers(low, high + 1, len(table))
    (problem,) = refusal(table).problems
    assert "extra" in problem.place
    assert "ignore=" in problem.remedy


@pytest.mark.parametrize("blanks", [False, True])
def test_items_with_no_estimate_keep_their_rows_and_change_no_other(blanks):
    table = frame(simple(RIGHT_WRONG))
    if blanks:
        table.iloc[::3, 0] = np.nan
    plain = rc.calibrate(table)
    best = (table.min(axis=1) == 1) & (table.index % 2 == 0)
    fit = rc.calibrate(table.assign(easy=1, hard=0, unseen=np.nan, only_the_best=best))
    assert fit.status[6:] == ("all_correct", "all_wrong", "unanswered", "all_wrong")
    assert fit.difficulty[:6] == pytest.approx(plain.difficulty)
    assert np.isnan([fit.difficulty[6:], fit.se[6:]]).all()
    assert fit.bank.status == fit.status == tuple(fit.items["status"])
    assert fit.bank.usable.sum() == 6


def test_disconnected_subsets_are_named():
    scores = simple(RIGHT_WRONG)
    scores[:200, :3] = scores[200:, 3:] = np.nan
    first, second = refusal(frame(scores)).problems
    assert "q0, q1, q2." in first.message
    assert "q3, q4, q5." in second.message


def test_subsets_that_are_always_ranked_alike_are_named():
    rows = [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]] * 100
    assert "q2, q3." in refusal(frame(np.array(rows))).problems[1].message
    assert rc.calibrate([*rows, [0, 0, 1, 0]]).converged


def test_settings_match_in_any_letter_case():
    assert (
        rc.calibrate(simple(RATINGS), model="PCM", method="CML", collected="Fixed").model == "pcm"
    )


@pytest.mark.parametrize(("weight", "origin"), [(2, 0), (3, 0), (2, 1)])
def test_weighted_scores_are_refused_until_codes_declare_them(weight, origin):
    scores = simple(RIGHT_WRONG)
    plain, weighted = rc.calibrate(scores), scores * weight + origin
    assert f"multiples of {weight}" in str(refusal(weighted))
    bank = plain.bank.replace(columns={"codes": [f"{origin}|{origin + weight}"] * 6})
    assert rc.calibrate(weighted, bank=bank).se == pytest.approx(plain.se)


def test_empty_categories_in_every_item_each_expect_what_the_note_says():
    scores = simple([[-0.5, 0.5]] * 4)
    scores[scores == 2] = 3
    fit = rc.calibrate(scores)
    passing = enumerated(list(fit.steps), scores)[1].reshape(4, 3)
    assert passing[:, 1] - passing[:, 2] == pytest.approx([0.3] * 4, abs=0.005)


@pytest.mark.parametrize(("steps", "origin", "code"), [(RIGHT_WRONG, 0, 2), (RATINGS, 1, 0)])
def test_a_stray_code_is_refused_by_row_and_column_until_declared(steps, origin, code):
    table = frame(simple(steps) + origin)
    bank = rc.calibrate(table).bank
    table.loc[3, "q2"] = code
    (problem,) = refusal(table).problems
    assert problem.place == 'person "3", q2'
    codes = list(bank.column("codes"))
    codes[2] = "0+1|2|3|4|5" if origin else "0|1+2"
    assert rc.calibrate(table, bank=bank.replace(columns={"codes": codes})).converged


def test_a_rare_top_category_among_unequal_items_is_a_score():
    scores = simple([0, 0.5, -0.5, [-1, 1], [0, 1], [-1, 0]])
    scores[np.flatnonzero(scores[:, 5] == 2)[:3], 5] = 3
    assert rc.calibrate(scores).bank.max_score.tolist() == [1, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("collected", [None, "fixed"])
def test_cml_refuses_a_file_that_says_it_is_adaptive_by_cml(tmp_path, collected):
    table = frame(simple(RIGHT_WRONG)).rename_axis("person").reset_index()
    table, path = table.melt("person", None, "item", "score"), tmp_path / "responses.csv"
    table.assign(adaptive="TRUE").to_csv(path, index=False)
    message = str(refusal(rc.read_responses(path), method="cml", collected=collected))
    assert '"adaptive" column' in message
    assert "collected=" not in message
    table.assign(adaptive="FALSE").to_csv(path, index=False)
    assert rc.calibrate(rc.read_responses(path), collected=collected).converged
