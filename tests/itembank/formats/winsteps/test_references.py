"""Winsteps' own examples, from its control files to its published output."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import raschcat as rc
from raschcat.cli import main

KNOX = [-4.55, -3.97, -3.51, -3.97, -2.44, -3.51, -1.63, 0.83, 2.33, 2.03, 3.5, 4.96, 4.96, 4.96]


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def joint(control):
    printed = run("calibrate", control, "--method", "jml", "--no-bias-correction", "--json")
    return pd.DataFrame(json.loads(printed)["items"])


def published(reference, name):
    return pd.read_csv(reference / "winsteps" / f"{name}.csv")


def test_the_knox_control_file_gives_the_converged_measures(reference):
    items = joint(reference / "winsteps/kct_control.txt")
    assert items.difficulty[3:17].tolist() == pytest.approx(KNOX, abs=0.0051)
    assert items.status[[0, 1, 2, 17]].tolist() == ["all_correct"] * 3 + ["all_wrong"]
    assert items.id[3] == "1-3-4"


def test_liking_for_science_through_a_control_file(reference):
    theirs = published(reference, "science_winsteps_items")
    answers = published(reference, "science_responses").to_numpy()
    lines = ["&INST", "NI=25", "ITEM1=4", "CODES=012", "GROUPS=0", "&END", *theirs.NAME]
    lines += ["END NAMES", *(f"{row[0]:<3}{''.join(map(str, row[1:]))}" for row in answers)]
    Path("science.txt").write_text("\n".join(lines))
    ours = joint("science.txt")
    assert ours.id.tolist() == theirs.NAME.tolist()
    assert ours.difficulty.tolist() == pytest.approx(theirs.MEASURE.tolist(), abs=0.015)
    thresholds = published(reference, "science_winsteps_thresholds").groupby("ENTRY").THRESHOLD
    for steps, difficulty, (_, own) in zip(ours.steps, ours.difficulty, thresholds, strict=True):
        assert np.array(steps) - difficulty == pytest.approx(own.to_numpy()[1:], abs=0.015)


@pytest.mark.parametrize(("name", "allowed"), [("kct", 0.01), ("science", 0.015)])
def test_item_files_give_winsteps_errors_at_its_published_measures(reference, name, allowed):
    folder = reference / "winsteps"
    given = {"thresholds": folder / f"{name}_winsteps_thresholds.csv"} if name == "science" else {}
    bank = rc.read_bank(folder / f"{name}_winsteps_items.csv", **given)
    items, persons = (published(reference, f"{name}_winsteps_{k}") for k in ("items", "persons"))
    assert bank.measured.tolist() == (items.STATUS == 1).tolist()
    ability = persons.MEASURE[persons.STATUS == 1].to_numpy()[:, None]
    for row in np.flatnonzero(bank.measured):
        steps = bank.steps[row, : bank.max_score[row]]
        weights = np.exp(np.cumsum(np.hstack([0 * ability, ability - steps]), axis=1))
        chances, scores = weights / weights.sum(axis=1, keepdims=True), np.arange(len(steps) + 1)
        information = (chances @ scores**2 - (chances @ scores) ** 2).sum()
        assert information**-0.5 == pytest.approx(bank.se[row], abs=allowed)


def test_partial_credit_items_without_their_thresholds_are_refused(reference):
    with pytest.raises(rc.InputError, match="thresholds="):
        rc.read_bank(reference / "winsteps/science_winsteps_items.csv")


def test_a_calibration_goes_out_as_anchors_and_comes_back(reference):
    control = reference / "winsteps/kct_control.txt"
    run("calibrate", control, "--out", "bank.csv", "--dif", "gender")
    run("convert", "bank.csv", "--to", "iafile", "--out", "anchors.txt")
    Path("again.txt").write_text(control.read_text().replace("&END", "IAFILE=anchors.txt\n&END"))
    held, bank = rc.calibrate(rc.read_responses("again.txt")), rc.read_bank("bank.csv")
    assert held.bank.ids == bank.ids
    np.testing.assert_array_equal(held.bank.difficulty, bank.difficulty)
    assert "Richard M" in run("score", "bank.csv", control)
