import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.bank import Bank
from cat.errors import InputError
from itembank.formats.banks.bank_file import bank_from_records
from itembank.questions.question import question_of

OPTIONS = {"id": "Q", "prompt": "Pick", "option_a": "NA", "option_b": "> 5", "option_c": "**x**"}
CHOICE = OPTIONS | {"difficulty": "0", "key": "b"}
RATING = OPTIONS | {"step1": "0", "step2": "1", "kind": "Rating"}


def question(record, **changes):
    return question_of(bank_from_records([record | changes]), 0)


def test_a_bank_of_measures_alone_has_no_questions():
    assert question_of(Bank.from_difficulties([0.0]), 0) is None


def test_a_choice_scores_its_key_in_any_case():
    choice = question(CHOICE)
    assert [choice.score(response) for response in ("A", " b ", "B", "c")] == [0, 1, 1, 0]
    assert (choice.kind, choice.prompt_html) == ("choice", '<p dir="ltr">Pick</p>')
    shown = {option.id: option.html for option in choice.options}
    assert shown == {"A": "NA", "B": "&gt; 5", "C": "<strong>x</strong>"}


@pytest.mark.parametrize("response", ["D", "", "AB", 1, True, None, ["B"], {"id": "B"}])
def test_anything_but_an_options_letter_is_no_answer(response):
    with pytest.raises(InputError, match="A, B, C"):
        question(CHOICE).score(response)


@pytest.mark.parametrize(
    ("changes", "scores"),
    [
        ({}, [0, 1, 2]),
        ({"codes": "1|2|3"}, [0, 1, 2]),
        ({"codes": "3|2|1"}, [2, 1, 0]),
        ({"codes": "1|2+3", "step2": ""}, [0, 1, 1]),
    ],
)
def test_a_rating_scores_by_its_codes(changes, scores):
    assert list(map(question(RATING, **changes).score, "ABC")) == scores


@pytest.mark.parametrize(
    ("record", "column"),
    [
        (CHOICE | {"key": "D"}, "key"),
        (CHOICE | {"key": ""}, "key"),
        (CHOICE | {"option_a": "> 5"}, "key"),
        (CHOICE | {"option_a": ""}, "option_a"),
        (CHOICE | {"prompt": ""}, "prompt"),
        (CHOICE | {"step1": "-1", "step2": "1"}, "kind"),
        (CHOICE | {"kind": "essay"}, "kind"),
        (RATING | {"option_d": "More"}, "codes"),
        (RATING | {"codes": "1|2|3+4"}, "codes"),
        (RATING | {"key": "A"}, "key"),
    ],
)
def test_a_question_that_cannot_be_delivered_is_refused_with_its_bank(record, column):
    with pytest.raises(InputError) as caught:
        bank_from_records([record])
    assert [problem.place for problem in caught.value.problems] == [f"row 1, {column}"]


def test_raw_html_shows_as_text():
    html = question(CHOICE, prompt="<script>go()</script>").prompt_html
    assert html == '<p dir="ltr">&lt;script&gt;go()&lt;/script&gt;</p>'


pieces = ["<script>", "<img src=x onerror=go()>", "[a](javascript:go())", "[a](", '"', "`", "\n"]


@given(st.lists(st.sampled_from(pieces), min_size=1, max_size=6).map("".join))
def test_no_prompt_makes_a_tag_that_runs_code(prompt):
    tags = re.findall("<[^>]*>", question(CHOICE, prompt=f"Q {prompt}").prompt_html)
    assert not re.search("script|onerror", "".join(tags))


def test_reading_a_bank_loads_no_heavy_library():
    script = (
        "import sys; from itembank.formats.banks.bank_file import bank_from_records;"
        f"bank_from_records([{CHOICE}]);"
        "print({'markdown_it', 'nh3', 'pandas', 'numba', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
