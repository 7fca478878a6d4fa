"""What an author is told of doubtful questions, and the page that shows a bank's questions."""

import re

import pytest

from itembank.questions import doubts
from tests.server.pages.console.support import Console, words
from tests.server.pages.drawn import HARD, choice, zipped
from tests.server.support import bank_text, serving_in_process

DOUBTFUL = {
    "power": choice("What is 2**3 + 4**2?", "24", "__init__"),
    "both": choice("Which?", "red", "green", "Both a and b", key="C"),
    "snake": choice("Python היא שפת תכנות?", "כן", "לא"),
    "vague": choice("![Picture](bare.svg)", "round", "square"),
}
SOUND = {
    "plain": choice("Which is **not** red?", "sky", "None of the above"),
    "confirmed": choice("What is `2**3 + 4**2`?", "A and B", "B and C", pinned="all"),
    "rated": choice("How often?", "A or B", "B or C", key="", kind="rating"),
    "quoted": choice("Translate: שלום לכם חברים", "hello", "goodbye"),
}


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path, publish=False) as api:
        yield api


def findings(api, questions, **design):
    assert api("PUT", "banks/b", data=zipped(questions)).status_code == 201
    reply = api("PUT", "tests/t", {"bank": "b", "design": {"length": 2, **design}})
    found = reply.json["findings"]
    return {one["code"]: one["message"] for one in found if one["code"] in doubts.DOUBT_CODES}


def ids(reply):
    return re.findall(r"<h2><a [^>]*>([^<]*)", reply.text)


def test_publishing_points_out_each_kind_of_doubt(api):
    old = {"old": choice("# of pears", "1", "2", status="retired")}
    found = findings(api, DOUBTFUL | SOUND | old, shuffle_options=True)
    assert found["ambiguous_markup"] == (
        '1 item has text that may or may not be markup: "power". '
        'In "power", prompt: "2**3 + 4**2" is shown as typed.'
    )
    assert {code: re.search(r": (.*?)\. In", text)[1] for code, text in found.items()} == {
        "ambiguous_markup": '"power"',
        "ambiguous_direction": '"snake"',
        "undescribed_picture": '"vague"',
        "not_shuffled": '"both"',
    }


def test_a_pilot_is_told_too_and_of_shuffling_only_if_it_shuffles(api):
    questions = {"both": DOUBTFUL["both"], **SOUND}
    found = findings(api, questions, pilot=True, instructions="# of questions: 2")
    assert found == {
        "ambiguous_markup": 'In the instructions: "# of questions: 2" is shown as typed.'
    }


def test_a_finding_stops_counting_so_that_publishing_stays_quick(api):
    many = {f"q{k}": choice(f"__{k}__", "1", "2") for k in range(doubts.MAX_COUNTED + 1)}
    assert findings(api, many)["ambiguous_markup"].startswith("At least 1,000 items have")


def test_a_key_that_names_other_options_stays_true_in_every_session(api):
    findings(api, {"both": DOUBTFUL["both"]}, length=1, shuffle_options=True)
    for examinee in "abcdefgh":
        options = api.start(examinee, "t")["item"]["options"]
        assert [option["html"] for option in options] == ["red", "green", "Both a and b"]


def test_the_page_goes_through_a_versions_questions_or_those_in_doubt(api):
    texts = {f"q{k}": "_at, do_" if k % 10 == 0 else "cat" for k in range(250)}
    api(
        "PUT",
        "banks/b",
        data=zipped({name: choice("Pick", one, "0") for name, one in texts.items()}),
    )
    api.upload("bare", bank_text())
    console = Console(api)
    assert ids(console.get("banks/b/questions?cursor=19")) == list(texts)[20:40]
    first = console.get("banks/b/questions?doubts=true")
    assert 'option_a: "_at, do_" is shown as typed.' in words(first)
    following = re.search(r'rel="next" href="([^"]*)', first.text)[1].replace("&amp;", "&")
    second = console.get(f"banks/b/questions{following}")
    assert ids(first) + ids(second) == list(texts)[::10]
    assert 'rel="next"' not in second.text
    assert "has no questions" in words(console.get("banks/bare/questions"))
    assert "No question is in doubt" in words(console.get("banks/bare/questions?doubts=true"))


def test_the_console_draws_what_an_examinee_is_shown(site, page, axe_violations):
    def drawn():
        parts = page.locator(".question").first.locator(".prompt, .option")
        return parts.evaluate_all(
            "all => all.map(one => [one.outerHTML, one.offsetWidth, one.offsetHeight])"
        )

    typed = {"kind": "number", "prompt": "How many?", "key": "1"}
    questions = HARD | DOUBTFUL | {"one": typed, "two": typed}
    site.api("PUT", "banks/hard", data=zipped(questions))
    site.begin(page, bank="hard", length=1, selector="fixed")
    examinees = drawn()
    page.goto(f"{site.url}/console/login#{site.api.key}")
    page.get_by_role("button", name="Sign out").wait_for()
    page.goto(f"{site.url}/console/banks/hard/questions")
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")
    assert drawn() == examinees
    assert page.locator(".prompt").count() == len(questions)
    assert page.get_by_label("Type a number").count() == 2
    assert axe_violations(page) == []


def test_unfenced_code_is_drawn_with_its_indentation(site, page):
    code = "for i in range(3):\n    if i > 1:\n        print(i*2)"
    site.api("PUT", "banks/code", data=zipped({"loop": choice(code, "4", "2")}))
    site.begin(page, bank="code", length=1, selector="fixed")
    assert page.locator(".prompt").inner_text().replace("\xa0", " ").strip() == code
