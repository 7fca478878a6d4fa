"""A table's header settles whose it is, so the error shown is the one that the table has."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.errors import InputError
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.notes import notes_to
from itembank.questions.question import question_of
from tests.oversized import workbook

LETTERED = "No,Question,A,B,C,D,Answer\n1,Capital?,Rome,Oslo,Bern,Riga,B\n"


def as_workbook(text):
    rows = enumerate(csv.reader(io.StringIO(text)))
    return workbook((row, *cell) for row, cells in rows for cell in enumerate(cells))


@pytest.fixture(params=[str.encode, as_workbook])
def read(request):
    return lambda text: parse_bank(request.param(text), "bank")


def places(read, text):
    with pytest.raises(InputError) as caught:
        read(text)
    return [problem.place for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LETTERED + "2,Sum?,1,2,3,4,E\n", ["line 3, key"]),
        (LETTERED + "2,Sum?,1,2,3,4,\n", ["line 3, key"]),
        ("Year 7\n\n" + LETTERED + "1,Sum?,1,2,3,4,A\n", ["line 5, id"]),
        ("Item,Question,A,B,Answer\nx,One?,1,2,A\ny,Two?,1,3,\n", ["line 3, key"]),
        ("id,question,a,b,answer\nx,One?,1,2,A\ny,Two?,1,3,C\n", ["line 3, key"]),
        ("Item,Question,A,B,Solution\nx,One?,1,2,A\n", ["line 2, key"]),
        ("id,prompt,option_a,option_b,key\nx,Which letter?,a,b,C\n", ["line 2, key"]),
        ("id,prompt,option_a,option_b,key\nx,Is a over b here?,yes,no,C\n", ["line 2, key"]),
        ("id,dificulty,left,right\nx,1,a,b\n", ["header", "header"]),
        ("id,a,b,Answer\nx,1,0.5,A\ny,1,hard,B\n", ["line 3, b"]),
        ("Nr,Frage,A,B,Antwort\n1,Wo?,Rom,Oslo,A\n2,Wer?,Ada,Bo,B\n", ["header"]),
    ],
)
def test_the_one_mistake_is_the_one_problem(read, text, expected):
    assert places(read, text) == expected


def test_a_stray_quotation_mark_does_not_make_it_another_tools():
    with pytest.raises(InputError, match=r"line 3: .*quotation mark"):
        parse_bank(f'{LETTERED}2,"Is a over b ?,1,2,3,4,A\n'.encode(), "bank")


@given(st.lists(st.sampled_from(["1", "0.5", "a", "b", "A", "", "xsi"]), min_size=5, max_size=5))
def test_no_cell_turns_a_sheet_of_questions_into_measures(cells):
    try:
        bank = parse_bank(f"Item,Question,A,B,Answer\n{','.join(cells)}".encode(), "bank")
    except InputError as error:
        assert "not a number" not in str(error)  # noqa: PT017
    else:
        assert not bank.measured.any()


def test_questions_with_no_options_are_answered_by_typing(read):
    text = 'No,Question,Answer\n1,7 + 5?,12\n2,Capital of Italy?,Rome\n3,Half?,"1/2|0,5"\n'
    with notes_to((notes := []).append):
        bank = read(text)
    assert (bank.ids, bank.column("kind")) == (("1", "2", "3"), ("number", "text", "number"))
    typed = ["12.0", "rome", "0.50"]
    assert [question_of(bank, row).score(one) for row, one in enumerate(typed)] == [1, 1, 1]
    assert "answers are typed" in notes[0]
    assert places(read, 'No,Question,Answer\n1,Metres in a km?,"1,000"\n') == ["line 2, key"]


def test_plain_headers_may_stand_beside_ours(read):
    bank = read("No.,Question,Option A,Option B,Correct answer\n1,Which?,this,that,B\n")
    assert question_of(bank, 0).score("B") == 1
    assert read("No,Question,Kind,Answer\n1,Agent?,text,007\n").column("kind") == ("text",)


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b,question\nx,1,0.5,What is it?\n",
        "id,a,b,key\nx,1,0.5,B\n",
        "A,B,C,D\n1,0.5,0,1\n",
        "id,a,b,prompt,option_a,option_b,key\nx,1,0.5,Which?,this,that,A\n",
        "id,difficulty,xsi\nx,0.5,3\n",
    ],
)
def test_a_table_of_measures_may_have_questions_too(read, text):
    assert read(text).difficulty.tolist() == [0.5]


def test_an_attribute_may_be_named_as_a_parameter_is(read):
    assert read("id,status,xsi\nx,pretest,3\n").column("xsi") == ("3",)


def test_a_markdown_fence_is_no_item(read):
    assert read(f"```csv\n{LETTERED}```\n").ids == ("1",)
