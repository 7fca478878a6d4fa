from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import raschcat as rc
from itembank.formats.banks.bank_file import bank_records, parse_bank
from itembank.formats.winsteps.writing import write_anchor_file, write_item_file
from raschcat.cli.calibrate import save_bank

HEADING = ";ENTRY MEASURE ST COUNT SCORE MODLSE IN.MSQ INZSTD OUTMSQ OUTZST DISPL PTMA G M R NAME"
ITEMS = [
    (1, -6.5, -1, 100, 100, 1.83, "too easy"),
    (2, -1.5, 1, 100, 78, 0.27, "2 plus 2"),
    (3, 0.25, 1, 100, 46, 0.22, "ten"),
    (4, 1.25, 1, 100, 27, 0.25, "a half"),
    (5, 999.0, -3, 0, 0, 0, "gone"),
]


def item_file(items=ITEMS, units=1, origin=0, separator=" ", heading=True):
    lines = ["; ITEM  A test  Jan 5 2020", separator.join(HEADING.split())] * heading
    for entry, measure, status, count, score, error, name in items:
        numbers = [entry, f"{measure * units + origin:.2f}", status, count, score]
        cells = map(str, [*numbers, f"{error * units:.2f}", 1, 0, 1, 0, 0, ".5", 1, "R", ".", name])
        lines.append((" " if status > 0 else ";") + separator.join(cells))
    Path("if.txt").write_text("\n".join(lines))
    return "if.txt"


@pytest.mark.parametrize("heading", [True, False])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_every_layout_keeps_the_items_behind_a_semicolon(separator, heading):
    bank = rc.read_bank(item_file(separator=separator, heading=heading))
    assert bank.ids == ("too easy", "2 plus 2", "ten", "a half", "gone")
    assert bank.status == ("all_correct", "active", "active", "active", "retired")
    np.testing.assert_array_equal(bank.difficulty, [np.nan, -1.5, 0.25, 1.25, np.nan])


@pytest.mark.parametrize(("units", "origin"), [(10, 50), (100, 500), (2, 0), (4.55, 0), (1, 10)])
def test_user_scaled_measures_are_asked_about_and_then_converted(units, origin):
    with pytest.raises(rc.InputError, match="scale_unit="):
        rc.read_bank(item_file(units=units, origin=origin))
    Path("c.txt").write_text(f"&INST\nIFILE=if.txt\nUSCALE={units}\nUMEAN={origin}\n&END\n")
    for bank in (
        rc.read_bank("if.txt", scale_unit=units, scale_origin=origin),
        rc.read_bank("c.txt"),
    ):
        assert bank.difficulty[1:4] == pytest.approx([-1.5, 0.25, 1.25], abs=0.002)
        assert bank.se[1:4] == pytest.approx([0.27, 0.22, 0.25], abs=0.002)


@pytest.mark.parametrize(("score", "error"), [(130, 0.17), (60, 0.16)])
def test_a_rating_needs_its_thresholds_even_if_its_mean_is_under_1(score, error):
    file = item_file([(1, 0.5, 1, 100, score, error, "mood")])
    with pytest.raises(rc.InputError, match=r"more than two categories.*mood"):
        rc.read_bank(file)
    Path("sf.txt").write_text("; STRUCTURE\n0 .00\n1 -.75\n2 .75\n")
    assert rc.read_bank(file, thresholds="sf.txt").steps.tolist() == [[-0.25, 1.25]]


def test_one_items_thresholds_stand_for_its_group():
    Path("sf.txt").write_text("2 1 0\n2 2 -1\n2 3 1\n")
    file = item_file([(k, k - 1.5, 1, 100, 200, 0.17, f"q{k}") for k in (1, 2)])
    bank = rc.read_bank(file, thresholds="sf.txt")
    assert (bank.steps.tolist(), bank.column("codes")[0]) == ([[-1.5, 0.5], [-0.5, 1.5]], "1|2|3")


IDS = st.text('ab1 ;,"é.=-', min_size=1, max_size=8).map(str.strip).filter(bool)
LOGITS = st.floats(-9, 9).filter(lambda value: not value or abs(value) > 1e-6)
ITEM = st.one_of(
    st.tuples(
        st.lists(LOGITS.map(lambda value: value + 0.0), min_size=1, max_size=4),
        st.floats(0, 2) | st.just(np.nan),
        st.sampled_from(["active", "pretest", "retired"]),
    ),
    st.tuples(st.just([]), st.just(np.nan), st.sampled_from(["all_wrong", "unanswered"])),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.dictionaries(IDS, ITEM, min_size=1, max_size=6))
def test_an_item_file_that_we_write_reads_back_unchanged(items):
    steps, errors, statuses = zip(*items.values(), strict=True)
    padded = [own + [np.nan] * (4 - len(own)) for own in steps]
    bank = rc.Bank(list(items), padded, se=errors, status=statuses)
    write_item_file(bank, "my items.txt")
    assert bank_records(rc.read_bank("my items.txt")) == bank_records(bank)


def test_anchors_read_back_but_an_upload_cannot_reach_their_thresholds():
    bank = rc.Bank.from_steps([[0.1], [-1.3, 0.4]], ["a b", "c"])
    write_anchor_file(bank, "a.txt")
    assert bank_records(rc.read_bank("a.txt")) == bank_records(bank)
    with pytest.raises(rc.InputError, match="upload cannot refer"):
        parse_bank(Path("a.txt").read_bytes(), "a.txt")


def test_writing_spares_a_file_that_is_not_ours():
    with pytest.raises(rc.InputError, match="not one that we wrote"):
        write_item_file(rc.Bank.from_difficulties([0]), item_file())


def test_a_bank_never_replaces_an_item_file():
    with pytest.raises(rc.InputError, match="not replaced"):
        save_bank(rc.Bank.from_difficulties([0]), Path(item_file()), "")


def test_an_item_file_that_went_through_r_or_a_spreadsheet():
    Path("if.csv").write_text('"";NAME;ENTRY;STATUS;SCORE;COUNT;MEASURE\n"1";a b;1.0;1;4;9;0,25\n')
    bank = rc.read_bank("if.csv")
    assert (bank.ids, bank.difficulty.tolist()) == (("a b",), [0.25])


@pytest.mark.parametrize("heading", [True, False])
def test_low_ratings_are_known_by_a_variance_that_right_and_wrong_cannot_have(heading):
    """Each S.E. suits a right/wrong item, but not one that correlates 0.5 with the measures."""
    items = [(k, k / 4 - 0.5, 1, 100, 50, 0.21, f"q{k}") for k in (1, 2, 3)]
    with pytest.raises(rc.InputError, match="more than two categories"):
        rc.read_bank(item_file(items, heading=heading))
