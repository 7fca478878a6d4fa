"""How Chromium draws a question on a phone, for an examinee and in the console alike."""

import re

import pytest
from playwright.sync_api import expect

from server.pages.assets import FOLDER
from tests.server.pages.drawn import EXPRESSIONS, HARD, LEFT_TO_RIGHT, WITHIN_REACH, zipped

PHONE = {"width": 390, "height": 800}


def examinees_page(site, page, name):
    site.begin(page, bank=name, length=1)


def console(site, page, name):
    page.goto(f"{site.url}/console/login#{site.api.key}")
    page.get_by_role("button", name="Sign out").wait_for()
    page.goto(f"{site.url}/console/banks/{name}/item?id={name}")
    page.locator(".prompt").wait_for()


@pytest.fixture
def draw(site, page):
    def draw(place, name):
        site.api("PUT", f"banks/{name}", data=zipped({name: HARD[name]}))
        page.set_viewport_size(PHONE)
        place(site, page, name)

    return draw


in_both_places = pytest.mark.parametrize("place", [examinees_page, console])


def seen(page, selector):
    return [part.evaluate(LEFT_TO_RIGHT) for part in page.locator(selector).all()]


@in_both_places
@pytest.mark.parametrize("name", ["hebrew", "arabic"])
def test_an_expression_reads_left_to_right_in_a_question_that_does_not(draw, page, place, name):
    draw(place, name)
    assert seen(page, ".option > :last-child") == [text.replace(" ", "") for text in EXPRESSIONS]
    assert page.get_by_role("radio").first.bounding_box()["x"] > PHONE["width"] / 2
    if name == "hebrew":
        assert seen(page, ".prompt p") == ["?-7אלו,10-3הזהמכ", "8-5=?"]
        assert seen(page, ".prompt td") == ["-4", "2-1"]
    else:
        assert seen(page, ".prompt p") == ["؟10-3جتانام"]


@in_both_places
def test_an_svg_is_seen_whether_or_not_it_states_its_size(draw, page, place, axe_violations):
    draw(place, "pictures")
    boxes = [image.bounding_box() for image in page.locator(".question img").all()]
    cell, bare, tiny, huge, sized = [(box["width"], box["height"]) for box in boxes]
    assert [cell, bare, tiny, sized] == [(200, 100), (200, 100), (96, 96), (40, 30)]
    assert 200 < huge[0] == pytest.approx(4 * huge[1], abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert axe_violations(page) == []


@in_both_places
def test_a_picture_that_cannot_be_drawn_leaves_its_description(draw, page, place):
    page.route("**/images/*", lambda route: route.fulfill(body="?", content_type="image/png"))
    draw(place, "pictures")
    expect(page.get_by_text("The bare one")).to_be_visible()


@in_both_places
@pytest.mark.parametrize("name", ["wide", "wide-arabic"])
def test_all_of_a_wide_formula_can_be_read(draw, page, place, name, axe_violations):
    draw(place, name)
    formulas = page.locator("math").all()
    assert [formula.evaluate(WITHIN_REACH) for formula in formulas] == [True] * 4
    box = formulas[0].bounding_box()
    assert 0 < box["x"] < box["x"] + box["width"] < PHONE["width"]
    assert axe_violations(page) == []


def test_a_box_is_drawn_by_our_style_alone(draw, page):
    draw(examinees_page, "wide")
    assert page.locator("menclose").count() == 0
    expect(page.locator("[data-notation=box]")).to_have_css("border-top-width", "1px")


def test_a_question_needs_no_selector_that_safari_15_or_chrome_109_lacks():
    for name in ("shared.css", "take/question.js", "take/markup.js"):
        assert not re.search(r":(has|dir)\(", (FOLDER / name).read_text())
