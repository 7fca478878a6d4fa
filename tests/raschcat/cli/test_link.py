"""The commands that make a bank grow."""

import json

import numpy as np
import pandas as pd
import pytest

import raschcat as rc
from tests.itembank.calibration.oracle import simple
from tests.raschcat.cli.test_calibrate import run

IDS = list("abcdefghijkl")
TRUTH = np.tile([-1.0, 0, 1], 4)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = TRUTH + 1.5 * (np.arange(12) == 4)
    answers = pd.DataFrame(simple(now, 1500), columns=IDS).astype(int)
    answers.iloc[:, 2:].to_csv("new.csv", index_label="person")
    rc.write_bank(rc.Bank(IDS[:8], TRUTH[:8] + 2, se=[0.05] * 8), "bank.csv")


def test_anchors_grow_a_bank_in_place_and_report_displacement():
    result = run("calibrate new.csv --anchors bank.csv --out bank.csv --json")
    items = json.loads(result.stdout)["items"]
    assert [item["anchor"] for item in items[1:7]] == ["held", "freed", *["held"] * 3, None]
    assert items[2]["displacement"] == pytest.approx(1.5, abs=0.2)
    assert "freed" in result.stderr
    grown = rc.read_bank("bank.csv")
    assert grown.ids == tuple(IDS)
    assert grown.difficulty[8:] == pytest.approx(TRUTH[8:] + 2, abs=0.2)
    assert "displacement" in run("calibrate new.csv --anchors bank.csv --method jml").stdout


def test_link_joins_two_calibrations():
    run("calibrate new.csv --out other.csv")
    (link,) = json.loads(run("link bank.csv other.csv --json --out all.csv").stdout)["links"]
    assert [item["id"] for item in link["common"] if item["dropped"]] == ["e"]
    assert 0.02 < link["link_error"] < 0.1
    assert rc.read_bank("all.csv").difficulty == pytest.approx(TRUTH + 2, abs=0.2)
    assert "link error" in run("link bank.csv other.csv").stdout
    assert "replace an input" in run("link bank.csv other.csv --out other.csv", 2).stderr
    assert "not replaced" in run("link bank.csv other.csv --out new.csv", 2).stderr


def test_a_new_scale_is_centred_on_0():
    run("calibrate new.csv --anchors bank.csv --out bank.csv")
    for option, mean in [("", 2.25), ("--new-scale", 0)]:
        items = json.loads(run(f"calibrate new.csv --bank bank.csv --json {option}").stdout)[
            "items"
        ]
        assert np.mean([item["difficulty"] for item in items]) == pytest.approx(mean, abs=0.05)


def test_ratings_from_1_give_the_same_thresholds_and_print_them():
    scores = simple([np.array([-1.5, -0.5, 0.5, 1.5]) + b for b in TRUTH[:6]])
    pd.DataFrame(scores + 1, columns=IDS[:6]).astype(int).to_csv("r.csv", index_label="person")
    document = json.loads(run("calibrate r.csv --model rsm --json").stdout)
    expected = rc.calibrate(scores, model="rsm")
    assert document["thresholds"] == pytest.approx(expected.thresholds)
    assert document["scales"][0]["threshold_se"] == pytest.approx(expected.threshold_se)
    result = run("calibrate r.csv --model rsm --method jml --no-bias-correction")
    assert "threshold" in result.stdout
    assert "no bias correction" in result.stderr
