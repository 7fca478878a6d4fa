"""2PL and fixed guessing, against another program, a slow optimiser and the generating values."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

import raschcat as rc
from itembank.calibration.fitting.maximize import TOLERANCE
from itembank.calibration.marginal import grid
from tests.itembank.calibration.sloped_answers import adaptively, draw, items, log_chances, persons

SLOPES, DIFFICULTY = items(12)
ANSWERS = draw(SLOPES, DIFFICULTY, persons(1500))
# An SE that is 1% out moves a 95% interval's coverage by a quarter of a point, which is allowed.
SE_ERROR = 0.01


def errors(fit, slopes, difficulty):
    """The RMS of the errors in units of their SEs, which is 1 if both are honest."""
    table = fit.items
    gaps = [(table.difficulty - difficulty) / table.se]
    if fit.model == "2pl":
        gaps.append((table.discrimination - slopes) / table.discrimination_se)
    return np.sqrt(np.mean(np.square(gaps)))


def test_2pl_agrees_with_mirt_in_r(reference):
    known = json.loads((reference / "synthetic/two-pl.expected.json").read_text())
    fit = rc.calibrate(rc.read_responses(reference / "synthetic/two-pl.csv"), model="2pl")
    allowed, table = known["tolerance"]["mml"], fit.items.set_index("id")
    for name in ("difficulty", "discrimination", "se", "discrimination_se"):
        tolerance = allowed["se" if name.endswith("se") else "estimate"]
        assert table[name].to_dict() == pytest.approx(known["mml"][name], abs=tolerance)
    assert fit.log_likelihood == pytest.approx(known["mml"]["loglik"], abs=allowed["loglik"])


@pytest.mark.parametrize(("model", "guessing"), [("rasch", 0.25), ("2pl", 0.2), ("2pl", 0)])
@threadpool_limits.wrap(1)
def test_two_groups_with_gaps_agree_with_a_slow_optimiser(model, guessing):
    size, second = 6, np.arange(3000) % 3 == 0
    abilities = np.where(second, 0.8 + 1.2 * persons(3000), persons(3000))
    scores = draw(np.linspace(1, 1.6, size), np.linspace(-1, 1, size), abilities, guessing)
    scores[::4, 0] = scores[::5, 3] = np.nan
    records = [
        np.unique(np.nan_to_num(scores[rows], nan=-1), axis=0, return_counts=True)
        for rows in (~second, second)
    ]

    def loss(x):
        slopes, sd = (x[size:-2], 1) if model == "2pl" else (1, x[size])
        return -sum(
            counts @ log_chances(own, slopes, x[:size], guessing, *population)
            for (own, counts), population in zip(records, [(0, sd), x[-2:]], strict=True)
        )

    def reported(x):
        if model == "rasch":
            return x[:size] - x[:size].mean()
        mean = x[-2] / 3
        sd = np.sqrt((2 + x[-2] ** 2 + x[-1] ** 2) / 3 - mean**2)
        return np.append((x[:size] - mean) / sd, x[size:-2] * sd)

    start = np.append(np.zeros(size), np.ones(2 + (size if model == "2pl" else 1)))
    best = minimize(loss, start, method="L-BFGS-B", options={"ftol": 1e-13})
    steps = 1e-3 * np.eye(len(start))
    information = [
        [sum(s * t * loss(best.x + s * u + t * v) for s in (1, -1) for t in (1, -1)) for u in steps]
        for v in steps
    ]
    change = approx_fprime(best.x, reported)
    se = np.sqrt(np.diag(change @ np.linalg.solve(np.divide(information, 4e-6), change.T)))

    fit = rc.calibrate(scores, model=model, guessing=guessing, groups=second)
    slopes, slope_se = fit.slopes[:2]
    assert np.append(fit.difficulty, slopes)[: len(se)] == pytest.approx(reported(best.x), abs=2e-3)
    assert np.append(fit.se, slope_se)[: len(se)] == pytest.approx(se, rel=0.002)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=0.01)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_guessing_is_recovered_where_ignoring_it_is_far_out(model):
    slopes, difficulty = items(24)
    slopes = slopes if model == "2pl" else 1.0
    scores = draw(slopes, difficulty, persons(4000), 0.25)
    assert errors(rc.calibrate(scores, model=model, guessing=0.25), slopes, difficulty) < 1.4
    assert errors(rc.calibrate(scores, model=model), slopes, difficulty) > 3


def test_the_quick_information_of_longer_tests_agrees_with_the_exact_one(monkeypatch):
    scores = draw(*items(25), persons(800), 0.2)
    quick = rc.calibrate(scores, model="2pl", guessing=0.2, groups=np.arange(800) % 2)
    monkeypatch.setattr("itembank.calibration.sloped.likelihood.FEW_ITEMS", 25)
    exact = rc.calibrate(scores, model="2pl", guessing=0.2, groups=np.arange(800) % 2)
    assert quick.se == pytest.approx(exact.se, rel=SE_ERROR)
    assert quick.slopes.discrimination_se == pytest.approx(exact.slopes[1], rel=SE_ERROR)


def test_the_errors_of_slopes_from_adaptive_answers_rest_on_no_series(monkeypatch):
    slopes, difficulty = items(30)
    scores = adaptively(draw(slopes, difficulty, persons(1000)), difficulty, 8)
    options = {"model": "2pl", "method": "mml", "collected": "adaptive"}
    usual = rc.calibrate(scores, **options).slopes.discrimination_se
    monkeypatch.setattr("itembank.calibration.sloped.likelihood.FEW_ITEMS", 30)
    assert usual == pytest.approx(rc.calibrate(scores, **options).slopes[1], rel=SE_ERROR)


def test_forms_given_to_unequal_groups_are_recovered():
    (slopes, difficulty), abilities = items(18), persons(4000)
    upper = np.arange(4000) % 2 == 0
    scores = draw(slopes, difficulty, 0.8 * abilities + np.where(upper, 0.6, -0.6))
    scores[upper, :6] = scores[~upper, 12:] = np.nan
    fit = rc.calibrate(scores, model="2pl", collected="fixed")
    assert errors(fit, slopes, difficulty) < 1.4
    assert np.ptp(fit.population.mean) == pytest.approx(1.2, abs=0.12)
    with pytest.raises(rc.InputError, match="how these answers were collected"):
        rc.calibrate(scores, model="2pl")


def test_adaptive_answers_are_recovered():
    slopes, difficulty = items(40)
    scores = adaptively(draw(slopes, difficulty, persons(4000)), difficulty, 15)
    fit = rc.calibrate(scores, model="2pl", collected="adaptive")
    assert fit.population.shaped
    assert errors(fit, slopes, difficulty) < 1.4


def test_small_adaptive_samples_with_guessing_have_honest_errors():
    slopes, difficulty = items(100)
    scores = draw(slopes, 1.6 * difficulty, persons(1000), 0.2, seed=3)
    scores = adaptively(scores, 1.6 * difficulty, 20)
    fit = rc.calibrate(scores, model="2pl", guessing=0.2, collected="adaptive")
    gaps = ((fit.difficulty - 1.6 * difficulty) / fit.se)[fit.bank.measured]
    assert len(gaps) > 30
    assert np.sqrt(np.mean(gaps**2)) < 1.4


def test_a_small_adaptive_sample_converges_and_banks_only_what_it_can_place():
    slopes, difficulty = items(80)
    scores = adaptively(draw(slopes, 1.6 * difficulty, persons(300)), 1.6 * difficulty, 15)
    fit = rc.calibrate(scores, model="2pl", collected="adaptive")
    assert fit.slopes.flaws.count("uncertain") > 40 > fit.bank.measured.sum()


def test_starting_from_a_share_of_the_persons_changes_nothing(monkeypatch):
    scores, options = draw(SLOPES, DIFFICULTY, persons(4000)), {"groups": np.arange(4000) % 2}
    plain = rc.calibrate(scores, model="2pl", **options)
    monkeypatch.setattr("itembank.calibration.sloped.search.MANY_PERSONS", 4000)
    piloted = rc.calibrate(scores, model="2pl", **options)
    assert piloted.iterations < plain.iterations
    # The search promises its own tolerance, in logits, wherever it starts.
    assert piloted.difficulty == pytest.approx(plain.difficulty, abs=TOLERANCE)
    assert piloted.se == pytest.approx(plain.se, abs=TOLERANCE)


def test_a_much_finer_grid_changes_nothing(monkeypatch):
    usual = rc.calibrate(ANSWERS, model="2pl", guessing=0.1)
    monkeypatch.setattr(grid, "WIDEST_SPACING", 0.07)
    monkeypatch.setattr(grid, "FIRST_REACH", 10.0)
    fine = rc.calibrate(ANSWERS, model="2pl", guessing=0.1)
    assert len(fine.population.nodes) > 4 * len(usual.population.nodes)
    for name in ("difficulty", "se", "discrimination", "discrimination_se"):
        assert fine.items[name].tolist() == pytest.approx(usual.items[name].tolist(), abs=1e-4)


def test_flawed_items_are_named_and_never_banked_with_a_measure():
    odd = draw(np.array([-1.0, 0.0, 500.0]), np.zeros(3), persons(1500), seed=5)
    fit = rc.calibrate(np.column_stack([ANSWERS, odd, np.ones(1500)]), model="2pl")
    assert fit.slopes.flaws == ("",) * 12 + ("negative", "flat", "runaway", "")
    assert fit.bank.measured.tolist() == [True] * 12 + [False] * 4
    assert fit.bank.status[12:] == ("pretest", "pretest", "pretest", "all_correct")
    assert any("check their keys: 12." in note for note in fit.notes)


def test_an_item_below_chance_does_not_move_the_origin():
    scores = draw(1.0, DIFFICULTY, persons(1500), 0.25)
    fit = rc.calibrate(np.column_stack([scores, np.arange(1500) % 10 == 0]), guessing=0.25)
    assert fit.slopes.flaws == ("",) * 12 + ("uncertain",)
    assert fit.difficulty[:12].mean() == pytest.approx(0, abs=1e-9)


def test_the_engine_scores_the_written_bank_by_the_fitted_curves(tmp_path):
    fit = rc.calibrate(ANSWERS, model="2pl", guessing=0.1)
    rc.write_bank(fit.bank, tmp_path / "bank.csv")
    design = rc.Design(min_items=12, max_items=12, estimator="ml")
    session = rc.simulate(rc.read_bank(tmp_path / "bank.csv"), design, n=1, seed=4).session(0)
    rows, abilities = list(map(int, session.items)), np.linspace(-4, 4, 8001)
    logits = fit.slopes.discrimination * (abilities[:, None] - fit.difficulty)
    right = 0.1 + 0.9 * expit(logits[:, rows])
    likeliest = abilities[np.where(session.scores, right, 1 - right).prod(axis=1).argmax()]
    assert session.ability == pytest.approx(likeliest, abs=0.005)


def test_a_measured_bank_is_replaced_only_when_asked():
    old = rc.calibrate(ANSWERS).bank.replace(columns={"content": ["algebra"] * 12})
    with pytest.raises(rc.InputError, match="new_scale=True"):
        rc.calibrate(ANSWERS, model="2pl", bank=old)
    with pytest.raises(rc.InputError, match="Nothing ties"):
        rc.calibrate(ANSWERS[:, :8], model="2pl", bank=old, new_scale=True)
    new = rc.calibrate(ANSWERS, model="2pl", bank=old, new_scale=True).bank
    assert new.columns["content"] == old.columns["content"]
    assert new.difficulty == pytest.approx(rc.calibrate(ANSWERS, model="2pl").difficulty)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "2pl", "method": "cml"}, "Only MML"),
        ({"model": "pcm", "guessing": 0.2}, "right/wrong"),
        ({"model": "2pl", "anchors": {"0": 1.0}}, "no anchors"),
        *(({"guessing": bad}, "not a guessing value") for bad in (25, -0.1, np.nan, "0.2")),
    ],
)
def test_settings_that_cannot_work_are_refused(options, said):
    with pytest.raises(rc.InputError, match=said):
        rc.calibrate(ANSWERS, **options)


def test_the_rasch_diagnosis_refuses_slopes():
    with pytest.raises(rc.InputError, match="with compare"):
        rc.diagnose(rc.calibrate(ANSWERS, model="2pl"))


@settings(max_examples=8, deadline=None)
@given(st.integers(5, 80), st.integers(2, 12), st.sampled_from([0, 0.25]))
def test_few_answers_give_a_refusal_or_a_bank_of_sure_slopes(count, length, guessing):
    try:
        fit = rc.calibrate(ANSWERS[:count, :length], model="2pl", guessing=guessing)
    except rc.InputError:
        return
    banked = fit.bank.measured
    assert (fit.bank.discrimination[banked] >= 2 * fit.slopes.discrimination_se[banked]).all()
