"""Rate limits, and whom they must never touch."""

import ipaddress
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from limits import RateLimitItemPerMinute

from cat.errors import InputError
from server.api import throttle
from server.running.folder import DataFolder
from server.running.rates import PRACTICE_STARTS, WRONG_SECRETS, Rates, client_address
from server.running.shared import Shared
from server.settings import Settings
from tests.server.support import DESIGN, QUIZ, refusal, serving_in_process

PROXIES = [ipaddress.ip_network("10.0.0.0/8")]


def guess(api, secret, **more):
    return api("GET", "tests/quiz/live", key=secret, **more)


def practice(api):
    api.upload("open", QUIZ.replace("secret-", "open-").replace("Which", "What"))
    reply = api("PUT", "tests/open", {"bank": "open", "design": DESIGN | {"practice": True}})
    assert reply.status_code == 201, reply.json
    return lambda: api("POST", "tests/open/practice", key="")


def test_guessing_is_refused_but_no_valid_secret_from_that_address_is(tmp_path):
    with serving_in_process(tmp_path, RASCHCAT_TRUSTED_PROXIES="127.0.0.1") as api:
        session = api.start()
        assert {guess(api, "stale").status_code for _ in range(120)} == {401}
        assert {guess(api, f"try-{k}").status_code for k in range(1, WRONG_SECRETS.amount)} == {401}
        refused = guess(api, "one-more")
        assert refusal(refused) == (429, "too_many_requests")
        assert 1 <= int(refused.headers["Retry-After"]) <= 60
        assert guess(api, api.key).status_code == 200
        assert api.answer(session, 1, session["token"], response="B").status_code == 200
        assert guess(api, "x", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 401


def test_a_school_of_a_thousand_can_start_practice_three_times_over():
    rates = Rates(Shared(""))
    assert not any(rates.count(PRACTICE_STARTS, "school") for _ in range(3_000))
    assert rates.count(PRACTICE_STARTS, "school")
    assert not rates.count(PRACTICE_STARTS, "other school")


def test_practice_starts_are_limited_and_keyed_starts_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(throttle, "PRACTICE_STARTS", RateLimitItemPerMinute(2))
    with serving_in_process(tmp_path) as api:
        start = practice(api)
        assert [start().status_code for _ in range(3)] == [201, 201, 429]
        assert api.start()["state"] == "active"


def test_servers_share_a_limit_through_redis(redis_server):
    limit = RateLimitItemPerMinute(10, namespace="shared")
    one, other = (Rates(Shared(redis_server.url)) for _ in range(2))
    for rates in (one, other):
        assert not any(rates.count(limit, "a") for _ in range(6))
        rates.share()
    assert other.count(limit, "a")
    assert not other.count(limit, "b")


def test_no_request_of_an_examinee_calls_redis_and_a_hanging_one_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.setblocking(False)
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        with serving_in_process(tmp_path, RASCHCAT_REDIS_URL=url) as api:
            session = practice(api)().json
            assert api.answer(session, 1, session["token"], response="B").status_code == 200
            assert guess(api, "wrong").status_code == 401
            assert api("GET", "/readyz").status_code == 200
            with pytest.raises(BlockingIOError):
                silent.accept()
            assert api("GET", "tests/open/live").json["answers_last_minute"] == 1
            assert "raschcat_redis_up 0.0" in api("GET", "/metrics").text


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("10.0.0.1", "203.0.113.9, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
        ("::ffff:10.0.0.1", "198.51.100.1", "198.51.100.1"),
        ("10.0.0.1", "nonsense", "10.0.0.1"),
        ("10.0.0.1", "198.51.100.1:4711, 10.0.0.2:80", "198.51.100.1"),
        ("10.0.0.1", "[2001:db8::7]:4711", "2001:db8::/64"),
        ("10.0.0.1", "[2001:db8::7]", "2001:db8::/64"),
        ("10.0.0.1", "[]:1", "10.0.0.1"),
        ("2001:db8::1:2", "", "2001:db8::/64"),
    ],
)
def test_the_client_is_the_nearest_untrusted_sender(peer, forwarded, client):
    assert client_address(peer, forwarded, PROXIES) == client


@given(st.text())
def test_nothing_that_a_client_writes_changes_its_address(written):
    assert client_address("10.0.0.1", f"{written}, 192.0.2.1", PROXIES) == "192.0.2.1"


@pytest.mark.parametrize("name", ["REDIS_URL", "TRUSTED_PROXIES", "LOG_LEVEL", "TEST_MEMORY_MIB"])
def test_a_bad_setting_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"RASCHCAT_{name}"):
        Settings.from_environment(DataFolder.at(tmp_path), {f"RASCHCAT_{name}": "localhost:1"})


@pytest.mark.parametrize("scheme", ["sentinel", "redis+sentinel", "redis-sentinel"])
def test_sentinel_is_refused_by_name(tmp_path, scheme):
    variables = {"RASCHCAT_REDIS_URL": f"{scheme}://127.0.0.1:26379/primary"}
    with pytest.raises(InputError, match="Sentinel and Redis Cluster are not supported"):
        Settings.from_environment(DataFolder.at(tmp_path), variables)
