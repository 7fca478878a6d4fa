"""Each planted fault is found, and taken for nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raschcat as rc
from itembank.diagnostics.assumptions.categories import categories
from itembank.diagnostics.assumptions.components import components
from itembank.diagnostics.assumptions.distractors import distractors
from tests.itembank.diagnostics.assumptions.planted import (
    basis_of,
    draw,
    found,
    in_booklets,
    setting,
)

RATINGS = {"items": 12, "thresholds": (-1, 0, 1)}
DESIGNS = pytest.mark.parametrize(
    ("shape", "thin"),
    [({}, np.asarray), ({"items": 40, "persons": 2000}, in_booklets), (RATINGS, np.asarray)],
    ids=["complete", "booklets", "partial credit"],
)


def only(basis, groups):
    (one,) = found(basis, groups)
    return one.finding.code, {basis.ids.index(item) for item in one.items}


def frame(codes):
    return pd.DataFrame(codes).add_prefix("q")


@DESIGNS
def test_clean_data_give_no_finding(shape, thin):
    alarms = 0
    for seed in range(10):
        random, ability, steps, groups = setting(seed, **shape)
        alarms += bool(found(basis_of(thin(draw(random, ability, steps))), groups))
    assert alarms <= 1


@DESIGNS
def test_a_dependent_pair_is_no_second_dimension(shape, thin):
    random, ability, steps, groups = setting(1, **shape)
    scores = draw(random, ability, steps)
    scores[:, 7] = np.where(random.random(len(scores)) < 0.7, scores[:, 3], scores[:, 7])
    assert only(basis_of(thin(scores)), groups) == ("dependent_items", {3, 7})


@pytest.mark.parametrize("seed", range(5))
def test_a_short_passage_is_no_second_dimension(seed):
    random, ability, steps, groups = setting(seed)
    ability[:, :4] += random.normal(0, 1.8, (len(ability), 1))
    code, items = only(basis_of(draw(random, ability, steps)), groups)
    assert code == "dependent_items"
    assert items <= {0, 1, 2, 3}


@DESIGNS
def test_a_second_dimension_is_no_dependent_pair(shape, thin):
    random, ability, steps, groups = setting(2, **shape)
    half = len(steps) // 2
    ability[:, :half] += random.normal(0, 1.2, (len(ability), 1))
    ability[:, half:] += random.normal(0, 1.2, (len(ability), 1))
    basis = basis_of(thin(draw(random, ability, steps)))
    assert only(basis, groups)[0] == "second_dimension"
    assert set(map(frozenset, components(basis).sides)) == {
        frozenset(basis.ids[:half]),
        frozenset(basis.ids[half:]),
    }


@DESIGNS
def test_an_item_that_is_harder_for_one_group(shape, thin):
    random, ability, steps, groups = setting(3, **shape)
    ability[groups == "b", 5] -= 1
    assert only(basis_of(thin(draw(random, ability, steps))), groups) == ("dif", {5})


def test_an_item_that_is_flat_in_one_group():
    random, ability, steps, groups = setting(4, persons=2000)
    steps[5] = -0.3
    ability[groups == "b", 5] = -0.3
    assert only(basis_of(draw(random, ability, steps)), groups) == ("nonuniform_dif", {5})


@pytest.mark.parametrize(("slope", "codes"), [(-1, ["wrong_key"]), (0, [])])
def test_scores_that_fall_with_ability_suggest_a_wrong_key_and_flat_ones_do_not(slope, codes):
    random, ability, steps, groups = setting(5)
    ability[:, 2] *= slope
    ranked = found(basis_of(draw(random, ability, steps)), groups)
    assert [one.finding.code for one in ranked] == codes


@pytest.mark.parametrize("omitted", ["missing", "wrong"])
def test_the_option_that_abler_persons_chose_is_named(omitted):
    random, ability, steps, _ = setting(6)
    right = draw(random, ability, steps) == 1
    choices = np.where(right, "C", random.choice(list("ABD"), right.shape))
    choices[::9, 4] = ""
    responses = rc.read_responses(frame(choices), key="CCCCA" + "C" * 15, omitted=omitted)
    result = distractors(basis_of(responses))
    assert [suspect[:3] for suspect in result.suspects] == [("q4", "A", "C")]
    table = result.table.query("item == 'q4'").set_index("option")
    counts = pd.Series(choices[:, 4]).replace("", "omitted" if omitted == "wrong" else None)
    assert table.persons.to_dict() == counts.value_counts().to_dict()
    assert table.index[table.likely_key].tolist() == ["C"]


def test_the_suggested_collapse_is_in_the_files_codes_and_cures_the_steps():
    random, ability, steps, groups = setting(7, items=10, thresholds=(-1.5, 0, 1.5))
    steps[2] = [-1.5, 2, 0]
    codes = frame(draw(random, ability, steps).astype(int) + 1)
    basis = basis_of(rc.read_responses(codes))
    rows = categories(basis).table.query("item == 'q2'")
    assert rows.persons.tolist() == codes.q2.value_counts().sort_index().tolist()
    measures = pd.Series(basis.measures.ability)[basis.kept]
    assert rows.mean_measure.tolist() == pytest.approx(measures.groupby(codes.q2).mean().tolist())
    (one,) = found(basis, groups)
    assert 'collapse="q2:3+4" ' in one.finding.remedy
    assert not found(basis_of(rc.read_responses(codes, collapse="q2:3+4")), groups)


def test_swapped_categories_show_in_their_mean_measures():
    random, ability, steps, _ = setting(8, **RATINGS)
    scores = draw(random, ability, steps)
    scores[:, 1] = np.array([0, 2, 1, 3])[scores[:, 1].astype(int)]
    faults = categories(basis_of(scores)).table.query("disordered == 'measure'")
    assert faults[["score", "collapse"]].to_numpy().tolist() == [[2, "1+2"]]


@given(st.integers(0, 999), st.integers(4, 40), st.integers(2, 6), st.sampled_from([(0,), (-1, 1)]))
def test_tiny_data_give_no_error_and_no_finding(seed, persons, items, thresholds):
    random, ability, steps, groups = setting(seed, persons, items, thresholds)
    scores = draw(random, ability, steps)
    scores[random.random(scores.shape) < 0.1] = np.nan
    try:
        basis = basis_of(scores)
    except rc.InputError:
        return
    assert not found(basis, groups)
