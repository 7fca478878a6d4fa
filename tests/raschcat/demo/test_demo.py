import csv
import html
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pytest

import raschcat as rc
from itembank.questions.question import question_of
from raschcat.demo import folder, pilot, steps
from server.client.api import Client
from tests.server.support import answer

ROWS = list(csv.DictReader(io.StringIO(pilot.QUESTIONS.read_text("utf-8"))))


def options(row):
    return {letter: row[f"option_{letter.lower()}"] for letter in "ABCD"}


def value(text, x=None):
    """What a printed expression in whole numbers, decimals and x comes to, exactly."""
    text = re.sub(r"(?<=[\dx)])(?=[x(])", "*", text)
    text = re.sub(r"\d+(\.\d+)?", r"Fraction('\g<0>')", text)
    python = text.translate(str.maketrans({"−": "-", "×": "*", "÷": "/", "²": "**2"}))
    return eval(python, {"Fraction": Fraction, "x": x})


def equal_for_any_x(one, other):
    return all(value(one, x) == value(other, x) for x in range(3))


def test_questions_are_distinct_and_cover_each_area_from_easy_to_hard():
    assert len({row["prompt"] for row in ROWS}) == len(ROWS) == 300
    assert all(len(set(options(row).values()) - {""}) == 4 for row in ROWS)
    assert Counter(row["key"] for row in ROWS) == dict.fromkeys("ABCD", 75)
    bands = {(row["content"], round(float(row["intended_difficulty"]))) for row in ROWS}
    assert bands == {(row["content"], band) for row in ROWS for band in range(-3, 4)}


def test_only_the_key_is_right_wherever_a_question_can_be_worked_from_its_text():
    expression = r"([\dx²(−][\dx²()+−×÷/. ]*?)"
    rules = {
        rf"(?:What is|Work out|Expand|Simplify|Multiply out) {expression}": equal_for_any_x,
        rf"(?:Solve|If|Find x if) {expression} = ([\dx+− ]+?)(?:, what is x)?": (
            lambda left, right, option: all(
                value(left, value(root)) == value(right, value(root))
                for root in option.split(" and ")
            )
        ),
    }
    worked = 0
    for row in ROWS:
        for pattern, holds in rules.items():
            if match := re.fullmatch(pattern + "[.?]", row["prompt"]):
                right = [key for key, text in options(row).items() if holds(*match.groups(), text)]
                assert right == [row["key"]], row["id"]
                worked += 1
    assert worked >= 20


def test_markdown_changes_nothing_in_a_question_but_its_bold_word():
    def text(markup):
        return html.unescape(re.sub(r'</?(p|strong)( dir="ltr")?>', "", markup))

    bank = rc.read_bank(pilot.QUESTIONS)
    for index, row in enumerate(ROWS):
        question = question_of(bank, index)
        assert text(question.prompt_html) == row["prompt"].replace("**", "")
        assert {option.id: text(option.html) for option in question.options} == options(row)


def test_calibrating_the_pilot_recovers_the_intended_difficulties_within_their_errors():
    questions = rc.read_bank(pilot.QUESTIONS)
    responses = pilot.simulate_pilot(questions, seed=5)
    assert (responses.count(axis=1) == pilot.QUESTIONS_EACH).all()
    fit = rc.calibrate(responses, bank=questions, collected="fixed")
    truth = pilot.intended_difficulty(questions)
    z = (fit.difficulty - (truth - truth.mean())) / fit.se
    assert abs(np.mean(z**2) - 1) < 4 * np.sqrt(2 / len(z))


@contextmanager
def demo(temporary, *arguments, **environment):
    """The demo as a process of its own, with its temporary folder inside the given one."""
    with subprocess.Popen(
        [sys.executable, "-m", "raschcat", "demo", *arguments],
        env=os.environ | {"TMPDIR": str(temporary), "PYTHONUTF8": "1", **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def until_serving(process):
    said = ""
    while "Ctrl+C" not in said:
        line = process.stdout.readline()
        assert line, said
        said += line
    return said


def assert_nothing_is_left(temporary, said):
    assert not list(temporary.iterdir())
    with pytest.raises(rc.InputError, match="no reply"):
        Client(re.search(r"http://127\.0\.0\.1:\d+", said)[0]).request("GET", "/healthz")


def test_demo_measures_its_scripted_examinee_and_exits(tmp_path):
    # As on Windows, a text file that is opened with no encoding does not get UTF-8.
    code_page = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "utf-8"}
    with demo(tmp_path, "--exit", **code_page) as process:
        said = process.communicate(timeout=300)[0]
    assert process.returncode == 0, said
    assert "No real person took part" in " ".join(said.split())
    lengths = dict(re.findall(r"^SEE (0\.\d) +([\d.]+)", said, re.MULTILINE))
    assert len(lengths) == 4
    assert all(float(length) > 4 / float(see) ** 2 for see, length in lengths.items())
    ability, see = map(float, re.search(r"for precision .* (\S+) ± (\d\.\d+)", said).groups())
    assert see <= 0.4
    assert abs(ability - 1) < 3 * see
    assert_nothing_is_left(tmp_path, said)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_printed_commands_work_and_ctrl_c_cleans_up(tmp_path):
    with demo(tmp_path) as process:
        said = until_serving(process)
        commands = re.findall(r"^  .*", said.partition("Your turn")[2], re.MULTILINE)
        replies = subprocess.run(
            ["sh", "-ec", "\n".join(commands)],
            env=os.environ | {"no_proxy": "*"},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)
    for position in (1, 2):
        session, end = json.JSONDecoder().raw_decode(replies)
        assert (session["position"], len(session["item"]["options"])) == (position, 4)
        replies = replies[end:].lstrip()
    results = csv.DictReader(io.StringIO(replies.removeprefix("\ufeff")))
    states = {row["examinee"]: row["state"] for row in results}
    assert states == {"scripted": "finished", "you": "active", "guest": "invited"}
    assert_nothing_is_left(tmp_path, said)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_the_commands_printed_on_windows_work_in_powershell(tmp_path):
    (temporary := tmp_path / "O'Neil [home]").mkdir()
    with demo(temporary) as process:
        urls = re.search(r"(?s)SESSION=(\S+).* (\S+/results.csv)", until_serving(process)).groups()
        printed = steps.powershell_commands(*temporary.glob("raschcat-demo-*"), *urls)
        (script := tmp_path / "printed.ps1").write_text(printed.partition("\n")[2], "utf-8")
        offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        ran = subprocess.run(
            ["pwsh", "-NoProfile", "-File", script],
            env=os.environ | offline | {"no_proxy": "127.0.0.1", "NO_COLOR": "1"},
            capture_output=True,
            encoding="utf-8",
        )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert re.findall(r"(?m)^position +: (\d)", ran.stdout) == ["1", "2"]
    assert "scripted" in ran.stdout


@pytest.mark.parametrize(("refusals", "is_left"), [(3, False), (1000, True)])
def test_a_file_that_windows_holds_open_is_waited_for_and_then_named(
    refusals, is_left, tmp_path, monkeypatch, capsys
):
    unlink, held = os.unlink, iter(range(refusals))

    def unlink_unless_held(*arguments, **options):
        if next(held, None) is not None:
            raise PermissionError("The file is being used by another process")
        unlink(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(tmp_path))
        patch.setattr(os, "unlink", unlink_unless_held)
        patch.setattr(folder, "SECONDS_BETWEEN_ATTEMPTS", 0)
        with folder.temporary_folder() as path:
            (path / "raschcat.sqlite3").touch()
    assert path.exists() == (str(path) in capsys.readouterr().err) == is_left


def test_the_printed_links_work_the_result_is_told_and_sigterm_cleans_up(tmp_path):
    with demo(tmp_path) as process:
        said = until_serving(process)
        url, session_id, token = re.search(r"(http\S+)/take/(\w+)#(\S+)", said).groups()
        console = Client(url, re.search(r"/console/login#(\S+)", said)[1])
        assert console.request("GET", "/console/login").status == 200
        assert console.call("GET", "/keys")["items"]
        guest = Client(url, token)
        session = guest.call("POST", f"/sessions/{session_id}/start")
        while session["item"]:
            session = answer(guest, session, response="A")
        told = next(line for line in process.stdout if line.startswith("You scored"))
        assert told.startswith(f"You scored {session['scaled_score']:.0f} on {session['answered']}")
        process.terminate()
        assert process.wait(timeout=60) == 0
    assert_nothing_is_left(tmp_path, said)


def test_a_port_in_use_gets_a_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with demo(tmp_path, "--exit", "--port", port) as process:
            said = process.communicate(timeout=300)[0]
    assert process.returncode == 2
    assert f"Cannot listen on 127.0.0.1, port {port}" in said
    assert "Traceback" not in said
    assert not list(tmp_path.iterdir())
