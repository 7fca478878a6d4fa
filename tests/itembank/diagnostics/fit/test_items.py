"""Item fit against brute force, a true model and planted faults."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raschcat as rc
from benchmarks import designs
from benchmarks.fit_studies import STUDIES, false_alarms, ratings
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.andersen import andersen
from itembank.diagnostics.fit.items import findings, item_fit
from itembank.diagnostics.fit.persons import person_fit
from itembank.responses import Responses


def answers(persons, slope=1.0, items=15, steps=(0,), seed=0):
    """Item 7, if there is one, has this slope."""
    rng, slopes = np.random.default_rng(seed), np.where(np.arange(items) == 7, slope, 1)
    truth = np.linspace(-1.5, 1.5, items)[:, None] + steps
    return ratings(rng, rng.normal(size=persons), truth, slopes)


def test_fit_z_is_what_listing_every_pattern_gives():
    scores = answers(400, items=4, steps=(-0.5, 0.5))
    fit = rc.calibrate(scores)
    patterns = np.array(list(itertools.product(range(3), repeat=4)))
    logs = np.pad(-fit.steps.cumsum(axis=1), [(0, 0), (1, 0)])
    weights = np.exp(logs[range(4), patterns].sum(axis=1))
    scores, k = scores[scores.sum(axis=1) % 8 > 0], np.arange(3)
    alike = (scores.sum(axis=1)[:, None] == patterns.sum(axis=1)) * weights
    for item, ours in enumerate(item_fit(Basis(fit)).fit_z):
        chances = alike @ (patterns[:, item, None] == k) / alike.sum(axis=1, keepdims=True)
        mean = chances @ k
        w, upper = 1 - mean, chances[:, 1:]
        c = w @ (upper * (k[1:] - mean[:, None]))
        used_up = c @ np.linalg.solve(np.diag(upper.sum(axis=0)) - upper.T @ upper, c)
        variance = w**2 @ (chances @ k**2 - mean**2) - used_up
        assert ours == pytest.approx(w @ (scores[:, item] - mean) / np.sqrt(variance), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "runs"),
    [("complete", 60), ("booklets", 40), ("partial credit", 150), ("adaptive", 15)],
)
def test_p_values_are_true_in_every_band(name, runs):
    design, _, chosen = STUDIES[name]
    shares, _ = false_alarms(design, runs, chosen)
    assert shares == pytest.approx([5, 5, 5], abs=3)  # three standard errors, at 450 a band


@pytest.mark.parametrize(
    "chosen", [{"method": "jml"}, {"method": "mml"}, {"anchors": {"1": -3.0, "2": 1.0}}]
)
def test_the_method_of_calibration_does_not_matter(chosen):
    data = Responses.from_codes(answers(500), [str(item) for item in range(15)])
    other = rc.calibrate(data, hold_anchors="anchors" in chosen, **chosen)
    usual = item_fit(Basis(rc.calibrate(data)))
    assert item_fit(Basis(other)).fit_z == pytest.approx(usual.fit_z, abs=1e-3)


@pytest.mark.parametrize("steps", [(0,), (-1, 0, 1)])
def test_a_flat_item_is_the_only_warning(steps):
    fit = rc.calibrate(answers(2000, 0.3, steps=steps))
    warnings = [f for f in findings(item_fit(Basis(fit))) if f.finding.severity == "warning"]
    assert [found.items for found in warnings] == [(fit.item_ids[7],)]


@pytest.mark.parametrize("steps", [(0,), (-1, 0, 1)])
@pytest.mark.parametrize("slope", [0.3, 0.6, 1.0, 1.4])
def test_the_slope_is_near_the_true_one(slope, steps):
    result = item_fit(Basis(rc.calibrate(answers(5000, slope, steps=steps))))
    assert result.slope[7] == pytest.approx(slope, abs=0.2)


def test_a_steep_item_is_a_note():
    fit = rc.calibrate(answers(3000, 2.5))
    (found,) = findings(item_fit(Basis(fit)))
    assert (found.finding.severity, found.items) == ("note", (fit.item_ids[7],))


def test_a_huge_sample_does_not_flag_a_slight_misfit():
    result = item_fit(Basis(rc.calibrate(answers(60_000, 0.85))))
    assert result.fit_p[7] < 1e-6
    assert not result.table.flagged.any()


def test_a_guessed_item_is_found_in_adaptive_data():
    rng = np.random.default_rng(1)
    data = designs.adaptive(rng, rng.normal(size=4000), length=20, size=60).responses
    given = data.answers
    codes = np.where(given.items == 30, rng.integers(0, 2, len(given.items)), given.codes)
    data = Responses.from_answers(
        given.persons(), given.items, codes, data.item_ids, data.person_ids
    )
    basis = Basis(rc.calibrate(data, collected="adaptive"))
    assert findings(item_fit(basis))[0].items == ("q30",)
    assert andersen(basis) is None


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(2, 80), st.integers(2, 6), st.integers(1, 3), st.data())
def test_any_small_calibration_can_be_diagnosed(seed, persons, items, top, data):
    scores = answers(persons, items=items, steps=np.linspace(-1, 1, top), seed=seed).astype(float)
    blanks = data.draw(st.sampled_from([0, 0.3]))
    scores[np.random.default_rng(seed).random(scores.shape) < blanks] = np.nan
    method = data.draw(st.sampled_from(["cml", "jml", "mml"]))
    try:
        basis = Basis(rc.calibrate(scores, method=method, collected="fixed"))
    except rc.InputError:
        return
    result, test = item_fit(basis), andersen(basis)
    assert not np.isinf([result.fit_z, result.infit_z, result.outfit_z, result.slope]).any()
    assert (np.isfinite(person_fit(basis).infit) == basis.kept).all()
    assert test is None or 0 <= test.p <= 1
