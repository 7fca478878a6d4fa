"""Invitations, the live view, sessions and downloads, in this process and on a real server."""

import codecs
import html
import io
import re
import time

import numpy as np
import pytest

from server.operations.administration.history import session_history
from tests.server.pages.console.support import Console
from tests.server.support import bank_text, rows, serving_in_process

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(params=["sqlite", "postgresql"])
def api(request, tmp_path):
    if request.param == "postgresql":
        yield request.getfixturevalue("api_of_cluster")
    else:
        with serving_in_process(tmp_path) as api:
            yield api


def links(page):
    text = re.search(r'<textarea id="all".*?>(.*?)</textarea>', page.text, re.DOTALL)[1]
    return {row["examinee"]: row["url"] for row in rows(html.unescape(text).encode())}


def named(page):
    return list(map(html.unescape, re.findall(r"<bdi>([^<]*)</bdi></a></th>", page.text)))


def take(api, examinee, responses):
    session = api.start(examinee)
    for position, response in enumerate(responses, 1):
        assert api.answer(session, position, response=response).status_code == 200
    return session["id"]


def test_pasted_names_get_links_that_work_until_they_are_replaced(api, console):
    def opens(url):
        session, token = url.rpartition("/")[2].split("#")
        return api("GET", f"sessions/{session}", key=token).json.get("examinee")

    page = console.post("tests/quiz/invite", {"names": f" Lovelace, Ada \r\n\r\n{SCRIPT}\n=1+1"})
    first = links(page)
    assert SCRIPT not in page.text
    assert list(map(opens, first.values())) == ["Lovelace, Ada", SCRIPT, "=1+1"]
    assert "=1+1" not in first
    assert "0 new links" in console.post("tests/quiz/invite", {"names": SCRIPT}).text
    assert opens(first[SCRIPT]) == SCRIPT
    second = links(console.post("tests/quiz/invite", {"names": SCRIPT, "renew": "true"}))
    assert (opens(first[SCRIPT]), opens(second[SCRIPT])) == (None, SCRIPT)


def test_a_roster_brings_its_extra_time(api, console):
    roster = io.BytesIO(b"examinee;Extra time\nada;25%\nbob;\n"), "roster.csv"
    assert list(links(console.post("tests/quiz/invite", {"roster": roster}))) == ["ada", "bob"]
    assert [one["extra_time_percent"] for one in api("GET", "sessions").json["items"]] == [25, 0]


def test_unclear_invitations_invite_nobody(api, console):
    page = console.post("tests/quiz/invite", {"names": "ada\n\nbob\nada"})
    assert re.search("line 4.*is already on line 1", page.text)
    assert "ada\n\nbob\nada</textarea>" in page.text
    both = {"names": "ada", "roster": (io.BytesIO(b"examinee\nbob\n"), "roster.csv")}
    for form in both, {"names": " "}:
        assert console.post("tests/quiz/invite", form).status_code == 422
    assert api("GET", "sessions").json["items"] == []


def test_sessions_are_paged_from_the_newest_and_searched(api, console):
    names = [f"p{k}" for k in range(60)]
    console.post("tests/quiz/invite", {"names": "\n".join(names)})
    session = take(api, "100% Ada", "BA")
    first = console.get("tests/quiz/sessions")
    following = html.unescape(re.search(r'rel="next" href="(.*?)"', first.text)[1])
    second = console.get(f"tests/quiz/sessions{following}")
    assert named(first) + named(second) == ["100% Ada", *names[::-1]]
    for query in "search=ADA", "search=%25", f"search={session}", "state=active":
        assert named(console.get(f"tests/quiz/sessions?{query}")) == ["100% Ada"]
    assert named(console.get("tests/quiz/live")) == ["100% Ada"]
    assert console.get("tests/quiz/sessions?cursor=x").status_code == 422


def test_a_session_is_shown_ended_and_voided(api, console):
    session = take(api, SCRIPT, "BAB")
    page = console.get(f"sessions/{session}")
    assert SCRIPT not in page.text
    assert re.findall(r"(\d) of 1</td>", page.text) == ["1", "0", "1"]
    for picture in "path", "keymap":
        reply = console.get(f"sessions/{session}/{picture}.svg")
        assert (reply.mimetype, SCRIPT in reply.text) == ("image/svg+xml", False)
    for action, state in ("end", "finished"), ("void", "void"):
        assert console.post(f"sessions/{session}/{action}").status_code == 200
        assert api("GET", f"sessions/{session}").json["state"] == state
    assert console.get(f"sessions/{session}/keymap.svg").status_code == 404


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)  # It moves this process's clock.
def test_a_session_is_shown_before_it_starts_and_after_an_item_times_out(api, console):
    api("PUT", "tests/quiz", {"bank": "quiz", "design": {"length": 3, "item_time_limit": 30}})
    console.post("tests/quiz/invite", {"names": "ada"})
    path = f"sessions/{api('GET', 'sessions').json['items'][0]['id']}"
    assert "No item has been answered." in console.get(path).text
    assert console.post(f"{path}/end").status_code == 409
    api.start()
    api.app.extensions["raschcat"][0].clock = lambda: time.time() + 60
    assert "timed out" in console.get(path).text
    assert {console.get(f"{path}/{name}.svg").status_code for name in ("path", "keymap")} == {200}


def test_a_rescored_session_shows_what_now_counts(api):
    session, store = take(api, "ada", "BABAB"), api.app.extensions["raschcat"][0]
    dropped = session_history(store, session).steps[1].item
    api("POST", "tests/quiz/rescore", {"without": [dropped]})
    history = session_history(store, session)
    assert [step.counted for step in history.steps] == [True, False, True, True, True]
    assert history.pattern.scores.tolist() == [1, 1, 0, 1]
    assert history.pattern.ability == api("GET", f"sessions/{session}").json["ability"]


def test_unexpected_answers_follow_slopes_and_guessing(api):
    api.upload("sloped", bank_text(sloped=True))
    api("PUT", "tests/sloped", {"bank": "sloped", "design": {"length": 60, "selector": "fixed"}})
    session = api.start(test="sloped")
    for position in range(1, 61):
        api.answer(session, position, score=position % 2)
    pattern = session_history(api.app.extensions["raschcat"][0], session["id"]).pattern
    bank, rows_ = pattern.bank, pattern.items
    a, b, c = bank.discrimination[rows_], bank.difficulty[rows_], bank.guessing[rows_]
    p = c + (1 - c) / (1 + np.exp(-a * (pattern.ability - b)))
    expected = np.abs(pattern.scores - p) / np.sqrt(p * (1 - p)) >= 2
    simple = bank.max_score[rows_] == 1
    assert 0 < expected[simple].sum() < simple.sum()
    assert (pattern.unexpected() == expected)[simple].all()


def test_the_overview_leads_to_a_refresh_of_the_bank(api, console):
    take(api, "ada", "BABAB")
    form = r'action="([^"]*refresh)".*?name="test" value="(\w+)"'
    action, test = re.search(form, console.get("tests/quiz").text, re.DOTALL).groups()
    assert console.post(action, {"test": test}).status_code == 200
    (job,) = api("GET", "jobs").json["items"]
    assert (job["kind"], job["request"]["test"]) == ("refresh", "quiz")


@pytest.mark.parametrize("file", ["results", "responses"])
def test_downloads_are_those_of_the_api(api, console, file):
    take(api, "ada", "BABAB")
    own = console.get(f"tests/quiz/{file}.csv")
    assert own.data == codecs.BOM_UTF8 + api("GET", f"tests/quiz/{file}.csv").data
    assert rows(own.data)[0]["examinee"] == "ada"


def test_the_home_page_moves_on_once_somebody_has_finished(api):
    def next_step():
        return re.search(r'(?s)aria-current="step".*?<h2>(.*?)<', console.get("").text)[1]

    console, session = Console(api), api.start()
    assert next_step() == "Invite and watch"
    for position in range(1, 6):
        api.answer(session, position, response="B")
    assert next_step() == "Improve the bank"
