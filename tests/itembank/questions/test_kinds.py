import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from xlsxwriter import Workbook

from cat.errors import InputError
from itembank.formats.banks.bank_file import bank_from_records, parse_bank, read_bank
from itembank.formats.responses.answer_key import read_key, right_choices
from itembank.questions.question import question_of

OPTIONS = {f"option_{letter}": f"The {letter}" for letter in "abcd"}
CHOICE = OPTIONS | {"key": "B"}
MULTIPLE = OPTIONS | {"kind": "multiple", "key": "A|C"}
NUMBER = {"kind": "number", "key": "0.3"}
TEXT = {"kind": "text", "key": "New York | NYC"}
MANUAL = (Path(__file__).parents[3] / "docs/reference/questions.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"(?s)```csv\n(.*?)```", MANUAL)[1]


def question(cells, steps=0, **changes):
    measure = {f"step{step + 1}": "0" for step in range(steps)}
    return question_of(
        bank_from_records([{"id": "Q", "prompt": "?"} | measure | cells | changes]), 0
    )


def scores(asked, *responses):
    return [asked.score(response) for response in responses]


def ticks(asked, *responses):
    return scores(asked, *map(list, responses))


def test_the_manuals_bank_scores_as_it_says():
    bank = parse_bank(EXAMPLE.encode(), "bank.csv")
    best = ["B", ["A", "C"], "1,42", "Square", "C", "C"]
    earned = [question_of(bank, row).score(response) for row, response in enumerate(best)]
    assert earned == bank.max_score.tolist() == [1, 2, 1, 2, 2, 2]


def test_a_bank_as_an_answer_key_gives_only_its_plain_choices(tmp_path):
    (tmp_path / "bank.csv").write_text(EXAMPLE)
    assert right_choices(read_key(tmp_path / "bank.csv", [], [])) == {"sum": {2}}


def test_wrong_ticks_cancel_right_ones():
    assert ticks(question(MULTIPLE), "ca", "A", "AA", "ABC", "AB", "ABCD", "") == [
        2,
        1,
        1,
        1,
        0,
        0,
        0,
    ]
    for steps in (0, 1):
        strict = question(MULTIPLE, steps, scoring="All or nothing")
        assert ticks(strict, "AC", "A", "ABC") == [1, 0, 0]


@given(st.integers(2, 6), st.data())
def test_any_key_earns_every_score_and_ticking_everything_none(count, data):
    letters = "ABCDEF"[:count]
    key = data.draw(st.sets(st.sampled_from(letters), min_size=1, max_size=count - 1))
    cells = {f"option_{letter.lower()}": letter for letter in letters}
    steps = data.draw(st.sampled_from([0, len(key), *range(2, len(key))]))
    asked = question(cells, steps, kind="multiple", key=", ".join(sorted(key)))
    sets = [frozenset(some) for size in range(count + 1) for some in combinations(letters, size)]
    earned = dict(zip(sets, ticks(asked, *sets), strict=True))
    assert set(earned.values()) == set(range((steps or len(key)) + 1))
    assert [some for some in sets if earned[some] == asked.max_score] == [key]
    assert earned[frozenset(letters)] == 0
    assert all(
        earned[some | {right}] >= earned[some] >= earned[some | set(letters) - key]
        for some in sets
        for right in key
    )


def test_credit_becomes_consecutive_scores():
    mapped = question(MULTIPLE, credit="1.5|-1|0.5|-2")
    assert ticks(mapped, "AC", "A", "ABC", "C", "AB", "ABCD") == [4, 3, 2, 1, 1, 0]
    assert scores(question(CHOICE, credit="0|5|0,5|0"), *"ABCD") == [0, 2, 1, 0]
    assert scores(question(CHOICE, 1, credit="0|1|1|0"), *"ABCD") == [0, 1, 1, 0]
    assert scores(question(TEXT, 2, credit="1|0.5"), "new  york", "nyc", "York") == [2, 1, 0]


def test_admitting_ignorance_scores_between_right_and_wrong():
    asked = question(CHOICE, scoring="Judgement", dont_know="Je ne sais pas")
    assert (scores(asked, *"ABE"), asked.options[-1].markdown) == ([0, 2, 1], "Je ne sais pas")
    written_in = question(CHOICE, 2, scoring="judgment", option_d="I don\u2019t know.")
    assert [written_in.score(option.id) for option in written_in.options] == [0, 2, 0, 1]


def test_the_edge_of_a_tolerance_is_exact():
    assert abs(0.4 - 0.3) > 0.1
    near = question(NUMBER, tolerance="±0,1")
    assert scores(near, 0.4, "0.2", "2/5", "0.40000000000000000001", 0) == [1, 1, 1, 0, 0]
    share = question(NUMBER, key="-70|1/3", tolerance="10 %")
    assert scores(share, -77, "-63", "-62.99", "0.3", "11/30", 0.3667) == [1, 1, 0, 1, 1, 0]
    assert scores(question(NUMBER), ",30", "0.3000001") == [1, 0]


def test_text_can_mind_its_case_and_hold_a_bar():
    asked = question(TEXT, key=r"Co|\|x\|", scoring="case sensitive")
    assert scores(asked, " Co", "CO", "|x|") == [1, 0, 1]


@pytest.mark.parametrize("cells", [MULTIPLE, NUMBER, TEXT])
def test_what_is_no_answer_is_refused(cells):
    asked = question(cells)
    for response in (
        None,
        True,
        {},
        [1],
        [["A"]],
        ["E"],
        "",
        "a" * 201,
        "\0",
        float("nan"),
        10**5000,
    ):
        with pytest.raises(InputError):
            asked.stored(response, asked.options, None)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        (CHOICE | {"key": "A|B"}, "key"),
        (CHOICE | {"credit": "0|1"}, "credit"),
        (CHOICE | {"credit": "1|0|0|0"}, "key"),
        (CHOICE | {"credit": "1|1|1|1"}, "credit"),
        (CHOICE | {"scoring": "judgment", "difficulty": "0"}, "scoring"),
        (CHOICE | {"pinned": "E"}, "pinned"),
        (MULTIPLE | {"key": "A|E"}, "key"),
        (MULTIPLE | {"key": ""}, "key"),
        (MULTIPLE | {"option_b": "The a"}, "key"),
        (MULTIPLE | {"credit": "1|0|1|0"}, "credit"),
        (MULTIPLE | {"credit": "1|1|-1|-1"}, "key"),
        (MULTIPLE | {"step1": "0", "step2": "0", "step3": "0"}, "key"),
        (NUMBER | {"key": "1,000"}, "key"),
        (NUMBER | {"key": "3 cm"}, "key"),
        (NUMBER | {"key": "2-Jan", "kind": "text"}, "key"),
        (NUMBER | {"tolerance": "-1"}, "tolerance"),
        (NUMBER | {"tolerance": "5%", "key": "0"}, "tolerance"),
        (NUMBER | {"scoring": "judgment"}, "scoring"),
        (NUMBER | {"option_a": "1"}, "option_a"),
        (NUMBER | {"key": "1.000"}, "key"),
        (MULTIPLE | {"difficulty": "0"}, "scoring"),
        (TEXT | {"key": "a||b"}, "key"),
        (TEXT | {"key": "a" * 201}, "key"),
        (TEXT | {"key": "CO|Co", "credit": "2|1"}, "key"),
        (TEXT | {"credit": "2|1", "difficulty": "0"}, "credit"),
        (TEXT | {"tolerance": "1"}, "tolerance"),
    ],
)
def test_a_fault_is_found_when_the_bank_is_read(cells, column):
    with pytest.raises(InputError) as caught:
        question(cells)
    assert [problem.place for problem in caught.value.problems] == [f"row 1, {column}"]


@pytest.mark.parametrize("shown", ["0%", "0.0 %", "0.00"])
def test_a_workbooks_percentage_is_not_taken_for_a_distance(tmp_path, shown):
    with Workbook(tmp_path / "bank.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(
            0, 0, ["id", "kind", "prompt", "key", "tolerance"], book.add_format({"bold": 1})
        )
        sheet.write_row(1, 0, ["Q", "number", "?", 200])
        sheet.write(1, 4, 0.05, book.add_format({"num_format": shown}))
    edge = 210 if "%" in shown else 200.05
    assert scores(question_of(read_bank(tmp_path / "bank.xlsx"), 0), edge, edge + 0.01) == [1, 0]


def orders(asked, count=200):
    return Counter("".join(one.id for one in asked.shuffled(str(seed))) for seed in range(count))


def test_every_order_is_equally_likely():
    counts = orders(question(CHOICE), 2400)
    assert len(counts) == 24
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"pinned": "a, c"}, {"ABCD", "ADCB"}),
        ({"pinned": "A", "option_d": "None of the above"}, {"ABCD", "ACBD"}),
        ({"pinned": "AB", "scoring": "judgment"}, {"ABCDE", "ABDCE"}),
        ({"pinned": "All"}, {"ABCD"}),
        ({"option_c": "Both A and B"}, {"ABCD"}),
        ({"kind": "rating", "key": ""}, {"ABCD"}),
    ],
)
def test_some_options_keep_their_place(changes, expected):
    assert orders(question(CHOICE | changes)).keys() == expected


@pytest.mark.parametrize(
    ("cells", "faults"),
    [
        (CHOICE, {"scoring": "best", "pinned": "Z", "key": "E"}),
        (NUMBER, {"option_a": "1", "scoring": "judgment", "key": "3 cm", "tolerance": "some"}),
    ],
)
def test_a_questions_separate_faults_are_told_at_once(cells, faults):
    with pytest.raises(InputError) as caught:
        question(cells | faults)
    assert {fault.place for fault in caught.value.problems} == {f"row 1, {name}" for name in faults}
