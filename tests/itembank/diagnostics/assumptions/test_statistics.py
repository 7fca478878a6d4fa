"""The statistics against other programs, and against plain ways of working them out."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

import raschcat as rc
from itembank.diagnostics.assumptions.comparison import ets_class
from itembank.diagnostics.assumptions.components import components
from itembank.diagnostics.assumptions.dependence import dependence
from itembank.diagnostics.assumptions.dif import dif
from itembank.diagnostics.assumptions.testlets import summed
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.precision.separation import precision
from tests.itembank.calibration.test_references import fitted
from tests.itembank.diagnostics.assumptions.planted import basis_of, draw, setting


@pytest.mark.parametrize("name", ["dichotomous", "booklets", "partial-credit", "rating-scale"])
def test_q3_matches_the_reference(reference, name):
    fit, expected = fitted(reference, f"synthetic/{name}", method="cml")
    theirs = np.array(expected["q3"]["raw_ml"], float)
    tolerance = expected["tolerance"]["q3"]["estimate"]
    assert dependence(Basis(fit)).q3 == pytest.approx(theirs, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize(
    "name", ["synthetic/dichotomous", "public/math-exam", "public/verbal-aggression-dichotomous"]
)
def test_mantel_haenszel_matches_the_reference(reference, name):
    fit, expected = fitted(reference, name, method="cml")
    theirs = expected["mantel_haenszel"]
    groups = pd.read_csv(reference / f"{name}.persons.csv", dtype=str)[theirs["column"]]
    table = dif(Basis(fit), groups.tolist(), str(theirs["reference"])).table.set_index("item")
    tolerance = expected["tolerance"]["mantel_haenszel"]["estimate"]
    for key in ("odds_ratio", "log_odds_ratio_se", "delta", "chi2", "p"):
        assert table[key].to_dict() == pytest.approx(theirs[key], abs=tolerance)


@pytest.mark.parametrize(
    ("delta", "se", "p", "ets"),
    [
        (0.9, 0.01, 0, "A"),
        (2, 1, 0.2, "A"),
        (-1.2, 0.01, 0, "B"),
        (1.6, 0.3, 0.02, "B"),
        (-1.6, 0.1, 0, "C"),
    ],
)
def test_ets_classes_need_size_and_significance(delta, se, p, ets):
    assert ets_class(delta, se, p) == ets


def test_regression_on_cells_is_regression_on_persons():
    random, ability, steps, groups = setting(0, items=10)
    ability[groups == "b", 0] *= 0.5
    scores = draw(random, ability, steps)
    basis = basis_of(scores)
    x, theta, focal = (
        of[basis.kept] for of in (scores[:, 0], basis.measures.ability, groups == "b")
    )
    terms = np.column_stack([np.ones(len(x)), theta, focal, focal * theta])

    def deviance(beta, x):
        logits = terms[:, : len(beta)] @ beta
        return 2 * (np.logaddexp(0, logits) - x * logits).sum()

    plain, uniform, both = (minimize(deviance, np.zeros(count), x) for count in (2, 3, 4))
    alike = pd.Series(x).groupby(theta).transform("mean").to_numpy()
    uniform_alike, both_alike = (minimize(deviance, np.zeros(count), alike) for count in (3, 4))
    z, baseline = (
        np.sign(full.x[3]) * np.sqrt(part.fun - full.fun)
        for part, full in [(uniform, both), (uniform_alike, both_alike)]
    )
    row = dif(basis, groups).rows[0]
    assert row.uniform == pytest.approx(-uniform.x[2], abs=1e-3)
    assert row.nonuniform == pytest.approx((both.x[3] - both_alike.x[3]) * theta.std(), abs=1e-3)
    assert row.uniform_p == pytest.approx(chi2.sf(plain.fun - uniform.fun, 1), rel=1e-2)
    assert row.nonuniform_p == pytest.approx(chi2.sf((z - baseline) ** 2, 1), rel=1e-2)


def test_each_method_recovers_a_shift_of_a_rating_in_one_of_three_groups():
    random, ability, steps, groups = setting(1, 12_000, 30, (-1, 0, 1))
    groups[-2000:], groups[:100], groups[100:105] = "c", "", "d"
    ability[groups == "c", 0] -= 0.6
    result = dif(basis_of(draw(random, ability, steps)), groups)
    assert (result.reference, result.focal, result.left_out) == ("a", ("b", "c"), ("d",))
    for row, shift in [(result.rows[0], 0), (result.rows[30], 0.6)]:
        sizes = np.log(row.odds_ratio), row.contrast, row.uniform
        assert sizes == pytest.approx([shift] * 3, abs=0.1)


def test_eigenvalues_are_those_of_the_standardised_residuals_and_repeat():
    random, ability, steps, _ = setting(2)
    scores = draw(random, ability, steps)
    basis = basis_of(scores)
    p = 1 / (1 + np.exp(basis.fit.difficulty - basis.measures.ability[:, None]))
    residuals = ((scores - p) / np.sqrt(p * (1 - p)))[basis.kept]
    result = components(basis)
    plain = np.linalg.eigvalsh(np.corrcoef(residuals.T))[:-6:-1]
    assert result.eigenvalues == pytest.approx(plain, abs=0.01)
    assert result.baseline == pytest.approx(plain, abs=0.1)
    assert result.table.equals(components(basis).table)


@pytest.fixture(scope="module")
def passages():
    """Five passages of four items, and the persons' true abilities."""
    random, ability, steps, _ = setting(3, persons=2000)
    effects = np.repeat(random.normal(0, 2, (len(ability), 5)), 4, axis=1)
    return pd.DataFrame(draw(random, ability + effects, steps)).add_prefix("q"), ability[:, 0]


def test_summing_passages_brings_reliability_nearer_the_truth(passages):
    scores, truth = passages
    basis, labels = basis_of(scores), {item: f"p{k // 4}" for k, item in enumerate(scores)}
    result = summed(basis, labels)
    by_hand = basis_of(scores.T.groupby(labels).sum().T)
    assert result.after == pytest.approx(precision(by_hand).persons.reliability)
    real = np.corrcoef(truth, basis.measures.ability)[0, 1] ** 2
    assert abs(result.after - real) < (result.before - real) / 2
    assert summed(basis, result.testlets).after == result.after
    assert set(summed(basis).testlets.values()) == set(result.testlets.values())


def test_testlets_come_from_the_bank(passages, tmp_path):
    scores, _ = passages
    path = tmp_path / "bank.csv"
    pd.DataFrame(
        {"id": scores.columns, "difficulty": 0, "testlet": ["story"] * 3 + [""] * 17}
    ).to_csv(path, index=False)
    basis = Basis(rc.calibrate(scores, bank=rc.read_bank(path)))
    assert summed(basis).testlets == {"story": ("q0", "q1", "q2")}


def test_testlets_that_cannot_be_summed(passages):
    basis = basis_of(passages[0])
    with pytest.raises(rc.InputError, match='no item "q77"'):
        summed(basis, {"story": ["q1", "q77"]})
    with pytest.raises(rc.InputError, match="one testlet"):
        summed(basis, {"story": ["q1", "q2"], "poem": ["q2", "q3"]})
    whole = summed(basis, {"all": basis.ids})
    assert np.isnan(whole.after)
    assert whole.refusal
