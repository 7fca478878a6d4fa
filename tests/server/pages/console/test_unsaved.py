"""What is typed into a form outlives an ended login, a stale token and an outage."""

import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy.exc import OperationalError

from server.limits import LARGEST_JSON
from server.operations.access import logins
from server.operations.access.keys import Role, create_key
from server.pages.console.cookies import LOGIN
from tests.server.pages.console.support import Console, form_in, upload, words
from tests.server.pages.console.test_browser import listening
from tests.server.pages.console.test_login import enter, routes, signed_in
from tests.server.support import QUIZ, serving_in_process

TEXT = 'Read "this" & <b>that</b>.\r\n\r\nשלום </textarea>'
DRAFT = {"name": "new", "bank": "quiz/1", "length": "4", "instructions": TEXT, "publish": "true"}


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


def expire(console):
    console.client.delete_cookie(LOGIN, path="/console")


def instructions(api):
    test = api("GET", "tests/new").json
    return test["design"]["instructions"].replace("\n", "\r\n") if "design" in test else None


def kept(reply):
    """What the page would send, were its button pressed."""
    own = reply.text.partition("<main")[2].partition("What the form held")[0]
    return form_in(SimpleNamespace(text=own))


def test_a_form_sent_after_the_login_has_expired_is_finished_by_signing_in(
    api, console, monkeypatch
):
    later = time.time() + logins.SECONDS_SIGNED_IN + 1
    monkeypatch.setattr(logins.time, "time", lambda: later)
    page = console.post("design", DRAFT)
    assert (page.status_code, instructions(api)) == (401, None)
    assert "Your login has ended, so this was not saved." in words(page)
    for wrong in "rck_mistyped", create_key(api.database, Role.READ)[1]:
        page = console.post("design", kept(page) | {"_key": wrong})
        assert (instructions(api), wrong in page.text) == (None, False)
    page = console.post("design", kept(page) | {"_key": api.key})
    assert "Version 1 is published." in page.text
    assert (instructions(api), signed_in(console.client)) == (TEXT, True)


def test_every_form_keeps_its_fields_and_its_address(api, console):
    expire(console)
    before = api.stored()
    for path in set(routes(api, "POST")) - {"/console/logout"}:
        page = console.post(f"{path}?id=a%26b", {"note": TEXT, "_opened": "3", "items": ["a", "b"]})
        assert f'action="{path}?id=a%26b"' in page.text
        assert kept(page).items() >= {"note": TEXT, "_opened": "3"}.items()
        assert page.text.count('name="items"') == 2
    assert api.stored() == before
    assert "You have signed out." in console.post("logout").text


def test_a_form_with_a_fault_comes_back_whole_after_signing_in(api, console):
    expire(console)
    page = console.post("design", DRAFT | {"length": "four"})
    page = console.post("design", kept(page) | {"_key": api.key})
    assert (page.status_code, api.key in page.text) == (422, False)
    console.post("design", kept(page) | {"length": "4", "publish": "true"})
    assert instructions(api) == TEXT


def test_a_form_from_an_earlier_login_is_saved_only_when_it_is_sent_again(api, console):
    enter(console.client, api.key)
    page = console.post("design", DRAFT)
    assert (page.status_code, instructions(api)) == (403, None)
    assert "it was not saved" in words(page)
    console.post("design", kept(page))
    assert instructions(api) == TEXT


@pytest.mark.parametrize("expired", [False, True])
def test_a_form_that_we_never_gave_this_key_is_shown_but_never_carried_out(api, expired):
    colleague = Console(api, create_key(api.database, Role.ADMIN)[1])
    for token in "", "0" * 128, colleague.token:
        console = Console(api)
        if expired:
            expire(console)
        page = console.post("design", DRAFT | {"_token": token})
        if expired:
            page = console.post("design", kept(page) | {"_key": api.key})
        assert (page.status_code, instructions(api), kept(page)) == (403, None, {})
        assert "שלום" in page.text


def test_signing_in_to_finish_is_protected_as_the_login_is(api, console):
    expire(console)
    form = kept(console.post("design", DRAFT)) | {"_key": api.key}
    page = console.post("design", form, headers={"Sec-Fetch-Site": "same-site"})
    assert (page.status_code, "שלום" in page.text) == (403, False)
    assert console.post("design", form | {"_visitor_token": "0" * 64}).status_code == 403
    assert (instructions(api), signed_in(console.client)) == (None, False)


@pytest.mark.parametrize("failing", ["rows", "write"])
def test_a_form_outlives_an_outage_and_gains_no_token_by_it(api, console, monkeypatch, failing):
    def fail(*_, **__):
        raise OperationalError("", {}, OSError("It is down."))

    with monkeypatch.context() as patch:
        patch.setattr(api.database, failing, fail)
        page = console.post("design", DRAFT)
        forged = console.post("design", DRAFT | {"_token": "0" * 128})
        assert api.key not in enter(api.app.test_client(), api.key).text
    assert console.post("design", kept(forged) or {"_token": ""}).status_code == 403
    assert (page.status_code, instructions(api)) == (503, None)
    console.post("design", kept(page))
    assert instructions(api) == TEXT


def test_text_is_shown_when_its_own_form_cannot_be(console):
    page = console.post("banks/gone/new", {"id": "q1", "prompt": "An hour of work"})
    assert page.status_code == 404
    assert "Not saved Copy what you need" in words(page)
    assert "An hour of work" in words(page)


def test_a_stranger_sends_no_large_file(console):
    expire(console)
    page = console.post("banks", {"file": upload(bytes(LARGEST_JSON))})
    assert page.status_code == 401
    assert "not saved. Sign in, and then send it again." in words(page)


def test_an_upload_is_finished_in_a_browser(api, page, axe_violations):
    file = {"name": "sums.csv", "mimeType": "text/csv", "buffer": QUIZ.encode()}
    page.set_viewport_size({"width": 320, "height": 700})
    with listening(api.app) as url:
        page.goto(f"{url}/login?next=/console/banks#{api.key}")
        page.get_by_label("Bank file").set_input_files(file)
        page.get_by_label("Name").first.fill("long-division")
        page.context.clear_cookies()
        page.get_by_role("button", name="Upload", exact=True).click()
        expect(page.get_by_role("alert")).to_be_focused()
        assert axe_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.get_by_label("Choose sums.csv again").set_input_files(file)
        page.get_by_label("Admin key").fill(api.key)
        page.get_by_role("button", name="Sign in and finish").click()
        expect(page.locator("h1")).to_have_text("long-division")
        page.close()
