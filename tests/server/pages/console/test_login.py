"""Who gets into the console, and which forms it believes."""

import re
import time

import pytest

from server.operations.access import logins
from server.operations.access.keys import Role, create_key, revoke_key
from server.pages.console.cookies import LOGIN
from server.pages.policy import POLICY
from tests.server.pages.console.support import Console, token_in, words
from tests.server.support import another_worker, serving_in_process

OPEN = {"console.static", "console.login.form", "console.login.enter"}


@pytest.fixture
def quiz(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


def routes(api, method):
    """A path for every route behind the login, so that a new one is tested unasked."""
    return [
        re.sub(r"<[^>]+>", "quiz", re.sub(r"<any\((\w+)[^>]*>", r"\1", rule.rule))
        for rule in api.app.url_map.iter_rules()
        if rule.rule.startswith("/console") and rule.endpoint not in OPEN and method in rule.methods
    ]


def enter(client, key, query="", **more):
    form = {"key": key, "_token": token_in(client.get("/console/login"))}
    return client.post(f"/console/login{query}", data=form, **more)


def signed_in(client):
    return client.get("/console/").status_code == 200


def cookie(client):
    return client.get_cookie(LOGIN, path="/console")


def test_no_page_opens_without_a_login(quiz):
    client, before = quiz.app.test_client(), quiz.stored()
    client.set_cookie(LOGIN, quiz.key, path="/console")
    for method in ("GET", "POST"):
        assert len(routes(quiz, method)) > 10
        for path in routes(quiz, method):
            reply = client.open(
                path, method=method, headers={"Authorization": f"Bearer {quiz.key}"}
            )
            assert (reply.status_code, reply.location.split("?")[0]) == (303, "/console/login"), (
                path
            )
    assert quiz.stored() == before


def test_no_form_is_taken_from_elsewhere_and_none_breaks_on_being_empty(quiz):
    console, other = Console(quiz), Console(quiz)
    before = quiz.stored()
    for path in routes(quiz, "POST"):
        for token in ("", "é", other.token):
            assert console.post(path, {"_token": token}).status_code == 403, path
        for site in ("cross-site", "same-site"):
            assert console.post(path, headers={"Sec-Fetch-Site": site}).status_code == 403, path
    assert quiz.stored() == before
    for method, call in (("GET", console.get), ("POST", console.post)):
        for path in set(routes(quiz, method)) - {"/console/logout"}:
            reply = call(path)
            assert reply.status_code in (200, 404, 422), path
            assert reply.headers["Content-Security-Policy"] == POLICY


def test_the_login_form_is_protected_too(quiz):
    client = quiz.app.test_client()
    foreign = token_in(quiz.app.test_client().get("/console/login"))
    for _ in ("without our cookie", "with it"):
        reply = client.post("/console/login", data={"key": quiz.key, "_token": foreign})
        assert reply.status_code == 403
    assert enter(client, quiz.key, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert not signed_in(client)


def test_only_an_admin_key_signs_in_and_guessing_is_throttled_with_the_api(quiz, monkeypatch):
    client = quiz.app.test_client()
    for role in (Role.READ, Role.DELIVERY):
        assert enter(client, create_key(quiz.database, role)[1]).status_code == 403
    wrong = enter(client, "rck_mistyped")
    assert (wrong.status_code, "rck_mistyped" in wrong.text) == (401, False)
    assert {quiz("GET", "banks", key=f"guess{k}").status_code for k in range(99)} == {401}
    barred = enter(client, "one more")
    assert (barred.status_code, int(barred.headers["Retry-After"]) > 0) == (429, True)
    assert not signed_in(client)
    assert enter(client, f" {quiz.key}\n").status_code == 303


def test_the_cookie_works_on_any_worker_and_is_no_key(api, tmp_path):
    console = Console(api)
    own = cookie(console.client)
    assert (own.http_only, own.same_site, own.secure) == (True, "Lax", False)
    assert api.key not in own.value
    assert not any(own.value in row for row in api.stored())
    assert api("GET", "banks", key=own.value).status_code == 401
    assert (
        api("GET", "banks", key="", headers={"Cookie": f"{LOGIN}={own.value}"}).status_code == 401
    )
    with another_worker(api, tmp_path) as other:
        client = other.app.test_client()
        client.set_cookie(LOGIN, own.value, path="/console")
        assert signed_in(client)
        assert "You have signed out" in words(console.post("logout"))
        assert not signed_in(client)


def test_a_login_ends_with_its_key_and_with_time(quiz, monkeypatch):
    key_id, key = create_key(quiz.database, Role.ADMIN)
    revoked, lasting = Console(quiz, key).client, Console(quiz).client
    revoke_key(quiz.database, key_id)
    assert (signed_in(revoked), signed_in(lasting)) == (False, True)
    later = time.time() + logins.SECONDS_SIGNED_IN + 1
    monkeypatch.setattr(logins.time, "time", lambda: later)
    assert not signed_in(lasting)


def test_behind_https_the_cookie_is_secure_and_the_login_leads_only_to_our_pages(tmp_path):
    with serving_in_process(tmp_path, False, RASCHCAT_PUBLIC_URL="https://tests.example") as api:
        client = api.app.test_client()
        asked = client.get("/console/banks?search=a%26b").location.removeprefix("/console/login")
        assert enter(client, api.key, asked).location == "/console/banks?search=a%26b"
        assert cookie(client).secure
        for away in ("//away.example", "https://away.example/console/", "/console/%0Ax"):
            assert enter(client, api.key, f"?next={away}").location == "/console/"
