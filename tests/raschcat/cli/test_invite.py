"""`raschcat invite`, against a real server."""

import pytest
from python_calamine import CalamineWorkbook

from server.client.api import Client
from server.client.local import running_server
from tests.server.running.support import run
from tests.server.support import QUIZ, answer, bank_text, published


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("invite"), workers=1) as server:
        yield server


@pytest.fixture
def invite(server, tmp_path):
    def command(test, *words, roster=None, status=0):
        if roster:
            (tmp_path / "roster.csv").write_text(roster, encoding="utf-8")
            (out := tmp_path / "links.xlsx").unlink(missing_ok=True)
            words = (tmp_path / "roster.csv", "--out", out, *words)
        options = ("--test", test, "--url", server.url)
        return run("invite", *words, *options, status=status, RASCHCAT_KEY=server.key)

    return command


def test_namesakes_are_asked_about_and_one_option_answers(server, invite, tmp_path):
    published(server, "names")
    invite("names", roster="Name,Class\nJohn Smith,7A\nZoë,7A")
    again = "Name,Class\nJohn Smith,9C\nzoe,7A"
    asked = invite("names", roster=again, status=2)
    assert 'line 2: Is "John Smith" with Class "9C" the same person as "John Smith" with' in asked
    assert ("--different NAME" in asked, (tmp_path / "links.xlsx").exists()) == (True, False)
    invite("names", "--different", "John Smith", "--same", "all", roster=again)
    _, john, zoe = (
        CalamineWorkbook.from_path(tmp_path / "links.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [(*row[:3], row[-1]) for row in (john, zoe)] == [
        ("John Smith", "9C", "invited", "John Smith (9C)"),
        ("zoe", "7A", "already_invited", "Zoë"),
    ]


def test_one_person_gets_a_link_or_time_by_name_and_a_roster_leaves_them_alone(server, invite):
    admin = published(server, "late", QUIZ, {"length": 20, "time_limit": 600})
    session = admin.call("POST", "/tests/late/sessions", {"examinee": "Pat"})
    answer(admin, session, response="B")
    assert "--new-link" in invite("late", "--renew", roster="Name\nPat")
    path = f"/sessions/{session['id']}"
    assert Client(server.url, session["token"]).call("GET", path)["position"] == 2
    link = invite("late", "--new-link", "Pat", "--json")
    assert "now 25%" in invite("late", "--extra-time", "Pat", "25")
    seen = Client(server.url, link["token"]).call("GET", path)
    assert (seen["position"], seen["extra_time_percent"]) == (2, 25)
    assert "no open invitation" in invite("late", "--extra-time", "Sam", "25", status=2)
    admin.call("POST", f"{path}/void")
    said = invite("late", roster="Name\nPat")
    assert ("needs 20, and 19 are left" in said, "--repeat-items" in said) == (True, True)


def test_links_that_may_not_work_bring_a_warning(server, invite):
    published(server, "bare", bank_text())
    said = invite("bare", roster="Name\nPat")
    assert ("only on this computer" in said, "has no questions" in said) == (True, True)
    published(server, "past", QUIZ, {"closes_at": "2020-01-01T00:00:00Z"})
    assert "closed at 2020" in invite("past", roster="Name\nPat", status=2)


def test_a_name_that_two_people_share_changes_neither_unasked(server, invite):
    client = published(server, "johns")
    invite("johns", roster="Name,Class\nJohn Smith,7A")
    invite("johns", "--different", "all", roster="Name,Class\nJohn Smith,9C")
    for task in (["--new-link", "John Smith"], ["--extra-time", "John Smith", "10"]):
        assert '"John Smith" 7A, or "John Smith (9C)" 9C' in invite("johns", *task, status=2)
    invite("johns", "--extra-time", "John Smith (9C)", "10%")
    invite("johns", "--extra-time", "John Smith", "25", "--same", "John Smith")
    sessions = client.call("GET", "/sessions?test=johns")["items"]
    assert [one["extra_time_percent"] for one in sessions] == [25, 10]
