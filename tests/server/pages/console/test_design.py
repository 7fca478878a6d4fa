"""The design form, its preview and publishing, through Flask's client."""

import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.design import KEYS, Design
from server.pages.console.design_form import GROUPS, USUAL, design_of, form_of
from tests.server.pages.console.support import Console
from tests.server.pages.sitting import run_job
from tests.server.support import QUIZ, bank_text, serving_in_process

RICH = {
    "title": 'A "<b>quiz</b>"',
    "instructions": "# Read\n\n- this, then\n- that </textarea>",
    "see": 0.41,
    "max_items": 12,
    "estimator": "eap",
    "prior_mean": -0.1234567891,
    "content": {"a": 0.5, "b": 0.25, "c": 0.25},
    "cut": [0, 2],
    "classifier": "sprt",
    "grades": ["low, sadly", "middle", "[high]"],
    "max_band_exposure": 0.9,
    "exposure_bands": [0],
    "closes_at": "2090-06-01T09:00:00+02:00",
    "shuffle_options": True,
    "scale_origin": 500,
    "scale_unit": 100,
}
CONSTRAINED = {"length": 4, "constraints": [{"where": {"content": "a"}, "min": 1}]}


class Form(HTMLParser):
    """What a browser would send of a page's controls."""

    def __init__(self, page):
        super().__init__()
        self.values, self._open = {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "input" and (own.get("type") != "checkbox" or "checked" in own):
            self.values[own["name"]] = own.get("value", "")
        elif tag in ("select", "textarea"):
            self._open = own["name"]
        elif tag == "option" and ("selected" in own or self._open not in self.values):
            self.values[self._open] = own["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open not in self.values:
            self.values[self._open] = data.removeprefix("\n").replace("\n", "\r\n")


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


def fault(page, key):
    about = re.search(rf'id="field-{key}-about".*?</div>', page.text, re.DOTALL)[0]
    return html.unescape(" ".join(re.findall(r'class="fault">(.*?)</p>', about)))


def test_every_key_that_a_file_can_hold_has_one_field():
    shown = [*USUAL, *(field.name for group in GROUPS.values() for field in group)]
    assert sorted(shown) == sorted(KEYS.keys() - {"stop_rule"})


_NAME = st.text('ab ,=[{"é', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    st.lists(_NAME, min_size=2, max_size=4, unique_by=lambda name: " ".join(name.split())),
    st.lists(st.floats(-30, 30) | st.integers(-30, 30), min_size=3, max_size=3, unique=True),
    st.floats(0.001, 100),
)
def test_any_names_and_numbers_come_back_from_the_form(names, cuts, see):
    cuts = sorted(cuts)[: len(names) - 1]
    areas = dict.fromkeys(names, 2)
    design = Design(see=see, cut=cuts, classifier="ci", grades=names, content_max=areas)
    assert design_of(form_of(design.to_dict())) == design


@pytest.mark.parametrize("design", [RICH, CONSTRAINED])
def test_a_design_that_passes_through_the_page_is_the_same_version(api, design):
    api.upload("big", bank_text())
    assert api("PUT", "tests/big", {"bank": "big", "design": design}).status_code == 201
    assert api.upload("big", bank_text(pretest=True)).json["version"] == 2
    console = Console(api)
    form = Form(console.get("design?test=big").text).values
    assert "Version 1 is the same." in console.post("design", form | {"publish": "true"}).text


def test_each_error_stands_by_its_field_and_nothing_typed_is_lost(api):
    typed = {"name": "new", "bank": "quiz/1", "see": "tight", "constraints": '[{"min": "x"}]'}
    typed |= {"estimator": "wle", "practice": "true"}
    page = Console(api).post("design", typed)
    assert page.status_code == 422
    assert "Give a number from 0.001 to 100." in fault(page, "see")
    assert "Number 1:" in fault(page, "constraints")
    assert not fault(page, "max_items")
    assert Form(page.text).values.items() >= typed.items()


def test_no_test_is_replaced_unawares(api):
    console, draft = Console(api), {"name": "quiz", "bank": "quiz/1", "publish": "true"}
    assert "A test has this name." in fault(console.post("design", draft), "name")
    assert console.post("design", draft | {"replaces": 1, "length": 6}).status_code == 200
    assert console.post("design", draft | {"replaces": 1, "length": 7}).status_code == 412
    assert api("GET", "tests/quiz").json["design"]["length"] == 6


def test_the_preview_shows_the_jobs_figures_and_publishes_what_was_simulated(api):
    console = Console(api)
    page = console.post("design", {"name": "new", "bank": "quiz/1", "see": "0.7", "title": "Hi"})
    path = page.request.path
    assert "Waiting for its turn" in page.text
    assert console.get(f"{path}/length.svg").status_code == 409
    summary = api("GET", f"jobs/{run_job(api.database)}/result.json").json
    page = console.get(path)
    assert f"<dd>{summary['mean_length']:.1f}</dd>" in page.text
    assert f"<dd>{summary['max_exposure']:.1%}</dd>" in page.text
    assert api("GET", "tests/new").status_code == 404

    api.upload("quiz", QUIZ.replace("Which", "What"))
    again = Form(console.get(f"design?job={path.split('/')[-1]}").text).values
    assert (again["name"], again["bank"], again["see"]) == ("new", "quiz/1", "0.7")
    assert "Version 1 is published." in console.post(path, Form(page.text).values).text
    test = api("GET", "tests/new").json
    assert (test["bank_version"], test["design"]) == (1, Design(see=0.7, title="Hi").to_dict())


def test_a_bank_with_no_measures_is_published_as_a_pilot(api):
    rows = "".join(f"q{k},pretest,Is it {k}?,no,yes,B\n" for k in range(6))
    api.upload("raw", "id,status,prompt,option_a,option_b,key\n" + rows)
    console, draft = Console(api), {"name": "trial", "bank": "raw/1", "length": "4"}
    assert "No item has a measure." in console.post("design", draft).text
    draft |= {"pilot": "true"}
    assert "nothing to simulate" in fault(console.post("design", draft), "pilot")
    assert "Version 1 is published." in console.post("design", draft | {"publish": "true"}).text
    session = api.start(test="trial")
    api.answer(session, 1, response="B")
    assert "Answers" in console.get(f"sessions/{session['id']}").text


@pytest.mark.parametrize(
    "change",
    [{"bank": ""}, {"bank": "quiz/9"}, {"name": "a/b"}, {"replaces": "x"}, {"content": "[" * 9999}],
)
def test_a_bad_form_is_refused_and_shown_again(api, change):
    page = Console(api).post("design", {"name": "new", "bank": "quiz/1"} | change)
    assert page.status_code in (404, 422)
    assert "The usual settings" in page.text
