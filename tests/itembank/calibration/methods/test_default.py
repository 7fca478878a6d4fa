import json
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import raschcat as rc
from benchmarks import calibration_studies as studies
from benchmarks import designs
from itembank.calibration.fitting import maximize
from raschcat.cli import main
from tests.itembank.calibration.oracle import simple


def slope(fit, truth):
    estimated = np.isfinite(fit.difficulty)
    return np.polyfit(truth[estimated], fit.difficulty[estimated], 1)[0]


def why(fit):
    (note,) = (note for note in fit.notes if note.startswith("The method is"))
    return note


@pytest.fixture(scope="module")
def adaptive():
    rng = np.random.default_rng(1)
    return designs.adaptive(rng, rng.normal(size=8000), size=100, reach=2.5)


@pytest.fixture(scope="module")
def by_grade():
    rng, starts = np.random.default_rng(2), np.arange(8000) % 5 - 2.0
    return designs.adaptive(rng, rng.normal(starts, 0.7), starts, size=100, reach=3.5), starts


def test_unmarked_adaptive_answers_are_recovered_where_cml_is_far_out(adaptive):
    fit = rc.calibrate(adaptive.responses)
    assert (fit.method, fit.population.shaped) == ("mml", True)
    assert "look adaptive" in why(fit)
    assert slope(fit, adaptive.truth) == pytest.approx(1, abs=0.1)  # its SD over seeds is 0.035
    assert slope(rc.calibrate(adaptive.responses, collected="fixed"), adaptive.truth) > 1.5


def test_the_engines_own_adaptive_tests_are_recovered_with_slope_1():
    truth = np.linspace(-2.5, 2.5, 60)
    run = rc.simulate(rc.Bank.from_difficulties(truth), rc.Design(max_items=20), n=3000, seed=1)
    scores = np.full((3000, 60), np.nan)
    for person, row in enumerate(scores):
        session = run.session(person)
        row[list(map(int, session.items))] = session.scores
    fit = rc.calibrate(scores)
    assert fit.method == "mml"
    assert slope(fit, truth) == pytest.approx(1, abs=0.1)


def test_a_fitted_shape_removes_the_bias_that_a_normal_leaves_on_skewed_people():
    rng = np.random.default_rng(3)
    study = designs.adaptive(rng, designs.skewed(rng, 12_000), size=80, reach=2)
    shaped = studies.errors(study)[1]
    normal = studies.errors(study, method="mml", collected="fixed")[1]
    assert shaped.std() < 0.12 < 0.16 < normal.std()


@pytest.mark.parametrize("method", ["cml", "jml"])
@pytest.mark.parametrize("collected", [None, "adaptive"])
def test_cml_and_jml_refuse_adaptive_answers(adaptive, method, collected):
    with pytest.raises(rc.InputError, match=f"{method.upper()} gives wrong measures"):
        rc.calibrate(adaptive.responses, method=method, collected=collected)


@pytest.mark.parametrize("collected", [None, "adaptive"])
def test_starts_by_grade_are_asked_for_and_then_used(by_grade, collected):
    study, starts = by_grade
    with pytest.raises(rc.InputError, match="groups= in calibrate"):
        rc.calibrate(study.responses, collected=collected)
    fit = rc.calibrate(study.responses, collected=collected, groups=starts)
    assert slope(fit, study.truth) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("apart", "pretests"), [(0.1, 0), (1.0, 4), (0.0, 4)])
def test_unnamed_starts_are_noticed_when_close_or_among_pretest_items(apart, pretests):
    rng, grade = np.random.default_rng(5), np.arange(3000) % 3 - 1.0
    abilities = rng.normal(0.8 * grade, 0.8)
    study = designs.adaptive(rng, abilities, apart * grade)
    truth, answers = np.r_[study.truth, np.linspace(-2, 2, 20)], study.responses.answers
    scores = np.full((3000, 170), np.nan)
    scores[answers.persons(), answers.items] = answers.codes
    drawn = 150 + rng.random((3000, 20)).argsort(axis=1)[:, :pretests]
    right = rng.logistic(size=drawn.shape) < abilities[:, None] - truth[drawn]
    np.put_along_axis(scores, drawn, right, axis=1)
    if apart:
        with pytest.raises(rc.InputError, match="different starts"):
            rc.calibrate(scores, collected="adaptive")
    else:
        fit = rc.calibrate(scores, collected="adaptive")
        assert fit.difficulty[150:] == pytest.approx(truth[150:], abs=0.4)


def test_the_servers_export_gets_a_group_per_start(by_grade, tmp_path):
    study, starts = by_grade
    answers, path = study.responses.answers, tmp_path / "responses.csv"
    persons = answers.persons()
    columns = {"person": [f"{person:032x}" for person in persons], "item": answers.items}
    columns |= {"score": answers.codes, "response": "B", "position": np.arange(len(persons)) % 15}
    columns |= {"seconds": 7.5, "examinee": persons, "start": starts[persons]}
    pd.DataFrame(columns).assign(bank_version=1, adaptive="TRUE").to_csv(path, index=False)
    printed = json.loads(CliRunner().invoke(main, ["calibrate", str(path), "--json"]).stdout)
    assert printed["method"] == "mml"
    groups = pd.DataFrame(printed["population"])
    assert groups["group"].tolist() == [f"start {start}" for start in range(-2, 3)]
    assert groups["mean"].tolist() == pytest.approx(range(-2, 3), abs=0.25)
    refused = CliRunner().invoke(main, ["calibrate", str(path), "--method", "cml"])
    assert '"adaptive" column' in refused.stderr


def test_the_command_line_prints_each_groups_mean(tmp_path):
    table = pd.DataFrame(simple(np.linspace(-1, 1, 8)).astype(int)).add_prefix("q")
    table.assign(School=["North", "South"] * 200).to_csv(path := tmp_path / "r.csv", index=False)
    arguments = ["calibrate", str(path), "--method", "mml", "--group", "school"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0
    assert "South" in result.stdout


def test_groups_that_the_method_has_no_use_for_are_not_passed_over_in_silence():
    fit = rc.calibrate(simple(np.linspace(-1, 1, 8)), groups=[1, 2] * 200)
    assert any('method="mml"' in note for note in fit.notes)


def test_anchors_put_a_new_adaptive_group_on_their_scale():
    rng = np.random.default_rng(4)
    study = designs.adaptive(rng, rng.normal(1.0, 1.3, 4000), size=60)
    known = rc.Bank.from_difficulties(study.truth[::2] + 5, ids=study.responses.item_ids[::2])
    fit = rc.calibrate(study.responses, anchors=known)
    assert fit.method == "mml"
    assert fit.difficulty[::2] == pytest.approx(study.truth[::2] + 5)
    assert np.abs((fit.difficulty - study.truth - 5)[1::2] / fit.se[1::2]).max() < 3.5
    assert [*fit.population.mean, *fit.population.sd] == pytest.approx([6, 1.3], abs=0.08)


def test_the_default_says_why_it_chose_cml():
    assert "everyone answered every item" in why(rc.calibrate(simple([-1, 0, 1])))
    forms = designs.booklets(np.random.default_rng(5), 900, 0.02, gap=0).responses
    assert "CML, because MML agrees" in why(rc.calibrate(forms))
    assert "no one's answers decided" in why(rc.calibrate(forms, collected="fixed"))


@pytest.mark.parametrize("blanks", [0, 0.03, 0.2])
@pytest.mark.parametrize(
    ("design", "collected"),
    [(designs.two_stage, "adaptive"), (partial(designs.booklets, gap=1.5), "fixed")],
)
def test_routing_and_unequal_groups_are_asked_about_and_then_right(design, collected, blanks):
    design = partial(design, persons=3000, blanks=blanks)
    assert studies.verdicts(design, 2)["asks"] == 2
    _, error, se = studies.errors(design(np.random.default_rng(0)), collected=collected)
    assert np.abs(error / se).max() < 3.5


@pytest.mark.parametrize(("length", "sd"), [(5, 0.7), (3, 0.3), (10, 0.3)])
def test_a_few_random_items_from_grade_pools_do_not_pass_as_adaptive(length, sd):
    design = partial(designs.grade_pools, persons=4000, length=length, sd=sd)
    assert studies.verdicts(design, 2)["asks"] == 2


@pytest.mark.parametrize("method", ["cml", "mml"])
def test_intervals_cover_at_their_stated_rate(method):
    # 800 intervals give a standard error of 0.8.
    assert studies.coverage(studies.complete, 40, method=method) == pytest.approx(95, abs=2.4)


@pytest.mark.parametrize("seed", range(4))
def test_starts_that_flatten_the_fitted_scale_are_still_asked_for(seed):
    rng = np.random.default_rng(seed)
    starts = rng.normal(0, 0.6, 2000)
    study = designs.adaptive(rng, rng.normal(starts), starts)
    flattened = rc.calibrate(study.responses, collected="adaptive", method="mml")
    assert slope(flattened, study.truth) < 0.7
    with pytest.raises(rc.InputError, match="groups= in calibrate"):
        rc.calibrate(study.responses, collected="adaptive")


def test_short_adaptive_tests_that_cml_cannot_join_are_asked_about():
    rng = np.random.default_rng(0)
    study = designs.adaptive(rng, rng.normal(size=500), length=6)
    with pytest.raises(rc.InputError, match=r"CML has no answer.*collected="):
        rc.calibrate(study.responses)


def test_mml_climbs_on_where_newtons_method_is_tried_too_soon(adaptive, monkeypatch):
    patient = rc.calibrate(adaptive.responses, method="mml", collected="adaptive")
    factorize, calls = maximize._Search.factorize, count()

    def not_concave_at_first(self, information, place):
        return factorize(self, information if next(calls) else -information, place)

    monkeypatch.setattr(maximize._Search, "factorize", not_concave_at_first)
    hasty = rc.calibrate(adaptive.responses, method="mml", collected="adaptive")
    assert hasty.difficulty == pytest.approx(patient.difficulty, abs=1e-3, nan_ok=True)
