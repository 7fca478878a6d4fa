"""A sheet that states no kinds is read as its author means it, or raises a doubt."""

import pytest

from cat.errors import InputError
from itembank.formats.banks.bank_file import bank_records, parse_bank
from itembank.questions.doubts import doubts_of, question_findings
from itembank.questions.question import question_from_cells, question_of
from tests.itembank.formats.banks.test_workbook_questions import workbook

MIXED = "No,Question,A,B,C,D,Answer\n1,Capital?,Rome,Oslo,Bern,Riga,B\n"


def sheet(prompt, key):
    """One question in a CSV file or, if its key is a number and a format, in a workbook."""
    if isinstance(key, str):
        return parse_bank(f'No,Question,Answer\n1,{prompt},"{key}"\n'.encode(), "bank")
    cells = {f"{column}{row}": "" for column in "CDFGI" for row in (3, 4)}
    cells |= {"B3": "No", "E3": "Question", "H3": "Answer", "E4": prompt, "H4": key}
    return parse_bank(workbook(cells), "bank")


@pytest.mark.parametrize(
    ("prompt", "key", "right", "wrong", "doubt"),
    [
        ("Half as a percentage?", "50%", ["50", "50.0"], "0.5", None),
        ("Half in %?", (0.5, "0%"), ["50"], "0.5", None),
        ("The chance?", "50%", ["50", "50 %", "50%"], "5", "number_as_text"),
        ("The chance?", (0.5, "0%"), ["50", "50 %", "50%"], "5", "number_as_text"),
        ("Cost?", "$4.50", ["4.50", "4.5"], "450", None),
        ("Cost?", (4.5, "$0.00"), ["4.50", "4.5"], "450", None),
        ("Cost?", "4,50 €|4.5", ["4.50"], "450", None),
        ("Cost?", "-$1,200", ["-1200"], "-1.2", None),
        ("Cost?", "€1.234", ["€1.234"], "1.234", "number_as_text"),
        ("Cost?", "$5|€4", ["$5"], "4", "number_as_text"),
        ("Length?", "5 cm", ["5 cm"], "6 cm", "number_as_text"),
        ("A third?", (1 / 3, "0.00"), ["0.33"], "0.34", "no_tolerance"),
        ("Owed?", (-1234.567, "$#,##0.00"), ["-1234.57"], "1234.57", "no_tolerance"),
        ("An eighth?", (0.125, "0.00"), ["0.13", "1/8"], "0.12", "no_tolerance"),
        ("A third?", (1 / 3, "General"), [], "0.33", "no_tolerance"),
    ],
)
def test_a_right_answer_scores_or_the_author_is_warned(prompt, key, right, wrong, doubt):
    bank = sheet(prompt, key)
    question = question_of(bank, 0)
    assert [question.score(typed) for typed in (*right, wrong)] == [1] * len(right) + [0]
    found = [finding.code for finding in question_findings(bank, [0], shuffled=False)]
    assert found == ([doubt] if doubt else [])
    assert [one.column for one in doubts_of(bank_records(bank)[0])] == ["key"] * len(found)


@pytest.mark.parametrize(
    ("kind", "doubtful", "sound"),
    [
        (
            "text",
            ["50%|half", "$4.50", "5cm", "9.8 m/s^2", "-5", "4.50", "x = 3", "90°", "USD 5", "½ l"],
            ["Rome", "007", "H2O", "Apollo 11", "5 cm|5cm|5", "3rd|3", "1 or 2 more"],
        ),
        (
            "number",
            ["0.333333333333333", "3,1416", "6.02214e23", "1|0.6667", "0.13|0.125"],
            ["1234567", "1,234,567", "0.0625", "0.00001", "1.414", "1/3", "1/2|0,5", "2|-2|3"],
        ),
    ],
)
def test_which_keys_raise_a_doubt(kind, doubtful, sound):
    keys = [*doubtful, *sound]
    assert [key for key in keys if doubts_of({"prompt": "?", "kind": kind, "key": key})] == doubtful


def test_a_tolerance_of_0_confirms_every_digit():
    assert not doubts_of({"prompt": "?", "kind": "number", "key": "3.14159", "tolerance": "0"})


def test_a_stated_text_key_is_compared_as_it_is_stored():
    bank = parse_bank(b"No,Question,Kind,Answer\n1,What percentage?,text,50%\n", "bank")
    question = question_from_cells(bank_records(bank)[0], 1)
    assert [question.score(typed) for typed in ("50%", "50", "50 %")] == [1, 0, 0]


def test_choices_and_typed_answers_may_share_a_sheet():
    bank = parse_bank(f"{MIXED}2,7 + 5?,,,,,12\n3,A taxi?,,,,,cab\n".encode(), "bank")
    questions = [question_of(bank, row) for row in range(3)]
    assert [question.kind for question in questions] == ["choice", "number", "text"]
    assert [questions[row].score(typed) for row, typed in enumerate(("B", "12", "Cab"))] == [1] * 3


@pytest.mark.parametrize("key", ["B", "c", "A|C", "AC"])
def test_letters_with_no_options_are_refused_with_a_remedy_that_works(key):
    rows = f"{MIXED}2,7 + 5?,,,,,12\n3,Which?,,,,,{key}"
    with pytest.raises(InputError, match=r'line 4, option_a.*add a "kind" column') as caught:
        parse_bank(rows.encode(), "bank")
    assert len(caught.value.problems) == 1
    mended = parse_bank(f"{rows.replace('Answer', 'Answer,kind')},text".encode(), "bank")
    assert mended.column("kind") == ("", "number", "text")
