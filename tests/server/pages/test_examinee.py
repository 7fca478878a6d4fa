"""The examinee's page in Chromium. The application's clock is in the tests' hands."""

import re
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from server.client.api import Client
from server.client.local import running_server
from server.operations.delivery.outages import give_back
from server.times import rfc3339
from tests.server.pages.taking import SCRIPT, at, choose, every_kind, press, words
from tests.server.support import QUIZ, bank_text, exported

PHONE = {"width": 320, "height": 640}
GRADED = {"length": 2, "cut": 0, "classifier": "ci", "scale_origin": 500, "scale_unit": 100}


def test_every_kind_by_keyboard_on_a_phone_through_a_reload_and_a_restart(
    page, axe_violations, tmp_path
):
    def check():
        assert axe_violations(page) == []
        assert page.evaluate("!window.ran && document.documentElement.scrollWidth <= innerWidth")

    requests = []
    page.on("request", lambda sent: requests.append(f"{sent.url} {sent.headers.get('referer')}"))
    page.set_viewport_size(PHONE)
    design = {"length": 5, "selector": "fixed", "show_result": "score", "time_limit": 3600}
    design |= {"title": SCRIPT, "instructions": f"Use **no** calculator. {SCRIPT}"}
    with ExitStack() as stack:
        server = stack.enter_context(running_server(tmp_path))
        admin = Client(server.url, server.key)
        admin.call("PUT", "/banks/kinds", every_kind())
        admin.call("PUT", "/tests/kinds", {"bank": "kinds", "design": design})
        roster = f"examinee,extra_time_percent\n{SCRIPT},25".encode()
        (invitation,) = admin.call("POST", "/tests/kinds/invitations", roster)["invitations"]

        page.goto(invitation["url"])
        at(page, "Before you start")
        assert words(page).count(SCRIPT) == 3
        assert "1 hour 15 minutes in all" in words(page)
        check()
        assert admin.call("GET", f"/sessions/{invitation['session']}")["state"] == "invited"
        press(page, "Tab", "Enter")

        at(page, "Question 1 of 5")
        page.wait_for_function("() => document.querySelector('.prompt img').naturalWidth === 240")
        assert page.locator(".option mfrac").bounding_box()["height"] > 0
        check()
        press(page, "Tab", "ArrowDown", "Enter")

        at(page, "Question 2")
        assert words(page).count(SCRIPT) == 4
        check()
        press(page, "Tab", "Tab", "Space", "Tab", "Tab", "Space", "Enter")

        at(page, "Question 3")
        press(page, "Tab", *"3,500", "Enter")
        expect(page.locator("[aria-invalid]:focus")).to_have_value("3,500")
        assert page.get_by_role("alert").inner_text()
        check()
        press(page, "End", "Backspace", "Enter")

        at(page, "Question 4")
        press(page, "Tab", *"SQU")
        page.reload()
        at(page, "Question 4")
        press(page, "Tab", "End", *"are")
        stack.close()
        press(page, "Enter")
        expect(page.locator("#connection")).to_contain_text("your answer is kept")
        check()
        stack.enter_context(running_server(tmp_path, port=urlsplit(server.url).port))

        at(page, "Question 5")
        assert page.locator(".options:dir(rtl)").count() == 1
        page.emulate_media(color_scheme="dark")
        press(page, "Tab", "ArrowDown")
        check()
        press(page, "Enter")

        at(page, "You have finished")
        check()
        answers = exported(admin, "kinds", "responses")
        (result,) = exported(admin, "kinds", "results")
    assert [row["response"] for row in answers] == ["B", "A|C", "3,50", "SQUare", "B"]
    assert {row["score"] for row in answers} == {"1"}
    assert page.locator(".points").inner_text() == f"{float(result['ability']):.1f}"
    assert page.evaluate("localStorage.length") == 0
    assert invitation["token"] not in " ".join(requests)


def test_a_double_press_and_a_lost_reply_each_answer_one_question_once(site, page):
    site.begin(page, see=0.1, min_items=2, max_items=9)
    assert "Question 1 of 2 to 9" in words(page)
    page.get_by_role("radio").first.check()
    page.get_by_role("button").click()
    at(page, "Question 2 of at most 9")
    for target in (page.locator(".option").first, page.get_by_role("button")):
        target.dispatch_event("click", {"detail": 2})
    press(page, "Enter")

    page.route("**/answers/2", lambda route: (route.fetch(), route.abort()), times=1)
    choose(page, "B")
    page.locator("form").evaluate("form => form.requestSubmit()")
    at(page, "Question 3")
    assert page.locator(":checked").count() == 0

    page.route("**/answers/3", lambda route: route.abort())
    choose(page, "A")
    expect(page.locator("#connection")).not_to_be_empty()
    page.goto("about:blank")
    page.unroute("**/answers/3")
    page.go_back()
    at(page, "Question 4")
    assert site.responses() == ["A", "B", "A"]


def test_a_second_tab_keeps_step_and_the_first_of_two_answers_stands(site, page):
    site.begin(page, length=3)
    page.get_by_role("radio").last.check()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("radio").last).to_be_checked()
    choose(other)
    at(page, "Question 2")
    other.close()

    site.api("PUT", f"{site.session}/answers/2", {"response": "A"})
    choose(page, "B")
    at(page, "Question 3")
    assert "already been answered" in words(page)
    assert site.responses() == ["B", "A"]


def test_the_servers_clock_opens_a_test_and_times_it_out(site, page, axe_violations):
    site.publish(length=5, time_limit=600, item_time_limit=100, opens_at=rfc3339(site.now() + 900))
    page.goto(site.invite())
    at(page, "not open yet")
    assert page.get_by_role("button").count() == 0
    assert axe_violations(page) == []
    site.pass_time(page, 900)
    at(page, "Before you start")
    press(page, "Tab", "Enter")
    at(page, "Question 1")
    test_clock, own_clock = (
        page.locator("#test-clock strong"),
        page.locator("#question-clock strong"),
    )
    assert "9:40" < test_clock.inner_text() <= "9:59"
    expect(own_clock).to_have_text(re.compile(r"1:[23]\d"))

    minutes, seconds = map(int, own_clock.inner_text().split(":"))
    site.pass_time(page, 60 * minutes + seconds - 0.5)
    at(page, "Time ran out for question 1")
    assert axe_violations(page) == []
    # Nobody is there to go on, so no further question is lost.
    site.pass_time(page, 250)
    expect(page.locator("#time-warning")).to_have_text("5 minutes left for the test.")
    press(page, "Tab", "Enter")
    at(page, "Question 2")
    expect(own_clock).to_have_text(re.compile(r"1:[23]\d"))

    site.lead += 600
    choose(page)
    at(page, "Time is up")
    assert "it was not counted" in words(page)
    assert axe_violations(page) == []


def test_each_way_to_find_the_door_shut(site, page, axe_violations):
    site.begin(page, length=5, abandoned_after=3600, closes_at=rfc3339(site.now() + 7200))
    site.pass_time(page, 3600)
    at(page, "has expired")
    assert axe_violations(page) == []
    site.api("POST", f"{site.session}/void")
    site.pass_time(page, 0)
    at(page, "has been withdrawn")
    assert axe_violations(page) == []

    replaced, link = site.invite(), site.invite(query="?renew=true")
    site.lead += 3600
    page.goto(replaced)
    at(page, "This link does not work")
    assert axe_violations(page) == []
    page.goto(link)
    at(page, "has closed")
    assert axe_violations(page) == []
    page.goto(link.partition("#")[0])
    at(page, "This link does not work")


def test_anyone_starts_a_practice_test_and_can_return_to_it(site, page, axe_violations):
    site.api.upload("open", QUIZ.replace("Which is", "Find"))
    site.publish("open", practice=True, show_result="all", **GRADED)
    assert page.goto(f"{site.url}/practice/quiz").status == 404
    assert axe_violations(page) == []
    page.goto(f"{site.url}/practice/{site.test}")
    assert axe_violations(page) == []
    page.get_by_role("button").evaluate("button => { button.click(); button.click(); }")
    at(page, "Question 1")
    choose(page)
    at(page, "Question 2")
    page.go_back()
    page.get_by_role("link", name="Carry on").click()
    at(page, "Question 2")
    choose(page)
    at(page, "You have finished")
    assert "You passed" in words(page)
    assert axe_violations(page) == []
    assert site.responses() == ["B", "B"]
    assert len(site.api("GET", f"sessions?test={site.test}").json["items"]) == 1


def test_a_pilot_that_a_key_started_works_where_storage_is_barred(site, page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw 1; } })")
    site.publish(pilot=True, length=1, time_limit=600)
    session = site.api.start(test=site.test)
    page.goto(f"{site.url}/take/{session['id']}#{session['token']}")
    at(page, "Before you start")
    assert "already running" in words(page)
    assert "It adapts" not in words(page)
    press(page, "Tab", "Enter")
    at(page, "Question 1 of 1")
    choose(page)
    at(page, "You have finished")
    assert "there is no score" in words(page)


def test_a_bank_without_questions_says_so(site, page, axe_violations):
    site.api.upload("bare", bank_text())
    site.publish("bare", length=2)
    page.goto(site.invite())
    at(page, "cannot be taken here")
    assert axe_violations(page) == []
    assert site.api("GET", site.session).json["state"] == "invited"


@pytest.mark.parametrize("show_result", ["nothing", "decision", "score", "all"])
def test_the_end_tells_what_the_design_shows_and_no_more(site, page, axe_violations, show_result):
    site.publish(show_result=show_result, **GRADED)
    session = site.api.start(test=site.test)
    for position in (1, 2):
        end = site.api.answer(session, position, response="A").json
    page.goto(f"{site.url}/take/{session['id']}#{session['token']}")
    at(page, "You have finished")
    said = words(page)
    assert ("You did not pass" in said) == (show_result in ("decision", "all"))
    assert (f"Your score {end['scaled_score']:.0f}" in said) == (show_result in ("score", "all"))
    assert ("Pass mark 500" in said) == (show_result == "all")
    assert axe_violations(page) == []


def test_nothing_on_the_screen_differs_between_right_and_wrong_answers(site):
    site.publish(see=0.1, max_items=9, show_result="score")
    screens = []
    for response in "AB":
        session = site.api.start(response, site.test)
        for position in (1, 2, 3):
            site.api.answer(session, position, response=response)
        screen = site.api("GET", f"/take/{session['id']}/screen", key=session["token"]).json
        # The question itself follows the answers, as it must.
        screen["session"] |= dict.fromkeys(["id", "examinee", "started_at", "item"])
        screens.append(screen | {"examinee": None, "now": None})
    assert screens[0] == screens[1]
    assert screens[0]["session"]["position"] == 4


def test_a_lost_connection_is_told_in_sight_of_a_long_questions_button(site, page):
    prompt = "A line.\n\n" * 40
    site.api.upload("long", f'id,difficulty,prompt,option_a,option_b,key\nq,-9,"{prompt}",y,n,A')
    page.set_viewport_size(PHONE)
    site.begin(page, bank="long", length=1, show_result="score")
    page.get_by_role("radio").first.check()
    page.route("**/answers/1", lambda route: route.abort())
    page.get_by_role("button").click()
    expect(page.get_by_text("cannot be reached")).to_be_in_viewport(ratio=1)
    page.unroute("**/answers/1")
    at(page, "You have finished")
    assert "your answer is saved" in words(page)
    assert "All or nearly all of the questions" in words(page)


def test_someone_who_is_thinking_learns_of_an_outage_and_of_the_time_given_back(page, site):
    page.clock.install()
    site.begin(page, length=2, time_limit=600)
    page.route("**/readyz", lambda route: route.abort())
    store, now = site.api.app.extensions["raschcat"][0], site.now()
    site.api.database.write(partial(give_back, store, began_at=now, ended_at=now + 3_600))
    page.clock.run_for(10_000)
    expect(page.locator("#test-clock strong")).to_contain_text("1:09:")
