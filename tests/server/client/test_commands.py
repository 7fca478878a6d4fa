"""`raschcat publish` and `raschcat keys` against a real server."""

import json

import pytest
from click.testing import CliRunner

import raschcat as rc
from raschcat.cli import main
from server.client.api import Client
from server.client.local import client_for
from server.running.folder import DataFolder
from tests.server.support import QUIZ, answer, exported

NO_KEYS = {"RASCHCAT_KEY": None, "RASCHCAT_ADMIN_KEY": None}


def run(*words, status=0, **environment):
    result = CliRunner().invoke(main, list(map(str, words)), env=NO_KEYS | environment)
    assert result.exit_code == status, (result.output, result.exception)
    return json.loads(result.stdout) if "--json" in words else result.output


@pytest.fixture
def data(live):
    return "--data", live.process.args[live.process.args.index("--data") + 1]


@pytest.fixture
def design(tmp_path):
    (tmp_path / "design.toml").write_text("length = 8\n")
    return "--design", tmp_path / "design.toml"


@pytest.mark.parametrize("name", ["math-exam", "verbal-aggression"])
def test_real_answers_are_calibrated_published_taken_and_scored(
    live, data, design, reference, tmp_path, name
):
    pilot, bank = reference / "public" / f"{name}.csv", tmp_path / "bank.csv"
    run("calibrate", pilot, "--out", bank)
    run("publish", bank, *design, "--name", name, *data)
    client = Client(live.url, live.key)
    header, *people = (line.split(",") for line in pilot.read_text().splitlines())
    for person in people[:40]:
        scores = dict(zip(header, person, strict=True))
        session = client.call("POST", f"/tests/{name}/sessions", {"examinee": person[0]})
        while session["item"]:
            session = answer(client, session, score=int(scores[session["item"]["id"]]))
        assert (session["stop_reason"], session["answered"]) == ("length", 8)

    responses = tmp_path / "responses.csv"
    responses.write_bytes(client.request("GET", f"/api/v1/tests/{name}/responses.csv").body)
    scored = {
        one["id"]: one["ability"] for one in run("score", bank, responses, "--json")["persons"]
    }
    served = {row["id"]: float(row["ability"]) for row in exported(client, name, "results")}
    assert scored == pytest.approx(served, abs=1e-6)
    assert run("calibrate", responses, "--json")["method"] == "mml"
    assert "adaptive" in run("calibrate", responses, "--method", "cml", status=2)


def test_publishing_again_makes_a_version_only_for_a_change(data, design, tmp_path):
    def publish(file):
        test = run("publish", tmp_path / file, *design, "--name", "again", *data, "--json")
        return test["changed"], test["version"], test["bank_version"]

    (tmp_path / "a.csv").write_text(QUIZ)
    (tmp_path / "b.csv").write_text(QUIZ.replace("Which", "What"))
    rc.write_bank(rc.read_bank(tmp_path / "a.csv"), tmp_path / "a.xlsx")
    assert [*map(publish, ("a.csv", "a.xlsx", "b.csv"))] == [
        (True, 1, 1),
        (False, 1, 1),
        (True, 2, 2),
    ]


def test_publish_prints_the_findings(data, design, tmp_path):
    (tmp_path / "bank.csv").write_text(QUIZ)
    words = ("publish", tmp_path / "bank.csv", *design, "--name", "found", *data)
    assert run(*words, "--json")["findings"][0]["message"] in run(*words)


def test_publish_names_what_is_wrong(data, design, tmp_path):
    (tmp_path / "bad.csv").write_text("id,difficulty\na,hard\n")
    (tmp_path / "good.csv").write_text(QUIZ)
    bad, good = (("publish", tmp_path / file, *design) for file in ("bad.csv", "good.csv"))
    assert "bad.csv: line 2, difficulty" in run(*bad, "--name", "x", *data, status=2)
    assert "cannot be a name" in run(*good, "--name", "a/b", *data, status=2)
    assert "unknown" in run(*good, "--name", "x", *data, status=2, RASCHCAT_KEY="wrong")
    assert "No server is running" in run(*good, "--name", "x", "--data", tmp_path, status=2)


def test_the_local_key_is_offered_to_the_local_server_only(tmp_path):
    folder = DataFolder.at(tmp_path)
    folder.admin_key.write_text("local\n")
    with folder.announcing("http://127.0.0.1:8000"):
        assert client_for(folder, "http://localhost:8000/", {}).url == "http://127.0.0.1:8000"
        for elsewhere in ("http://127.0.0.1:8001", "https://tests.example.org"):
            with pytest.raises(rc.InputError, match="RASCHCAT_KEY"):
                client_for(folder, elsewhere, {"RASCHCAT_ADMIN_KEY": "local"})


def test_the_address_that_a_dead_server_left_is_not_trusted(tmp_path):
    (tmp_path / "server.url").write_text("http://127.0.0.1:8000\n")
    (tmp_path / "admin.key").write_text("local\n")
    with pytest.raises(rc.InputError, match="No server is running"):
        client_for(DataFolder.at(tmp_path), None, {})


def test_a_public_server_refuses_a_key_that_could_be_guessed(tmp_path):
    public = {"RASCHCAT_ADMIN_KEY": "x", "RASCHCAT_PUBLIC_URL": "https://tests.example.org"}
    assert "guess" in run("serve", "--port", 0, "--data", tmp_path, status=2, **public)


def test_a_key_works_from_its_creation_until_its_revocation(live, data):
    key = run("keys", "create", "--role", "read", "--name", "dean", *data, "--json")
    client = Client(live.url, key["key"])
    assert client.request("GET", "/api/v1/tests/absent/results.csv").status == 404
    run("keys", "revoke", key["id"], *data)
    assert client.request("GET", "/api/v1/tests/absent/results.csv").status == 401
    listed = run("keys", "list", *data, "--json")["keys"][-1]
    assert (listed["name"], listed["role"], bool(listed["revoked_at"])) == ("dean", "read", True)
    assert key["key"] not in run("keys", "list", *data)
    assert "no key" in run("keys", "revoke", 10**30, *data, status=2)


def test_keys_makes_no_store_in_a_mistyped_folder(tmp_path):
    assert "no server's database" in run("keys", "list", "--data", tmp_path / "typo", status=2)
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize(
    ("words", "shuffled"),
    [(["--shuffle-options"], True), (["--shuffle-options", "False"], False), ([], False)],
)
def test_a_switch_stands_alone_even_before_a_file(live, data, tmp_path, words, shuffled):
    (bank := tmp_path / "bank.csv").write_text(QUIZ)
    run("publish", *words, bank, "--length", 5, "--name", "switched", *data)
    test = Client(live.url, live.key).call("GET", "/tests/switched")
    assert test["design"]["shuffle_options"] == shuffled


def test_publish_says_where_to_see_the_questions_in_doubt(data, design, tmp_path):
    (tmp_path / "bank.csv").write_text(QUIZ.replace("Which is **3**", "2**3 + 4**2"))
    printed = run("publish", tmp_path / "bank.csv", *design, "--name", "doubted", *data)
    assert '"2**3 + 4**2" is shown as typed' in printed
    assert "/console/banks/doubted/questions?version=1&doubts=true" in printed
