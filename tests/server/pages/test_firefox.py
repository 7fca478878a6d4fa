"""The examinee's page in Firefox, through WebDriver, on a phone's width."""

import io
import os
import shutil
import zipfile

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.server.pages.taking import every_kind

pytestmark = pytest.mark.xdist_group("firefox")

WIDTH = 390
POLYNOMIAL = "$(3x^3+2x^2-5x+7)-(x^3-4x^2+2x-9)+(5x^3-x^2+8x-1)$"
# The characters of each option, from left to right as they are drawn.
DRAWN_ORDER = """
return [...document.querySelectorAll(".option .words")].map((words) => {
  const drawn = [], texts = document.createTreeWalker(words, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (let at = 0; at < texts.currentNode.length; at++) {
      const range = new Range();
      range.setStart(texts.currentNode, at);
      range.setEnd(texts.currentNode, at + 1);
      if (/[!-~]/.test(range)) drawn.push([range.getBoundingClientRect().left, `${range}`]);
    }
  }
  return drawn.sort(([a], [b]) => a - b).map(([, letter]) => letter).join("");
});
"""
# For the first and last symbols of each formula: whether scrolling brings it inside the card.
ENDS_IN_REACH = """
const card = document.querySelector(".card").getBoundingClientRect();
return [...document.querySelectorAll("math")].flatMap((math) => {
  const symbols = math.querySelectorAll("mo");
  return [symbols[0], symbols[symbols.length - 1]].map((symbol) => {
    symbol.scrollIntoView({ block: "center", inline: "center" });
    const { left, right } = symbol.getBoundingClientRect();
    return card.left <= left && right <= card.right && scrollX === 0;
  });
});
"""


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
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as firefox:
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


@pytest.mark.parametrize("prompt", ["איזה ביטוי שווה לשבע?", "أي تعبير يساوي سبعة؟"])
def test_options_without_right_to_left_letters_read_left_to_right(site, firefox, prompt):
    bank = "id,difficulty,prompt,option_a,option_b,option_c,option_d,option_e,key\n"
    begin(site, firefox, f'{bank}q,0,{prompt},10 - 3,3 - 10,-7,"(1, 2)",C++,A', length=1)
    assert firefox.execute_script(DRAWN_ORDER) == ["10-3", "3-10", "-7", "(1,2)", "C++"]


def test_a_picture_with_a_view_box_and_no_width_is_drawn(site, firefox):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 120 60"><circle r="60"/></svg>'
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as folder:
        header = "id,difficulty,prompt,option_a,option_b,key\n"
        folder.writestr("bank.csv", f"{header}q,0,Which is round?,![A disc](disc.svg),Neither,A")
        folder.writestr("disc.svg", svg)
    begin(site, firefox, archive.getvalue(), length=1)
    picture = find(firefox, ".option img")
    assert 100 < picture.rect["width"] < WIDTH
    assert picture.rect["height"] == pytest.approx(picture.rect["width"] / 2, abs=1)
    assert picture.get_attribute("alt") == "A disc"


@pytest.mark.parametrize("words", ["Simplify", "بسّط المقدار"])
def test_all_of_a_wide_formula_can_be_read(site, firefox, words):
    header = "id,difficulty,prompt,option_a,option_b,key\n"
    begin(site, firefox, f"{header}q,0,{words} {POLYNOMIAL},{POLYNOMIAL},0,A", length=1)
    assert firefox.execute_script(ENDS_IN_REACH) == [True] * 4
    assert firefox.execute_script("return document.documentElement.scrollWidth") <= WIDTH
