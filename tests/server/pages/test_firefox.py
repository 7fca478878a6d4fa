"""The examinee's page in Firefox, through WebDriver, on a phone's width."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.server.pages.drawn import EXPRESSIONS, HARD, LEFT_TO_RIGHT, WITHIN_REACH, zipped
from tests.server.pages.taking import every_kind

pytestmark = pytest.mark.xdist_group("firefox")

WIDTH = 390


class Geckodriver(webdriver.FirefoxService):
    def send_remote_shutdown_command(self):
        """It has no such command, and Selenium leaves the refusal unclosed. A signal stops it."""


@pytest.fixture(scope="module")
def firefox():
    program, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox or geckodriver is missing.")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # Firefox then calls nobody of its own.
    with webdriver.Firefox(options, Geckodriver(driver)) as firefox:
        size = {"width": WIDTH, "height": 700}
        firefox.browsing_context.set_viewport(context=firefox.current_window_handle, viewport=size)
        yield firefox


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def at(firefox, heading):
    wait = WebDriverWait(firefox, 30, 0.05, [StaleElementReferenceException])
    wait.until(lambda _: heading in find(firefox, "#screen h1").text)


def begin(site, firefox, bank, **design):
    name = f"firefox-{site.tests}"
    assert site.api.upload(name, bank).status_code == 201
    site.publish(name, selector="fixed", **design)
    firefox.get(site.invite())
    at(firefox, "Before you start")
    find(firefox, "button").click()
    at(firefox, "Question 1")
    assert firefox.execute_script("return innerWidth") == WIDTH


def test_a_whole_timed_sitting_with_every_kind_of_question_and_a_reload(site, firefox):
    def choose(*letters):
        for letter in letters:
            find(firefox, f"[value={letter}]").click()
        find(firefox, "button").click()

    begin(site, firefox, every_kind(), length=5, item_time_limit=600, show_result="score")
    assert find(firefox, ".prompt img").get_property("naturalWidth") == 240
    WebDriverWait(firefox, 30).until(lambda _: "9:" in find(firefox, "#question-clock").text)
    choose("B")
    at(firefox, "Question 2")
    choose("A", "C")
    at(firefox, "Question 3")
    find(firefox, "#response").send_keys("3.5", Keys.ENTER)
    at(firefox, "Question 4")
    find(firefox, "#response").send_keys("squ")
    firefox.refresh()
    at(firefox, "Question 4")
    find(firefox, "#response").send_keys("are", Keys.ENTER)
    at(firefox, "Question 5")
    choose("B")
    at(firefox, "You have finished")
    assert site.responses() == ["B", "A|C", "3.5", "square", "B"]
    assert find(firefox, ".points").text == f"{site.api('GET', site.session).json['ability']:.1f}"
    assert site.api("GET", f"{site.session}/answers").json["items"][0]["allowance_seconds"] < 15


def measured(firefox, script, selector):
    return firefox.execute_script(
        f"return [...document.querySelectorAll('{selector}')].map({script})"
    )


@pytest.mark.parametrize("name", ["hebrew", "arabic"])
def test_options_without_right_to_left_letters_read_left_to_right(site, firefox, name):
    begin(site, firefox, zipped({name: HARD[name]}), length=1)
    as_typed = [text.replace(" ", "") for text in EXPRESSIONS]
    assert measured(firefox, LEFT_TO_RIGHT, ".option .words") == as_typed


def test_a_picture_with_a_view_box_and_no_width_is_drawn(site, firefox):
    begin(site, firefox, zipped({"pictures": HARD["pictures"]}), length=1)
    bare, tiny, huge, sized = firefox.find_elements(By.CSS_SELECTOR, ".option img")
    assert bare.get_attribute("alt") == "The bare one"
    assert (bare.size, sized.size) == ({"width": 200, "height": 100}, {"width": 40, "height": 30})
    assert 90 < tiny.size["width"] < huge.size["width"] < WIDTH


@pytest.mark.parametrize("name", ["wide", "wide-arabic"])
def test_all_of_a_wide_formula_can_be_read(site, firefox, name):
    begin(site, firefox, zipped({name: HARD[name]}), length=1)
    assert measured(firefox, WITHIN_REACH, "math") == [True] * 4
