"""Fit statistics against the stored output of eRm, psychotools and Winsteps."""

import numpy as np
import pandas as pd
import pytest

import raschcat as rc
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.andersen import andersen
from itembank.diagnostics.fit.items import item_fit
from itembank.diagnostics.fit.persons import person_fit
from itembank.diagnostics.fit.squares import mean_squares
from itembank.responses import Responses
from tests.itembank.calibration.test_references import fitted, flat

SPLIT = ["synthetic/dichotomous", "synthetic/partial-credit", "synthetic/rating-scale"]
SYNTHETIC = [*SPLIT, "synthetic/booklets"]
SPLIT += ["public/math-exam", "public/verbal-aggression-dichotomous"]
OTHERS = ["public/lsat6", "public/verbal-aggression", "public/verbal-aggression.rsm"]
COLUMNS = [("infit", "mean_square"), ("outfit", "mean_square"), ("infit_t", "t"), ("outfit_t", "t")]


@pytest.mark.parametrize("name", sorted({*SYNTHETIC, *SPLIT, *OTHERS}))
def test_item_fit(reference, name):
    fit, expected = fitted(reference, name, method="cml")
    ours, allowed = item_fit(Basis(fit)), expected["tolerance"]["item_fit"]
    for column, kind in COLUMNS:
        theirs = pytest.approx(flat(expected["item_fit"][column]), abs=allowed[kind])
        assert getattr(ours, column.replace("_t", "_z")) == theirs


@pytest.mark.parametrize("name", SYNTHETIC)
def test_person_fit(reference, name):
    fit, expected = fitted(reference, name, method="cml")
    ours, allowed = person_fit(Basis(fit)).table, expected["tolerance"]["person_fit"]
    for column, kind in COLUMNS:
        theirs = pytest.approx(expected["person_fit"][column], abs=allowed[kind])
        assert ours[column.replace("_t", "_z")].dropna().to_numpy() == theirs


@pytest.mark.parametrize("method", ["cml", "jml"])
@pytest.mark.parametrize("name", SPLIT)
def test_andersen(reference, name, method):
    fit, expected = fitted(reference, name, method=method)
    persons = pd.read_csv((reference / name).parent / expected["persons_file"], dtype=str)
    for split, theirs in expected["andersen_lr"].items():
        ours = andersen(Basis(fit), None if split == "median" else persons[split].tolist())
        assert ours.lr == pytest.approx(theirs["lr"], abs=0.01)
        assert ours.p == pytest.approx(theirs["p"], abs=0.001)
        assert (ours.df, sorted(ours.sizes)) == (theirs["df"], sorted(theirs["group_sizes"]))


@pytest.mark.parametrize(("name", "allowed"), [("kct", 0.01), ("science", 0.015)])
def test_mean_squares_at_winsteps_published_measures(reference, name, allowed):
    def read(part):
        return pd.read_csv(reference / "winsteps" / f"{name}_{part}.csv")

    items, persons = read("winsteps_items"), read("winsteps_persons")
    used, kept = (items.STATUS == 1).to_numpy(), (persons.STATUS == 1).to_numpy()
    codes = read("responses").filter(regex=r"^i\d").to_numpy()[:, used]
    steps = items.MEASURE.to_numpy()[used, None]
    if name == "science":
        thresholds = read("winsteps_thresholds").groupby("ENTRY").THRESHOLD
        steps = steps + np.array([[*own.iloc[1:], np.nan][:2] for _, own in thresholds])
    ids = [f"i{entry}" for entry in items.ENTRY[used]]
    answers = Responses.from_codes(codes - codes.min(axis=0), ids).answers
    ability = persons.MEASURE.to_numpy()
    by_item, by_person = mean_squares(rc.Bank(ids, steps), answers, ability, kept)
    assert by_item.infit == pytest.approx(items["IN.MSQ"][used].to_numpy(), abs=allowed)
    assert by_item.outfit == pytest.approx(items["OUT.MSQ"][used].to_numpy(), abs=allowed)
    assert by_person.infit[kept] == pytest.approx(persons["IN.MSQ"][kept].to_numpy(), abs=allowed)
    # One wild answer makes a large outfit, which moves by 1% for each 0.01 logit lost in print.
    theirs = persons["OUT.MSQ"][kept].to_numpy()
    assert by_person.outfit[kept] == pytest.approx(theirs, abs=allowed, rel=0.01)
