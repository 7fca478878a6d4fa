"""The three-way merge, against a cell-by-cell statement of what it must keep."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from server.operations.publishing.banks import Stored
from server.operations.publishing.merging import Reason, Side, merge

IDS = [f"q{k}" for k in range(5)]
GROUPS = {
    "Question": ("prompt", "option_a", "key", "picture"),
    "Measure": ("difficulty", "se"),
    "content": ("content",),
    "status": ("status",),
}


def item(name="q", picture=None, **cells):
    record = {"id": name, "status": "pretest", "prompt": "Why?"} | cells
    filled = {column: text for column, text in record.items() if text}
    return Stored(filled, picture and {"map.png": picture})


def group(stored, name):
    cells = {**stored.record, "picture": stored.images}
    return [cells.get(column) for column in GROUPS[name]]


_CELLS = {
    "prompt": st.sampled_from("abc"),
    "option_a": st.sampled_from(["", "x"]),
    "key": st.sampled_from("AB"),
    "picture": st.sampled_from([None, "old", "new"]),
    "difficulty": st.sampled_from(["", "-1", "0.5"]),
    "se": st.sampled_from(["", "0.3"]),
    "content": st.sampled_from(["", "sums", "maps"]),
    "status": st.sampled_from(["pretest", "retired"]),
}


@st.composite
def histories(draw):
    """A base, and two banks that were each made from it by a few changes."""
    rows = {name: draw(st.fixed_dictionaries(_CELLS)) for name in IDS}
    base = {name: rows[name] for name in IDS[:4]}

    def changed():
        bank = dict(base)
        for name in draw(st.lists(st.sampled_from(IDS), max_size=4)):
            if draw(st.integers(0, 4)) == 0:
                bank.pop(name, None)
            else:
                column = draw(st.sampled_from(sorted(_CELLS)))
                bank[name] = bank.get(name, rows[name]) | {column: draw(_CELLS[column])}
        order = draw(st.just(list(bank)) | st.permutations(list(bank)))
        return {name: bank[name] for name in order}

    banks = base, changed(), changed()
    return [{name: item(name, **cells) for name, cells in bank.items()} for bank in banks]


@settings(max_examples=300, derandomize=True)
@given(history=histories(), side=st.sampled_from([None, *Side]))
def test_no_change_is_lost_but_by_a_conflict_and_no_part_is_mixed(history, side):
    base, mine, theirs = history
    merged = merge(base, mine, theirs, lambda conflict: side)
    chosen = mine if side is Side.MINE else theirs
    conflicts = {(one.item, one.part): one.reason for one in merged.conflicts}
    assert merged.unsettled == ([] if side else merged.conflicts)
    for name in IDS:
        old, my, their, new = (bank.get(name) for bank in (base, mine, theirs, merged.items))
        if not (old and my and their):
            clash = len({repr(old), repr(my), repr(their)}) == 3
            assert ((name, "Item") in conflicts) == clash
            wanted = chosen.get(name) if clash else their if my == old else my
            if (name, "Measure") in conflicts:
                assert group(new, "Question") == group(wanted, "Question")
            else:
                assert new == wanted
            continue
        for part in GROUPS:
            before, a, b = (group(one, part) for one in (old, my, their))
            reason = conflicts.get((name, part))
            assert (reason is Reason.BOTH_CHANGED) == (before != a != b != before)
            assert reason in (None, Reason.BOTH_CHANGED) or part == "Measure"
            wanted = group(chosen[name], part) if reason else b if a == before else a
            assert group(new, part) == wanted


@settings(max_examples=100, derandomize=True)
@given(history=histories())
def test_one_sided_and_repeated_changes_merge_to_that_side_in_its_order(history):
    base, mine, theirs = history
    for sides, wanted in (((mine, base), mine), ((base, theirs), theirs), ((mine, mine), mine)):
        merged = merge(base, *sides)
        assert (merged.items, merged.conflicts) == (wanted, [])
    assert list(merge(base, base, theirs).items) == list(theirs)
    assert list(merge(base, mine, mine).items) == list(mine)
    assert list(merge(base, mine, base).items) == list(mine)
    once = merge(base, mine, theirs, lambda _: Side.MINE).items
    assert merge(base, mine, once, lambda _: Side.MINE).items == once


def merged_item(base, mine, theirs, side=None):
    merged = merge(*({"q": one} for one in (base, mine, theirs)), lambda _: side)
    return merged.items["q"].record, [one.reason for one in merged.conflicts]


def test_a_status_that_follows_from_a_measure_gives_way_to_a_persons_choice():
    base, measured = item(status="unanswered"), item(status="active", difficulty="1")
    both = item(status="retired", difficulty="1").record
    assert merged_item(base, measured, item(status="retired")) == (both, [])
    assert merged_item(base, item(status="retired"), measured) == (both, [])


@pytest.mark.parametrize("status", ["unanswered", "pretest"])
def test_a_measure_of_a_question_that_has_changed_since_conflicts(status):
    base, rekeyed = item(status=status, key="A"), item(status=status, key="B")
    measured = item(status="active", key="A", difficulty="1")
    assert merged_item(base, measured, rekeyed) == (rekeyed.record, [Reason.QUESTION_CHANGED])
    assert merged_item(base, measured, rekeyed, Side.MINE)[0] == measured.record | {"key": "B"}
    assert merged_item(base, rekeyed, measured) == (measured.record | {"key": "B"}, [])


def test_digits_that_a_spreadsheet_drops_are_no_change():
    base, rounded = item(difficulty="0.12345678912345678"), item(difficulty="0.123456789")
    assert merged_item(base, rounded, base) == (base.record, [])
    assert merged_item(base, rounded, item(difficulty="2")) == (item(difficulty="2").record, [])


def test_measures_on_two_scales_are_not_mixed_unasked():
    base = {name: item(name, difficulty="0") for name in IDS}
    moved = {name: item(name, difficulty="3") for name in IDS}
    added = base | {"new": item("new", difficulty="1")}
    for sides in ((moved, added), (added, moved)):
        (conflict,) = merge(base, *sides).conflicts
        assert (conflict.item, conflict.reason) == ("new", Reason.SCALE_MOVED)
    assert not merge(base, base | {"q0": moved["q0"]}, added).conflicts
