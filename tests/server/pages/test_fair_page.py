"""The examinee's page on slow networks and old browsers, and while its test is being changed."""

import re

import pytest
from playwright.sync_api import expect

from server.times import rfc3339, seconds_at
from tests.server.pages.drawn import HARD, choice, zipped
from tests.server.pages.taking import at, choose, every_kind, press, words
from tests.server.support import QUIZ

DAY = 86_400
# What Safari 15.0 lacks, of all that the page could be tempted to use.
AS_SAFARI_15 = """
delete AbortSignal.timeout;
for (const name of ["reportError", "structuredClone", "BroadcastChannel"]) delete window[name];
for (const kind of [Array, String]) delete kind.prototype.at;
delete Object.hasOwn;
"""


def lose_reply(site, page, pattern, seconds):
    """The server carries out the next such request, and that much time passes before the retry."""

    def lose(route):
        route.fetch()
        site.lead += seconds
        route.abort()

    page.route(pattern, lose, times=1)


def started_at(site, page):
    """When the server started the question's minute, once the page's clock has begun to run."""
    expect(page.locator("#question-clock strong")).to_have_text(re.compile("^0:"))
    return seconds_at(site.api("GET", site.session).json["deadline"]) - 60


def test_a_reply_that_is_lost_for_a_while_costs_no_time(site, page):
    site.publish(length=3, item_time_limit=60)
    page.goto(site.invite())
    at(page, "Before you start")
    lose_reply(site, page, "**/start", 5)
    pressed = site.now()
    press(page, "Tab", "Enter")
    at(page, "Question 1")
    assert pressed + 5 < started_at(site, page) < site.now()
    lose_reply(site, page, "**/answers/1", 5)
    pressed = site.now()
    choose(page)
    at(page, "Question 2")
    assert pressed + 5 < started_at(site, page) < site.now()


def test_a_question_that_timed_out_unseen_is_told_and_the_next_waits(site, page):
    site.begin(page, length=4, item_time_limit=60)
    lose_reply(site, page, "**/answers/1", 80)
    choose(page)
    at(page, "Time ran out for question 2")
    site.pass_time(page, 500)
    pressed = site.now()
    press(page, "Tab", "Enter")
    at(page, "Question 3")
    assert pressed < started_at(site, page) < site.now()
    assert site.responses() == ["B", ""]


def test_a_slow_picture_uses_none_of_the_time(site, page):
    arrivals = []

    def slowly(route):
        site.lead += 7
        arrivals.append(site.now())
        route.continue_()

    site.api.upload("kinds", every_kind())
    page.route("**/images/*", slowly)
    site.begin(page, bank="kinds", length=2, selector="fixed", item_time_limit=60)
    assert max(arrivals) < started_at(site, page) < site.now()


def test_a_picture_that_stalls_is_told_and_so_is_its_timeout(site, page):
    held = []
    site.api.upload("stalling", zipped({"first": choice("1?", "a", "b"), "next": HARD["pictures"]}))
    page.route("**/images/*", lambda route: held.append(route))
    for arrives in (True, False):
        site.begin(page, bank="stalling", length=2, selector="fixed", item_time_limit=60)
        choose(page)
        at(page, "Loading the pictures for question 2")
        while arrives and held:
            held.pop().continue_()
        site.pass_time(page, 0 if arrives else 75)
        at(page, "Question 2 of 2" if arrives else "You have finished")
    assert "Time ran out on 1 question" in words(page)


def test_someone_who_is_thinking_learns_of_extra_time(site, page):
    page.clock.install()
    site.begin(page, length=2, time_limit=3_600)
    site.api("POST", f"{site.session}/extra-time", {"extra_time_percent": 50})
    page.clock.run_for(70_000)
    expect(page.locator("#test-clock strong")).to_contain_text("1:29:")


def test_the_page_runs_without_what_safari_15_lacks(site, page):
    page.add_init_script(AS_SAFARI_15)
    site.begin(page, length=1, item_time_limit=60)
    choose(page)
    at(page, "You have finished")


def test_no_style_or_script_has_a_selector_that_safari_15_or_chrome_109_lacks(site, page):
    loaded = []
    page.on("response", lambda reply: "/static/" in reply.url and loaded.append(reply))
    site.begin(page, length=1)
    assert len(loaded) > 5
    assert [one.url for one in loaded if re.search(r":(has|dir)\(", one.text())] == []


def test_an_older_browser_is_told_so_and_starts_nothing(site, page, axe_violations):
    page.add_init_script("delete window.MathMLElement")
    site.publish(length=2, time_limit=600)
    page.goto(site.invite())
    assert words(page).startswith("This browser is too old")
    assert page.get_by_role("button").count() == 0
    assert axe_violations(page) == []
    assert site.api("GET", site.session).json["state"] == "invited"


def test_the_clock_shows_the_limit_that_comes_first(site, page):
    site.begin(page, length=3, closes_at=rfc3339(site.now() + 30 * DAY))
    clock = page.locator("#test-clock")
    expect(clock).to_have_text(re.compile("Expires in 23:59:"))
    site.pass_time(page, 7_200)
    expect(clock).to_have_text(re.compile("Expires in 21:59:"))
    choose(page)
    expect(clock).to_have_text(re.compile("Expires in 23:59:"))

    site.begin(page, length=3, closes_at=rfc3339(site.now() + 7_200))
    expect(clock).to_have_text(re.compile("Time left 1:59:"))


def test_the_clock_stays_in_sight_on_a_small_phone(site, page):
    prompt = "A line.\n\n" * 40
    site.api.upload("tall", f'id,difficulty,prompt,option_a,option_b,key\nq,0,"{prompt}",y,n,A')
    page.set_viewport_size({"width": 375, "height": 553})
    site.begin(page, bank="tall", length=1, item_time_limit=60)
    page.get_by_role("button").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    expect(page.locator("#question-clock")).to_be_in_viewport(ratio=1)


@pytest.fixture
def practice(site):
    """What publishes a practice test, and returns its address."""
    site.api.upload("open", QUIZ.replace("Which is", "Find"))

    def publish(**design):
        site.publish("open", practice=True, **design)
        return f"{site.url}/practice/{site.test}"

    return publish


@pytest.mark.parametrize("invited", [True, False], ids=["invited", "practice"])
def test_limits_that_are_published_while_someone_reads_are_shown_before_they_start(
    site, page, practice, invited
):
    if invited:
        site.publish(length=2)
    page.goto(site.invite() if invited else practice(length=2))
    expect(page.get_by_text("No time limit")).to_be_visible()
    design = {"length": 2, "time_limit": 300, "practice": not invited}
    site.api("PUT", f"tests/{site.test}", {"bank": "quiz" if invited else "open", "design": design})
    page.get_by_role("button").click()
    expect(page.get_by_text("has just changed this test")).to_be_in_viewport()
    assert "5 minutes in all" in words(page)
    assert site.api("GET", f"sessions?test={site.test}&state=active").json["items"] == []
    page.get_by_role("button").click()
    at(page, "Question 1")


@pytest.mark.parametrize(
    ("letter", "told"), [("B", "every mark, so .* well above"), ("A", "no marks, so .* well below")]
)
def test_a_stranger_is_told_their_result_and_which_end_it_lies_at(page, practice, letter, told):
    page.goto(practice(length=1))
    page.get_by_role("button").click()
    at(page, "Question 1")
    choose(page, letter)
    at(page, "You have finished")
    assert re.search(f"Your score .*{told}", words(page))


def test_a_practice_test_whose_time_is_up_is_not_offered_again(site, page, practice):
    page.goto(address := practice(length=2, time_limit=60))
    page.get_by_role("button").click()
    at(page, "Question 1")
    page.goto(address)
    expect(page.get_by_text("Carry on where")).to_be_visible()
    site.lead += 60
    page.reload()
    page.wait_for_function(
        "() => !localStorage[`raschcat practice ${location.href.split('/').pop()}`]"
    )
    expect(page.get_by_text("Carry on where")).to_be_hidden()


def test_an_erased_person_is_not_told_that_their_answers_are_saved(site, page):
    site.begin(page, length=2)
    site.api("POST", "examinees/erase", {"examinee": "ada"})
    page.reload()
    at(page, "This link does not work")
    assert "saved" not in words(page)


@pytest.mark.parametrize("path", ["/take", "/take/", "/practice", "/practice/"])
def test_an_address_that_was_cut_short_gets_a_page(api, path):
    reply = api("GET", path, key="")
    assert (reply.status_code, reply.mimetype) == (404, "text/html")
