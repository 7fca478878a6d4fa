import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import raschcat as rc
from raschcat.cli import main
from tests.itembank.calibration.oracle import simple

SCORES = pd.DataFrame(simple([-1, 0, 0.5, 1], 200), columns=list("abcd")).astype(int)
QUESTIONS = "id,prompt,option_a,option_b,key\n" + "".join(f"{i},Is it?,Yes,No,A\n" for i in "abcde")


@pytest.fixture(autouse=True)
def pilot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCORES.assign(e=1).to_csv("pilot.csv", index_label="person")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_json_and_the_bank_file_hold_the_python_result():
    document = json.loads(run("calibrate pilot.csv --json --out bank.csv").stdout)
    expected = rc.calibrate(SCORES)
    assert (document["model"], document["method"], document["converged"]) == ("rasch", "cml", True)
    *items, last = document["items"]
    assert [item["difficulty"] for item in items] == pytest.approx(expected.difficulty)
    assert (last["status"], last["difficulty"], last["se"]) == ("all_correct", None, None)
    assert rc.read_bank("bank.csv").se[:4] == pytest.approx(expected.se, abs=1e-4)


def test_the_table_lists_each_item_and_the_notes_say_what_was_set_aside():
    result = run("calibrate pilot.csv")
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == list("abcde")
    assert "No estimate" in result.stderr


def test_missing_codes_and_other_columns_must_be_declared():
    table = SCORES.astype(object).assign(age=30)
    table.loc[:4, "b"] = ["", "NA", ".", 9, 99]
    table.to_csv("pilot.csv", index_label="person")
    assert "age" in run("calibrate pilot.csv", 2).stderr
    refused = run("calibrate pilot.csv --ignore age", 2).stderr
    assert "line 5, b: 9 " in refused
    assert "line 6, b: 99 " in refused
    document = json.loads(run("calibrate pilot.csv --ignore age --missing 9,99 --json").stdout)
    assert [item["answers"] for item in document["items"]] == [200, 195, 200, 200]


def test_out_replaces_a_bank_of_questions_only_if_they_are_kept():
    Path("bank.csv").write_text(QUESTIONS)
    assert "--bank bank.csv" in run("calibrate pilot.csv --out bank.csv", 2).stderr
    assert Path("bank.csv").read_text() == QUESTIONS
    for _ in range(2):
        run("calibrate pilot.csv --bank bank.csv --out bank.csv")
    bank = rc.read_bank("bank.csv")
    assert bank.column("prompt") == ("Is it?",) * 5
    assert bank.usable.sum() == 4


def test_out_replaces_earlier_measures_but_no_other_file():
    for _ in range(2):
        run("calibrate pilot.csv --out bank.csv")
    Path("letter.csv").write_text("Dear Ann,\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run("calibrate pilot.csv --out letter.csv", 2)
    run("calibrate pilot.csv --out pilot.csv", 2)
    run("calibrate pilot.csv --out nowhere/bank.csv", 2)
    run("score bank.csv pilot.csv --out bank.csv", 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_score_reads_the_codes_that_calibration_recorded():
    (SCORES + 1).to_csv("pilot.csv", index_label="person")
    assert "coded from 1" in run("calibrate pilot.csv --out bank.xlsx").stderr
    Path("new.csv").write_text("person,a,b,c,d\n007,2,2,2,2\nBo,1,2,1,\nCy,,,,\n")
    output = run("score bank.xlsx new.csv --estimator wle --json --out persons.csv").stdout
    top, middle, absent = json.loads(output)["persons"]
    expected = rc.score(rc.calibrate(SCORES).bank, [[0, 1, 0, None]], estimator="wle")
    assert (top["id"], top["score"]) == ("007", 4)
    assert middle["ability"] == pytest.approx(expected.ability[0], abs=1e-4)
    assert (absent["ability"], absent["see"]) == (None, None)
    assert pd.read_csv("persons.csv")["score"].tolist() == [4, 1, 0]
    assert "007" in run("score bank.xlsx new.csv").stdout
