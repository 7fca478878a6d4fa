"""Inviting in the console: links that can be shown again, questions, and one person's needs."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook
from sqlalchemy.exc import OperationalError

from server.operations.access.keys import Role, create_key
from server.operations.answering.records import find_session
from server.operations.delivery.timekeeping import report_drawn
from tests.server.operations.delivery.sitting import Sitting, at
from tests.server.operations.delivery.test_invitations import LONG_ROSTER, before_write
from tests.server.pages.console.support import Console, upload, words
from tests.server.pages.console.test_browser import listening
from tests.server.running.support import run
from tests.server.support import bank_text, every, rows, serving_in_process

ON_SQLITE = pytest.mark.parametrize("storage", ["sqlite"], indirect=True)
CLASS = "Name,Class,Email\nZoë,7A,zoe@example.org\n007,7A,=1+1\n"


def open_form(console):
    """What sends one and the same form, however often."""
    address = console.get("tests/quiz/invite").request
    own = {"_form": address.args["form"]}

    def send(roster=None, **fields):
        file = {"roster": upload(roster, "class.csv")} if roster else {}
        return console.post("tests/quiz/invite", own | fields | file)

    return send


def saved(console, page):
    return rows(console.get(f"{page.request.path}.csv").data)


def opens(api, url):
    session, token = url.rpartition("/")[2].split("#")
    return api("GET", f"sessions/{session}", key=token).json.get("examinee")


def test_the_whole_roster_comes_back_with_its_links(api, console, tmp_path):
    page = open_form(console)(CLASS)
    assert page.text.index(".xlsx") < page.text.index(".csv")
    assert console.get(f"{page.request.path}.csv").data.startswith("\ufeffName,Class".encode())
    (file := tmp_path / "links.xlsx").write_bytes(console.get(f"{page.request.path}.xlsx").data)
    headers, *sheet = (
        CalamineWorkbook.from_path(file).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert headers == ["Name", "Class", "Email", "invitation_status", "session", "url"]
    assert [[*row[:4], opens(api, row[5])] for row in sheet] == [
        ["Zoë", "7A", "zoe@example.org", "invited", "Zoë"],
        ["007", "7A", "=1+1", "invited", "007"],
    ]
    exported = api("POST", "examinees/export", {"examinee": "Zoë"}).json["sessions"][0]
    assert exported["roster_rows"][0]["cells"] == ["Zoë", "7A", "zoe@example.org"]
    api("POST", "examinees/erase", {"examinee": "Zoë"})
    assert not re.search("Zoë|zoe@", "".join(api.stored()))
    assert [opens(api, row["url"]) for row in saved(console, page)] == ["007"]


def test_a_form_that_is_sent_again_changes_nothing_even_after_a_later_replacement(api, console):
    open_form(console)(names="Pat")
    replace = open_form(console)
    (first,) = saved(console, replace(names="Pat", renew="true"))
    assert saved(console, replace(names="Pat", renew="true")) == [first]
    assert opens(api, first["url"]) == "Pat"
    (later,) = saved(console, open_form(console)(names="Pat", renew="true"))
    before = api.stored()
    page = replace(names="Pat", renew="true")
    assert api.stored() == before
    assert saved(console, page) == [first | {"invitation_status": "replaced"}]
    assert re.search("sent before.*0 new links.*no longer work", words(page))
    assert [opens(api, row["url"]) for row in (first, later)] == [None, "Pat"]


@ON_SQLITE
def test_only_the_browser_that_made_links_can_show_them_again(api, console):
    page = open_form(console)(CLASS)
    links, path = saved(console, page), page.request.path
    secret = console.client.get_cookie("raschcat_links", path="/console").value
    stored = "".join(api.stored())
    assert not any(text in stored for text in (secret, *(row["url"][-43:] for row in links)))
    assert f'href="{path}"' in console.get("tests/quiz/invite").text

    def visitor(key=None, cookie=None):
        other = Console(api, key)
        if cookie:
            other.client.set_cookie("raschcat_links", cookie, path="/console")
        return other

    assert saved(visitor(cookie=secret), page) == links
    for other in visitor(), visitor(create_key(api.database, Role.ADMIN)[1], secret):
        assert [other.get(path + end).status_code for end in ("", ".csv")] == [404, 404]
        assert path not in other.get("tests/quiz/invite").text


def test_a_long_roster_survives_a_crash_and_a_double_click(api, console, monkeypatch):
    def outage():
        raise OperationalError(None, None, OSError())

    open_form(console)(LONG_ROSTER)
    replace = open_form(console)
    before_write(api, monkeypatch, 2, outage)
    assert replace(LONG_ROSTER, renew="true").status_code == 503
    with ThreadPoolExecutor(2) as pool:
        pages = list(pool.map(lambda _: replace(LONG_ROSTER, renew="true"), range(2)))
    first, second = (saved(console, page) for page in pages)
    assert first == second
    assert "401 new links" in pages[0].text
    assert [opens(api, row["url"]) for row in first[::100]] == [f"p{k}" for k in range(0, 401, 100)]
    assert len(every(api, "sessions?limit=1000")) == 401


@ON_SQLITE
def test_someone_who_has_started_gets_a_new_link_only_by_name(api, console):
    sitting = Sitting(api)
    sitting.publish(length=5, time_limit=60, closes_at=at(10))
    lost = sitting.take("Pat", "BA", extra_time_percent=100)
    for roster in {"roster": "Name\nPat"}, {"names": "Pat\nSam"}:
        assert "They were left alone" in open_form(console)(**roster, renew="true").text
    assert sitting.read(lost, lost["token"])["position"] == 3
    sitting.seconds = 30
    (found,) = saved(console, open_form(console)(names="Pat", renew="true"))
    assert (found["session"], opens(api, found["url"])) == (lost["id"], "Pat")
    assert sitting.read(lost, lost["token"])["code"] == "unauthorized"
    assert open_form(console)(names="Sam", renew="true").status_code == 409


@ON_SQLITE
def test_a_retake_that_cannot_start_gives_the_reason_and_a_remedy(api, console):
    sitting = Sitting(api)
    sitting.publish(length=15)
    sitting.post(sitting.take("Pat", "B" * 10), "void")
    said = words(open_form(console)(names="Pat"))
    assert re.search("0 new links.*tick repeat_items.*A test needs 15, and 10 are left", said)


@ON_SQLITE
def test_the_form_warns_of_links_that_may_not_work(api, console):
    def warnings(**more):
        page = console.get("tests/quiz/invite", **more)
        return html.unescape(" ".join(re.findall(r'class="notice warn">(.*?)</p>', page.text)))

    assert re.fullmatch("Links to localhost open only on this computer.*made.", warnings())
    api.upload("bare", bank_text())
    Sitting(api).publish(bank="bare", closes_at=at(-1))
    assert re.search("This test closed on.*has no questions", warnings())


@ON_SQLITE
def test_a_sessions_page_changes_extra_time_and_shows_the_time_taken_to_draw(api, console):
    sitting = Sitting(api)
    sitting.publish(length=5, item_time_limit=20)
    session = api.start()
    sitting.seconds = 2.5
    report_drawn(sitting.store, find_session(api.database, session["id"]), 1)
    api.answer(session, 1, response="B")
    path = f"sessions/{session['id']}/extra-time"
    assert console.post(path, {"extra_time_percent": "lots"}).status_code == 422
    said = words(console.post(path, {"extra_time_percent": "50"}))
    assert ("Extra time 50%" in said, "2.5 to draw" in said) == (True, True)
    assert sitting.read(session)["deadline"] == at(2.5 + 15 + 30)


@ON_SQLITE
def test_in_a_browser_namesakes_are_asked_about_and_back_kills_no_link(api, page, axe_violations):
    def send(heading, names="", roster="", renew=False):
        if roster:
            file = {"name": "class.csv", "mimeType": "text/csv", "buffer": roster.encode()}
            page.get_by_label("Or a roster file").set_input_files(file)
        if names:
            page.get_by_label("Names or ids").fill(names)
            page.get_by_label("Replace lost links").set_checked(renew)
        page.get_by_role("button", name="Make the links").click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        assert axe_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 320

    def link(name):
        return page.get_by_label(f"Link for {name}", exact=True).input_value()

    page.set_viewport_size({"width": 320, "height": 700})
    with listening(api.app) as url:
        page.goto(f"{url}/login?next=/console/tests/quiz/invite#{api.key}")
        send("2 new links", roster="Name,Class\nJohn Smith,7A\nPat,7A")
        john = link("John Smith")
        page.get_by_role("link", name="Invite others").click()
        send("Is this the same person?", roster="Name,Class\nJohn Smith,9C")
        page.get_by_label("A different person").check()
        send("1 new link")
        assert opens(api, link("John Smith (9C)")) == "John Smith (9C)"
        page.get_by_role("link", name="Invite others").click()
        send("Is this the same person?", names="pat", renew=True)
        page.get_by_label("The same person as Pat").check()
        send("1 new link")
        pat = link("Pat")
        page.reload()
        page.get_by_role("link", name="Pat", exact=True).click()
        page.get_by_text("Replace a lost link").click()
        assert axe_violations(page) == []
        assert opens(api, pat) == "Pat"
        page.get_by_role("link", name="Go to the form").click()
        send("1 new link")
        pat = link("Pat")
        page.go_back()
        send("1 new link")
        assert (link("Pat"), opens(api, pat)) == (pat, "Pat")
        page.get_by_role("link", name="Invite others").click()
        page.get_by_role("link", name="John Smith and 1 other").click()
        assert (link("John Smith"), opens(api, john)) == (john, "John Smith")


def test_rosters_move_with_the_store_and_an_erasure_outlasts_a_restore(
    tmp_path, postgres, template
):
    (folder := tmp_path / "data").mkdir()
    with serving_in_process(folder) as api:
        page = open_form(console := Console(api))(CLASS)
        _, kept = saved(console, page)
        run("backup", tmp_path / "backup", "--data", folder)
        api("POST", "examinees/erase", {"examinee": "Zoë"})
    secret = console.client.get_cookie("raschcat_links", path="/console").value
    run("restore", tmp_path / "backup", "--data", folder)
    run("migrate", "--to", url := postgres.create_database(template), "--data", folder)
    with serving_in_process(folder, publish=False, key=api.key, RASCHCAT_DATABASE_URL=url) as api:
        (console := Console(api)).client.set_cookie("raschcat_links", secret, path="/console")
        assert saved(console, page) == [kept]
        assert "zoe@" not in "".join(api.stored())
        assert "same person" in open_form(console)("Name,Class\n007,9C").text
        assert "1 new link" in open_form(console)(names="Sam").text


def test_a_bare_name_that_a_colleague_invited_is_a_question(api, console):
    open_form(console)("Name,Class\nAda King,7A\nS1042,7A")
    assert "Already invited: 1" in words(open_form(console)(names="Ada King"))
    colleague = Console(api)
    asked = words(open_form(colleague)(names="Ada King\nS1042", renew="true"))
    assert "Is this the same person?" in asked
    assert 'Class "7A"' in asked


def test_the_console_tells_who_has_an_id_and_finds_them_by_name(api, console):
    links = open_form(console)("Student ID,Name,Class\n1042,Mia O'Neil,7A\n1043,Bo Li,9C")
    found = console.get("tests/quiz/sessions?search=o\N{RIGHT SINGLE QUOTATION MARK}neil")
    assert "Bo Li" not in words(found)
    session = console.get(f"sessions/{every(api, 'sessions')[0]['id']}")
    assert all("Mia O'Neil" in words(page) for page in (links, found, session))
