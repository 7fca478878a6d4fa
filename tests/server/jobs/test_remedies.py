"""One fault, as each interface is told of it, and the remedy carried out there."""

import html
import json
import re
from urllib.parse import urlencode

import numpy as np
import pytest
from click.testing import CliRunner

import raschcat as rc
from itembank.interfaces import OPTIONS
from raschcat.cli import main
from server.jobs.records import Failure, claim_next
from server.jobs.work import perform
from server.pages.console.filters import coded
from server.store.tables import jobs
from tests.server.pages.console.support import Console, upload, words
from tests.server.support import every


def answers(first="a", seed=1):
    """Six right/wrong items and one of noise, `g`. One answer is 9."""
    random = np.random.default_rng(seed)
    right = random.logistic(size=(900, 7)) < random.normal(0, 2, (900, 1)) - np.linspace(-1, 1, 7)
    scores = right.astype(int)
    scores[:, 6], scores[3, 0] = random.integers(2, size=900), 9
    lines = [f"p{k}," + ",".join(map(str, row)) for k, row in enumerate(scores)]
    return "\n".join([f"person,{first},b,c,d,e,f,g", *lines])


def run_job(database):
    claim = claim_next(database)
    try:
        claim.finish(perform(database, claim.job, lambda done, total: None))
    except rc.InputError as error:
        claim.finish(Failure("invalid_input", str(error), error.problems))


def calibrated(api, data, **options):
    job = api("POST", f"jobs/calibrate-file?{urlencode(options)}", data=data).headers["Location"]
    run_job(api.database)
    return job


def test_python_and_the_command_line_are_each_told_their_own_option(tmp_path):
    (path := tmp_path / "pilot.csv").write_text(answers())
    said = CliRunner().invoke(main, ["calibrate", str(path)]).stderr
    assert "say so with --missing." in said
    assert "read_responses" not in said
    with pytest.raises(rc.InputError) as refusal:
        rc.calibrate(rc.read_responses(path))
    (problem,) = refusal.value.problems
    assert problem.code == "invalid_response"
    assert "say so with missing= in read_responses." in problem.remedy
    assert "--" not in problem.remedy


def test_the_api_is_told_its_parameters_and_takes_them(api):
    (problem,) = api("GET", calibrated(api, answers())).json["error"]["problems"]
    assert problem["code"] == "invalid_response"
    assert "say so with `missing`." in problem["remedy"]
    result = api("GET", f"{calibrated(api, answers(), missing='9')}/result.json").json
    assert any("leave it out with `drop`" in one["remedy"] for one in result["findings"])


def test_the_console_is_told_its_fields_and_takes_them(api):
    console = Console(api)

    def job(**form):
        console.post("calibrate", {"file": upload(answers()), **form})
        run_job(api.database)
        return every(api, "jobs")[0]["id"]

    assert "say so with the field “Codes for no answer”." in words(console.get(f"jobs/{job()}"))
    done = job(missing="9")
    for path in (f"jobs/{done}", f"calibrations/{done}/report.html"):
        assert "leave it out with the field “Items to drop”" in words(console.get(path))
    items = api("GET", f"jobs/{job(missing='9', drop='g')}/result.json").json["items"]
    assert [item["id"] for item in items] == list("abcdef")


def test_the_form_has_every_field_that_a_remedy_names(api):
    page = html.unescape(Console(api).get("calibrate").text)
    fields = dict(re.findall(r'<label for="field-(\w+)">(.*?)</label>', page))
    named = {own.flag or name: own.label for name, own in OPTIONS.items() if own.label}
    assert named.items() <= fields.items()


def test_an_upload_is_not_told_of_flags_or_keywords(api):
    table = "a,b,c,d\n2,0,0,1\n"
    (problem,) = api.upload("open", table).json["problems"]
    assert problem["code"] == "unknown_scale"
    page = words(Console(api).post("banks", {"file": upload(table), "name": "open"}))
    assert problem["remedy"] in page
    assert "scaling" not in problem["remedy"]


@pytest.mark.parametrize("name", ["{missing}", "--drop", "ignore="])
def test_a_users_text_that_looks_like_an_option_stays_as_it_is(api, name):
    (problem,) = api("GET", calibrated(api, answers(name))).json["error"]["problems"]
    assert problem["place"].endswith(name)


def test_the_console_sets_our_names_as_code_and_leaves_a_users_backticks():
    assert (
        coded('"`<b>`" is not a `length`.') == "&#34;`&lt;b&gt;`&#34; is not a <code>length</code>."
    )


def test_a_job_reads_a_file_as_python_does(api, tmp_path):
    random = np.random.default_rng(2)
    ability = random.normal(size=(400, 1))
    ratings = 1 + (ability[..., None] + random.logistic(size=(400, 4, 1)) > [-1, 0, 1]).sum(axis=2)
    ratings[:, 3] = 5 - ratings[:, 3]
    choices = np.where(ability + random.logistic(size=(400, 3)) > 0, list("BAC"), "D")
    choices[:40, 0], choices[40:60, 1], choices[60:90, 2] = "", "8", "9"
    rows = np.column_stack([np.arange(400), np.arange(400) % 2, choices, ratings])
    data = "\n".join(map(",".join, [["person", "school", *"abcwxyz"], *rows]))
    (path := tmp_path / "pilot.csv").write_text(data)
    same = {"key": "BAC", "missing": "9", "wrong": "8", "omitted": "wrong", "reverse": "z"}
    same |= {"codes": "y:1|2|3+4"}
    rules = ["w:1+2", "x:2+3"]
    read = rc.read_responses(path, collapse=rules, person_columns="school", **same)
    fit = rc.calibrate(read, method="mml", groups="school")
    job = calibrated(api, data, collapse="; ".join(rules), method="mml", group="school", **same)
    items = api("GET", f"{job}/result.json").json["items"]
    assert [item["difficulty"] for item in items] == pytest.approx(fit.difficulty)


def test_a_problem_stored_without_a_code_is_given_one(api):
    job, problem = calibrated(api, answers()), {"message": "No.", "remedy": "", "place": ""}
    error = {"code": "invalid_input", "message": "No.", "problems": [problem]}
    api.database.write(lambda connection: connection.execute(jobs.update().values(error=error)))
    assert api("GET", job).json["error"]["problems"] == [problem | {"code": "other"}]


@pytest.mark.parametrize("name", ["key.csv", "folder/key", "folder\\key"])
def test_a_jobs_key_never_names_a_file(api, name):
    reply = api("POST", f"jobs/calibrate-file?{urlencode({'key': name})}", data=answers())
    (problem,) = reply.json["problems"]
    assert (problem["place"], problem["code"]) == ("key", "invalid_value")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"design": {}}, "missing_value"),
        ({"bank": "quiz", "design": {}, "colour": 1}, "unknown_key"),
        ({"bank": "quiz", "design": {"sea": 0.3}}, "unknown_key"),
        ({"bank": "quiz", "design": {}, "examinees": 0}, "invalid_value"),
    ],
)
def test_a_bodys_problems_have_codes(api, body, code):
    assert [one["code"] for one in api("POST", "jobs/simulate", body).json["problems"]] == [code]


def test_a_failed_calibration_leads_to_its_form_as_it_was_filled_in(api):
    console = Console(api)
    fields = {"file": upload(answers(), "pilot.csv"), "drop": "g", "method": "jml"}
    job = console.post("calibrate", fields).request.path
    run_job(api.database)
    (address,) = re.findall(r'href="(/console/calibrate\?job=\w+)"', console.get(job).text)
    form = console.get(address).text
    assert re.search(r'<input(?=[^>]*name="drop")[^>]*value="g"', form)
    assert 'value="jml" selected' in form


def test_a_column_whose_name_holds_a_comma_is_ignored_in_quotes(tmp_path):
    (file := tmp_path / "answers.csv").write_text(answers(first='"Surname, first name"'))
    words = ["calibrate", str(file), "--ignore", '"Surname, first name", g', "--json"]
    items = json.loads(CliRunner().invoke(main, words).stdout)["items"]
    assert [item["id"] for item in items] == list("bcdef")
