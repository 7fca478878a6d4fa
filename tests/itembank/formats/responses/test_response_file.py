import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.errors import InputError
from itembank.formats.responses.response_file import parse_responses, read_responses
from itembank.formats.tables.writing import write_workbook

EXPECTED = {("007", "A"): 1, ("007", "B"): 0, ("P2", "B"): 2}


def parse(text, **options):
    return parse_responses(text.encode(), "pilot.csv", **options)


def answers(responses):
    listed = responses.answers
    return {
        (responses.person_ids[person], responses.item_ids[item]): code
        for person, item, code in zip(listed.persons(), listed.items, listed.codes, strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        *(f"person,A,B\n007,1,0\nP2,{blank},2" for blank in ("", "NA", ".", " ")),
        "Person ID;A;B\n007;1,0;0,0\nP2;;2,0",
        "A,B,student\nTRUE,FALSE,007\n,2.0,P2",
        '"","person","A","B"\n"1","007",1,0\n"2","P2",NA,2',
        ",A,B\n007,1,0\nP2,,2",
        "A\tB\n007\t1\t0\nP2\tNA\t2",
        "pupil,A,B\n007,1,0\nP2,,2",
        "id,name,A,B,Remarks\n007,Ann,1,0,late\nP2,Bo,,2,",
        "person,item,score\n007,A,1\nP2,B,2\n007,B,0\nP2,A,NA",
        "id,item,resp\n007,A,1\n007,B,0\nP2,B,2",
        "examinee,response,person,item,score\nx,C,007,A,1\nx,D,007,B,0\nx,A,P2,B,2",
    ],
)
def test_every_layout_gives_the_same_answers(text):
    assert answers(parse(text)) == EXPECTED


def test_a_file_without_persons_keeps_its_first_item():
    assert answers(parse("A,B\n1,0\n0,")) == {("0", "A"): 1, ("0", "B"): 0, ("1", "A"): 0}


def test_a_column_of_numbers_that_all_differ_is_an_id():
    responses = parse("seat,A,B\n" + "".join(f"{seat},1,0\n" for seat in range(1, 30)))
    assert responses.item_ids == ("A", "B")


def test_declared_codes_are_missing_and_named_columns_are_left_out():
    text = "person,Age,A,B,C\n007,9,1,0,x\nP2,8,9.0,2,-99"
    assert answers(parse(text, missing=[9, "-99", "X"], ignore="age")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,A,B\n1,1,0\n\n2,0.5,1", 'line 4, A: "0.5" is not a response code'),
        ("person,A,B\n1,1,0\n2,1,-9", "line 3, B: .*missing="),
        ("person,A,B\n1,1,Cy\n2,0,Di", "line 2, B: .*ignore="),
        ("person,A,sex\n1,1,0\n2,0,1", "column sex: .*ignore="),
        ("person,A,B\nP,1,0\nP,0,1", 'line 3, person: "P" is already on line 2'),
        ("person,A,B\nP,1,0\n,0,1", "line 3, person: The id is blank"),
        ("person,item,score\nP,A,1\nP,A,0", "line 3, A: .*line 2"),
        ("person,item,points\nP,A,1", "no score column"),
        ("1,0,1\n0,1,1", "header row"),
        ("person A B\nP 1 0\nQ 0 1", "separated by"),
    ],
)
def test_bad_responses_are_named(text, message):
    with pytest.raises(InputError, match=f"pilot.csv: .*{message}"):
        parse(text)


def test_ignoring_a_column_that_is_not_there_is_refused():
    with pytest.raises(InputError, match='Did you mean "grp"'):
        parse("person,A,grp\nP,1,1", ignore=["grup"])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"person": ["007", "P2"], "A": [1, np.nan], "B": ["0", "2"]}),
        pd.DataFrame({"A": pd.array([True, None]), "B": [0, 2]}, index=["007", "P2"]),
        pd.DataFrame({"id": ["007", "007", "P2"], "item": list("ABB"), "resp": [1, 0, 2]}),
        pd.DataFrame(
            {"score": [1, 0, 2]}, pd.MultiIndex.from_tuples(EXPECTED, names=["person", "item"])
        ),
    ],
)
def test_a_frame_reads_like_a_file(frame):
    assert answers(read_responses(frame)) == EXPECTED


@given(st.lists(st.lists(st.integers(-1, 12), min_size=3, max_size=3), min_size=1, max_size=8))
def test_wide_and_long_both_give_the_codes_written(rows):
    cells = {(f"P{p}", f"I{i}"): code for p, row in enumerate(rows) for i, code in enumerate(row)}
    wide = "".join(f"P{p},{','.join(map(str, row))}\n" for p, row in enumerate(rows))
    long = "".join(f"{person},{item},{code}\n" for (person, item), code in cells.items())
    given_answers = {cell: code for cell, code in cells.items() if code >= 0}
    assert answers(parse("person,I0,I1,I2\n" + wide.replace("-1", ""))) == given_answers
    assert answers(parse("person,item,score\n" + long.replace("-1", ""))) == given_answers


@pytest.mark.parametrize("name", ["public/verbal-aggression.csv", "synthetic/booklets.csv"])
def test_reference_files_read_as_pandas_reads_them(reference, name):
    expected = pd.read_csv(reference / name, index_col="person").stack().dropna().to_dict()
    assert answers(read_responses(reference / name)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "person,Group,A,B\n007,1,1,0\nP2,x,,2",
        "person,item,score,Group\n007,A,1,1\nP2,B,2,x\n007,B,0,",
    ],
)
def test_person_columns_are_kept_and_are_no_items(text):
    responses = parse(text, person_columns="group")
    assert answers(responses) == EXPECTED
    assert responses.person_columns == {"group": ["1", "x"]}


def test_a_person_in_two_groups_is_refused():
    with pytest.raises(InputError, match='group: Person "P" has another value'):
        parse("person,item,score,group\nP,A,1,x\nP,B,0,y", person_columns="group")


def test_known_ids_are_items_whatever_they_look_like_and_in_any_letter_case():
    responses = parse("name,TIME,item\n1,0,1\n0,1,1", items=["name", "time", "item"])
    assert responses.item_ids == ("name", "time", "item")


def test_a_large_export_reads_as_an_upload_does_and_reports_progress(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["person,item,score,response,seconds,start,bank_version,adaptive,site"]
    lines += [
        f"s{p:05},item-{i},{rng.integers(2)},é,{rng.random():.3f},{p % 7 - 3}.5,1,TRUE,site{p % 3}"
        for p in range(1000)
        for i in range(12)
    ]
    path, steps = tmp_path / "responses.csv", []
    path.write_text("\n".join(lines), "utf-8")
    read = read_responses(path, person_columns="site", progress=lambda *step: steps.append(step))
    uploaded = parse_responses(path.read_bytes(), "upload", person_columns="site")
    assert answers(read) == answers(uploaded)
    assert read.person_columns == uploaded.person_columns
    assert read.person_columns["start"][999] == "2.5"
    assert read.adaptive
    assert len(steps) > 2
    assert steps[-1][0] == steps[-1][1]


def test_spss_gives_values_not_labels_and_honours_user_missing_values(tmp_path):
    frame = pd.DataFrame({"person": ["007", "P2"], "A": [1, 9], "B": [0, 2], "C": [97, 99]})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "pilot.sav",
        missing_ranges={"A": [9], "C": [{"lo": 97, "hi": 99}]},
        variable_value_labels={"B": {0: "never", 2: "often"}},
    )
    assert answers(read_responses(path)) == EXPECTED
    with pytest.raises(InputError, match="damaged"):
        parse_responses(path.read_bytes()[:300], "pilot.sav")


def test_spss_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"raschcat\[spss\]"):
        parse_responses(b"$FL2@(#) SPSS DATA FILE", "pilot.sav")


def test_a_table_on_its_side_is_refused_unless_its_rows_are_called_persons():
    rows = "ann,bob\nQ1,1,0\nQ2,0,1\n"
    with pytest.raises(InputError, match="on its side"):
        parse(f",{rows}")
    assert parse(f"person,{rows}").item_ids == ("ann", "bob")


@pytest.mark.parametrize(
    "questions",
    [
        [["Quiz"], [], ["No", "Question", "A", "B", "Answer"], ["A", "1 + 1?", 2, 3, "A"]],
        [["id", "prompt", "kind", "key"], ["A", "1 + 1?", "number", 2]],
    ],
)
@pytest.mark.parametrize(
    "rows",
    [
        [["Pupil", "A", "B"], ["007", 1, 0], ["P2", "", 2]],
        [["id", "question", "answer"], *([*pair, code] for pair, code in EXPECTED.items())],
    ],
)
def test_answers_are_found_before_or_after_a_sheet_of_questions(tmp_path, questions, rows):
    path = tmp_path / "quiz.xlsx"
    for first, second in (questions, rows), (rows, questions):
        with path.open("wb") as file:
            write_workbook(file, {"One": first, "Two": second}, path.name)
        assert answers(read_responses(path)) == EXPECTED
        assert answers(parse_responses(path.read_bytes(), path.name)) == EXPECTED
