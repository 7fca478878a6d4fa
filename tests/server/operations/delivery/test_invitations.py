import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from cat.errors import InputError
from raschcat.cli import main
from server.api.schemas import SessionSchema
from server.client.api import Client
from server.operations.delivery.invitations import INVITEES_PER_WRITE
from server.operations.delivery.roster import read_pasted, read_roster
from server.store.tables import exposure_counts
from tests.server.operations.delivery.sitting import at, picked
from tests.server.support import every, published, refusal, rows


def invite(api, roster, query=""):
    reply = api("POST", f"tests/quiz/invitations{query}", data=roster, content_type="text/csv")
    return [one | {"id": one["session"]} for one in reply.json["invitations"]]


def read(text):
    return [one[:3] for one in read_roster(text.encode(), "roster").invitees]


def test_nothing_is_chosen_counted_or_timed_until_the_examinee_starts(sitting, api):
    ada, _ = invite(api, "examinee,extra_time,start\n007,50%,2\nbob,,\n")
    sitting.publish(length=5, time_limit=60, max_exposure=0.5, opens_at=at(10))
    assert refusal(sitting.post(ada, "start", ada["token"])) == (409, "test_not_open")
    sitting.seconds = 1_000_000
    waiting = sitting.read(ada, ada["token"])
    assert SessionSchema().validate(waiting) == {}
    assert picked(waiting, "state", "item", "deadline", "started_at") == ("invited", *[None] * 3)
    assert refusal(api.answer(ada, 1, response="B")) == (409, "not_started")
    assert api.database.rows(select(exposure_counts)) == []

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: sitting.post(ada, "start", ada["token"]).json, range(4))
    assert others == [first] * 3
    assert picked(first, "examinee", "test_version", "deadline") == ("007", 2, at(1_000_090))
    counts = api.database.rows(select(exposure_counts.c.item, exposure_counts.c.issued))
    assert sorted(counts) == [("", 1), ("secret-18", 1)]
    assert sitting.differences(ada) == []


def test_inviting_again_keeps_sent_links_and_corrects_extra_time(sitting, api):
    ada, bob, cy = invite(api, "examinee,extra_time_percent\nada,\nbob,25\ncy,\n")
    assert picked(api.start("bob"), "id", "extra_time_percent") == (bob["id"], 25)
    sitting.take("cy", "BBBBB")
    roster = "examinee,extra_time_percent\nada,50\nbob,\ncy,\ndi,\n"
    assert [(one["status"], bool(one["url"])) for one in invite(api, roster)] == [
        ("already_invited", False),
        ("already_started", False),
        ("no_attempts_left", False),
        ("invited", True),
    ]
    assert sitting.read(ada, ada["token"])["extra_time_percent"] == 50
    renewed, busy, *_ = invite(api, "examinee\nada\nbob\n", "?renew=true")
    assert (sitting.read(ada, ada["token"])["code"], busy["token"]) == ("unauthorized", None)
    assert sitting.read(ada, renewed["token"])["extra_time_percent"] == 50
    sitting.post(ada, "void")
    sitting.post(cy, "void")
    assert sitting.post(ada, "start", renewed["token"]).json["state"] == "void"
    assert [one["status"] for one in invite(api, "examinee\nada\ncy\n")] == ["invited"] * 2


def test_a_roster_may_come_as_a_spreadsheet_saves_it():
    saved = (
        "\ufeffYear 9;;;\n\nName;Student ID;Extra Time;START\nAda;007;12,5 %;-0,5\n;;;\nBo;8;;NA\n"
    )
    assert read(saved) == [("007", 12.5, -0.5), ("8", None, None)]


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ("examinee,extra_time\nada,30\n", "minutes"),
        ("examinee,extra_time_percent\nada,0.25\n", "a share"),
        ("examinee,extra_time_percent\nada,yes\n", "percentage"),
        ("examinee,extra minutes\nada,15\n", "would not be read"),
        ("examinee,start\nada,9:00\n", "logits"),
        ("examinee\nada\nada\n", "already on line 2"),
        ("examinee,start\n,1\n", "cannot be an id"),
        ("ada\nbob\n", "No column names"),
    ],
)
def test_an_unclear_roster_is_refused_with_its_cause(roster, cause):
    with pytest.raises(InputError, match=cause):
        read(roster)


@given(st.text('ab1.%,;"\n\0 -', max_size=30))
def test_any_roster_is_refused_or_gives_terms_that_can_be_stored(text):
    try:
        invitees = read(f"examinee,extra_time,start\n{text}")
    except InputError:
        return
    assert len({examinee for examinee, *_ in invitees}) == len(invitees)
    for examinee, percent, start in invitees:
        assert examinee.isprintable()
        assert 0 <= (percent or 0) <= 1_000
        assert abs(start or 0) <= 30


def test_the_command_writes_links_to_a_new_private_file(live, tmp_path):
    def run(test):
        words = ["invite", roster, "--test", test, "--out", out, "--url", live.url, "--json"]
        return CliRunner().invoke(main, list(map(str, words)), env={"RASCHCAT_KEY": live.key})

    published(live, "invited")
    roster, out = tmp_path / "roster.csv", tmp_path / "links.csv"
    roster.write_text("Examinee,Email\n007,ada@example.org\n")
    assert (run("unknown").exit_code, out.exists()) == (2, False)
    assert json.loads(run("invited").stdout)["links"] == 1
    assert run("invited").exit_code == 2
    assert os.name == "nt" or out.stat().st_mode & 0o777 == 0o600
    (row,) = rows(out.read_bytes())
    assert picked(row, "Examinee", "Email") == ("007", "ada@example.org")
    examinee = Client(live.url, row["url"].partition("#")[2])
    assert examinee.call("POST", f"/sessions/{row['session']}/start")["position"] == 1


@pytest.mark.parametrize("fence", ["```", "```csv", "~~~"])
def test_a_markdown_fence_names_nobody(fence):
    text = f"{fence}\nexaminee,start\nada,1\nbob,\n{fence[:3]}\n"
    assert read(text) == [("ada", None, 1), ("bob", None, None)]
    assert [one.examinee for one in read_pasted(f"{fence}\nada\n{fence[:3]}").invitees] == ["ada"]


LONG_ROSTER = "examinee\n" + "\n".join(f"p{k}" for k in range(2 * INVITEES_PER_WRITE + 1))


def opens(api, invitation):
    return api("GET", f"sessions/{invitation['session']}", key=invitation["token"]).status_code


def before_write(api, monkeypatch, number, event):
    """Have something happen just before the write of this number, counted from 0."""
    write, numbers = api.database.write, count()

    def interrupted(change):
        if next(numbers) == number:
            event()
        return write(change)

    monkeypatch.setattr(api.database, "write", interrupted)


@pytest.mark.parametrize("write", [2, 4], ids=["halfway", "at the last write"])
def test_a_long_roster_that_stops_loses_no_link_when_it_is_sent_again(api, monkeypatch, write):
    def outage():
        raise OperationalError(None, None, OSError())

    (sent,) = invite(api, "examinee\np1")
    before_write(api, monkeypatch, write, outage)
    assert api("POST", "tests/quiz/invitations", data=LONG_ROSTER).status_code == 503
    first, second, *rest = invite(api, LONG_ROSTER)
    assert (second["status"], second["token"]) == ("already_invited", None)
    assert {one["status"] for one in (first, *rest)} == {"invited"}
    assert {opens(api, one) for one in (sent, first, *rest[::50], rest[-1])} == {200}
    assert len(every(api, "sessions?limit=1000")) == 2 + len(rest)
    assert {one["status"] for one in invite(api, LONG_ROSTER)} == {"already_invited"}
    assert opens(api, first) == 200


def test_a_long_roster_that_is_overtaken_shows_no_dead_link(api, monkeypatch):
    other = []
    before_write(api, monkeypatch, 2, lambda: other.extend(invite(api, "examinee\np0")))
    first, second, *_ = invite(api, LONG_ROSTER)
    assert (first["status"], first["url"], second["status"]) == ("already_invited", None, "invited")
    assert [opens(api, one) for one in (*other, second)] == [200, 200]
