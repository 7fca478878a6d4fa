"""Publishing again from one design form, and what a preview says before publishing."""

import re

import pytest
from playwright.sync_api import expect

from cat.design import Design
from server.store import tables
from tests.server.pages.console.support import Console, form_in, words
from tests.server.pages.console.test_browser import listening
from tests.server.pages.sitting import run_job
from tests.server.support import bank_text, serving_in_process

PUBLISH = {"publish": "true"}


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


def published(api, name="quiz", key="length"):
    test = api("GET", f"tests/{name}").json
    return test["version"], test["design"].get(key)


def previewed(api, console, form):
    path = console.post("design", form).request.path
    run_job(api.database)
    return console.get(path)


def mark(page):
    return re.search(r'name="overrule" value="(.*?)"', page.text)[1]


@pytest.mark.parametrize(("query", "name", "first"), [("?test=quiz", "quiz", 2), ("", "new", 1)])
def test_a_form_replaces_what_it_has_published(api, console, query, name, first):
    opened = console.get(f"design{query}")
    form = form_in(opened) | {"name": name}
    console.post("design", form | {"length": 6} | PUBLISH)
    console.post("design", form | {"length": 7} | PUBLISH)
    assert published(api, name) == (first + 1, 7)
    page = previewed(api, console, form | {"length": 8})
    assert "overrule" not in page.text
    console.post(page.request.path, form_in(page))
    assert published(api, name) == (first + 2, 8)
    back = form_in(console.get(opened.request.full_path))
    assert (back["name"], back["length"]) == (name, "8")


def test_another_drafts_version_is_shown_and_replaced_only_on_purpose(api, console):
    mine, other_tab = (form_in(console.get("design?test=quiz")) for _ in range(2))
    console.post("design", mine | {"length": 6} | PUBLISH)
    console.post("design", other_tab | {"overrule": "quiz/2", "time_limit": 600} | PUBLISH)
    page = console.post("design", mine | {"length": 7, "title": "Mine"} | PUBLISH)
    assert (page.status_code, published(api)) == (412, (3, 5))
    assert "Fixed length 5 7 Title default Mine Time limit (seconds) 600 default" in words(page)
    assert console.post("design", form_in(page) | PUBLISH).status_code == 412
    ticked = form_in(page) | {"overrule": mark(page)} | PUBLISH

    api("PUT", "tests/quiz", {"bank": "quiz", "design": {"length": 9}})
    page = console.post("design", ticked)
    assert (page.status_code, mark(page)) == (412, "quiz/4")
    console.post("design", form_in(page) | {"overrule": mark(page)} | PUBLISH)
    assert published(api, key="title") == (5, "Mine")


def test_a_colleague_with_the_same_key_and_address_is_not_the_author(api, console):
    opened, colleague = console.get("design?test=quiz"), Console(api)
    theirs = form_in(colleague.get(opened.request.full_path))
    page = previewed(api, colleague, theirs | {"length": 7})
    console.post("design", form_in(opened) | {"length": 6} | PUBLISH)
    refused = colleague.post(page.request.path, form_in(page))
    assert (refused.status_code, published(api)) == (412, (2, 6))
    colleague.post(page.request.path, form_in(refused) | {"overrule": mark(refused)})
    assert published(api) == (3, 7)


@pytest.mark.parametrize("query", ["?test=quiz", "?bank=quiz"])
def test_publish_go_back_and_publish_a_change(api, page, axe_violations, query):
    def publish(length):
        page.get_by_label("Fixed length").fill(length)
        page.get_by_role("button", name="Publish without a preview").click()

    name = "quiz" if "test" in query else "new"
    page.set_viewport_size({"width": 320, "height": 700})
    with listening(api.app) as url:
        page.goto(f"{url}/login?next=/console/design{query}#{api.key}")
        page.get_by_label("Title").fill("Mine")
        if name == "new":
            page.get_by_label("Name", exact=True).fill(name)
        for length in "6", "7":
            publish(length)
            expect(page.get_by_role("status")).to_contain_text("is published")
            assert published(api, name)[1] == int(length)
            page.go_back()
        api("PUT", f"tests/{name}", {"bank": "quiz", "design": {"length": 9}})
        publish("8")
        expect(page.get_by_role("alert")).to_contain_text("Another version")
        assert axe_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.get_by_label("Replace version").check()
        publish("8")
        expect(page.get_by_role("status")).to_contain_text("is published")
        assert published(api, name, "title")[1] == "Mine"
        page.close()


@pytest.mark.parametrize(
    ("design", "labels"),
    [
        ({"cut": "1"}, {"Pass rate": 1}),
        ({"cut": "-1, 1", "grades": "C, B, A"}, {"Graded C": 0, "Graded B": 1, "Graded A": 2}),
    ],
)
def test_the_preview_gives_the_share_of_each_grade(api, console, design, labels):
    form = {"name": "new", "bank": "quiz/1", "length": "20", "classifier": "ci"} | design
    page = previewed(api, console, form)
    summary = api("GET", f"jobs/{page.request.path.split('/')[-1]}/result.json").json
    for label, grade in labels.items():
        share = sum(row[grade] for row in summary["classification"]["counts"]) / 10_000
        assert f"{label} {share:.1%}" in words(page)
    assert "The grades given are" not in words(page)
    # 15.9% of people are above 1, and the estimates spread a little more than the people do.
    assert 0.15 < share < 0.23


def test_a_raw_score_given_as_a_cut_is_refused(api, console):
    design = {"length": 20, "cut": 12, "classifier": "ci"}
    for button in {}, PUBLISH:
        page = console.post("design", {"name": "new", "bank": "quiz/1"} | design | button)
        assert page.status_code == 422
        assert "items run from -2.50 to 2.50" in words(page)
        assert "not a raw score" in words(page)
    (problem,) = api("PUT", "tests/new", {"bank": "quiz", "design": design}).json["problems"]
    assert (problem["place"], problem["code"]) == ("cut", "infeasible_design")
    api("POST", "jobs/simulate", {"bank": "quiz", "design": design, "examinees": 50})
    text = words(console.get(f"previews/{run_job(api.database)}"))
    assert ("Pass rate 0.0%" in text, "Publish this design" in text) == (True, False)


def test_a_test_that_was_published_with_such_a_cut_still_opens(api, console):
    design = Design(length=1, cut=12, classifier="ci").to_dict()
    row = {"name": "old", "version": 1, "bank_version_id": 1, "created_at": 1.0, "design": design}
    api.database.write(lambda own: own.execute(tables.test_versions.insert(), row).rowcount)
    assert api.answer(api.start(test="old"), 1, response="B").json["decision"] == "fail"
    assert form_in(console.get("design?test=old"))["cut"] == "12"
    assert console.get("tests/old").status_code == 200


def test_the_preview_lists_what_will_be_published_and_what_stands_in_the_way(api, console):
    api.upload("bare", bank_text())
    form = {"name": "new", "bank": "bare/1", "length": "4", "closes_at": "2020-01-01 09:00+00:00"}
    page = previewed(api, console, form)
    listed = words(page).partition("Publish this design")[2]
    assert "Bank bare, version 1, of 60 items Fixed length 4" in listed
    assert "Result shown nothing" in listed
    assert 'href="/console/banks/bare/questions?version=1"' in page.text
    for shown in page, console.post(page.request.path, form_in(page)):
        assert "so nobody can start it" in words(shown)
        assert "The bank has no questions" in words(shown)
    pilot = {"length": 2, "pilot": True, "closes_at": "2020-01-01T09:00:00Z"}
    findings = api("PUT", "tests/new", {"bank": "bare", "design": pilot}).json["findings"]
    assert [one["code"] for one in findings] == ["already_closed", "no_questions"]


def test_the_result_shown_follows_practice_unless_it_was_chosen(api, console):
    def change(**fields):
        form = form_in(console.get("design?test=quiz")) | fields | PUBLISH
        assert console.post("design", form).status_code == 200
        return published(api, key="show_result")[1]

    assert change(practice="true") == "all"
    assert change(practice="") == "nothing"
    assert change(practice="true", show_result="nothing") == "nothing"
    assert change(title="Still hidden") == "nothing"
