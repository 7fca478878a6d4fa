"""The guide for teachers and test developers, on a workbook laid out as it shows."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

import raschcat as rc
from itembank.formats.tables.writing import write_workbook
from raschcat.cli import main
from server.client import api
from server.client.api import Client

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guides/test-developers.md").read_text(encoding="utf-8")
DIFFICULTY = np.linspace(-2, 2, 30)
IDS = [f"Q{number}" for number in range(1, 31)]
KEY = "BADC" * 7 + "BA"


@pytest.fixture
def workbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(3)
    right = rng.logistic(size=(60, 30)) < rng.normal(size=(60, 1)) - DIFFICULTY
    shift = np.where(right, 0, rng.integers(1, 4, right.shape))
    chosen = np.array([*"ABCD"])[(["ABCD".index(key) for key in KEY] + shift) % 4].tolist()
    answers = [["Number quiz"], [], ["Name", "Class", *IDS, "Total"], ["Key", "", *KEY]]
    answers += [[f"Pupil {k + 1}", "8A", *row, int(right[k].sum())] for k, row in enumerate(chosen)]
    questions = [["No", "Question", *"ABCD", "Answer"]]
    for number, (item, key) in enumerate(zip(IDS, KEY, strict=True), 3):
        options = [7 * number + place - "ABCD".index(key) for place in range(4)]
        questions.append([item, f"What is {number} × 7?", *options, key])
    with Path("quiz.xlsx").open("wb") as file:
        write_workbook(file, {"Answers": answers, "Questions": questions}, "quiz.xlsx")
    Path("class.csv").write_text(re.search(r"(?s)```csv\n(.*?)```", GUIDE)[1])
    return right


@pytest.fixture
def run(live_on_sqlite):
    def command(line, status=0):
        words = shlex.split(re.sub(r"\bquiz\b(?!\.)", "guide-quiz", line), comments=True)[1:]
        if words[0] in ("publish", "invite", "results"):
            words += ["--url", live_on_sqlite.url]
        result = CliRunner().invoke(main, words, env={"RASCHCAT_KEY": live_on_sqlite.key})
        assert result.exit_code == status, result.output
        return result

    return command


def sheet_of(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def sit(link, server):
    """Answer every question correctly, with the link's token."""
    session, token = link.rpartition("/")[2].split("#")
    pupil = Client(server.url, token)
    state = pupil.call("POST", f"/sessions/{session}/start")
    while item := state["item"]:
        product = 7 * int(re.search(r"\d+", item["prompt_html"])[0])
        letter = next(one["id"] for one in item["options"] if str(product) in one["html"])
        path = f"/sessions/{session}/answers/{state['position']}"
        state = pupil.call("PUT", path, {"response": letter})


def test_the_commands_lead_from_the_workbook_to_the_marks(
    workbook, run, live_on_sqlite, monkeypatch
):
    monkeypatch.setattr(api, "LARGEST_PAGE", 1)
    for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", GUIDE)).splitlines():
        said = run(line).stderr
        if " invite " in line:
            assert "only on this computer" in said
            header, first, _ = sheet_of("links.xlsx")
            sit(first[header.index("url")], live_on_sqlite)
    expected = rc.calibrate(workbook.astype(int)).difficulty
    assert pd.read_csv("bank.csv").difficulty.tolist() == pytest.approx(expected)
    header, *rows = sheet_of("marks.xlsx")
    marks = pd.DataFrame(rows, columns=header).set_index("examinee")
    assert marks.state.to_dict() == {"Pupil 61": "finished", "Pupil 62": "invited"}
    first = marks.loc["Pupil 61"]
    assert (first.answered, first.ability > DIFFICULTY.max()) == (15, True)
    assert first.scaled_score == pytest.approx(50 + 10 * first.ability)
    assert marks.extra_time_percent.tolist() == [0, 25]
    assert len(json.loads(run("raschcat results quiz --json").stdout)["sessions"]) == 2
    assert "not replaced" in run("raschcat results quiz --out bank.csv", 2).stderr
    assert "Give the design" in run("raschcat publish bank.csv --name quiz", 2).stderr


def test_the_readmes_examples_run(workbook, run, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8").partition("## With your own data")[2]
    for line in re.search(r"(?s)```sh\n(.*?)```", readme)[1].splitlines():
        if " serve" not in line:
            run(re.sub(r"\balgebra\b", "readme-algebra", line))
    names = {"input": lambda prompt: "1"}
    exec(re.search(r"(?s)```python\n(.*?)```", readme)[1], names)
    assert len(names["session"].items) == 15
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "header",
    ["No.,Question,A,B,Answer", "id,question,a,b,Correct answer", "#,Prompt,A,B,key"],
)
def test_a_sheet_of_questions_reads_as_a_bank_under_its_usual_headers(header, tmp_path):
    (tmp_path / "q.csv").write_text(f"{header}\n7,What is 1 + 1?,3,2,B\n")
    bank = rc.read_bank(tmp_path / "q.csv")
    found = [bank.column(name)[0] for name in ("prompt", "option_a", "option_b", "key")]
    assert [*bank.ids, *found] == ["7", "What is 1 + 1?", "3", "2", "B"]
