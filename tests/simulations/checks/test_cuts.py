"""Cuts that lie outside their bank."""

import re

import pytest
from click.testing import CliRunner

import raschcat as rc
from raschcat.cli import main

BANK = rc.Bank(
    ["a", "b", "c", "old"], [[-1.0], [0.0], [1.5], [9.0]], status=[*["active"] * 3, "retired"]
)


def findings(cut):
    design = rc.Design(length=3, cut=cut, classifier="ci")
    return {one.code: one.message for one in rc.check(BANK, design, quick=True).findings}


@pytest.mark.parametrize("cut", [12, 3.51, -3.01, [0, 8]])
def test_a_cut_far_beyond_the_scored_items_is_refused(cut):
    with pytest.raises(rc.InputError, match=r"from -1\.00 to 1\.50.*not a raw score"):
        findings(cut)


@pytest.mark.parametrize(("cut", "warned"), [(3.5, True), (-3, True), (1.5, False), (-1, False)])
def test_a_cut_a_little_beyond_them_is_warned_of(cut, warned):
    assert ("cut_beyond_items" in findings(cut)) == warned


def test_the_check_gives_the_pass_rate():
    bank, design = rc.Bank.from_difficulties([0.0]), rc.Design(length=1, cut=0, classifier="ci")
    (found,) = (one for one in rc.check(bank, design).findings if one.code == "grade_shares")
    passed = re.search(r'given are \d+% "fail", (\d+)% "pass"', found.message)[1]
    assert int(passed) == pytest.approx(50, abs=2)


def test_the_command_refuses_it_too(tmp_path):
    rc.write_bank(BANK, path := tmp_path / "bank.csv")
    flags = ["--length", "3", "--cut", "12", "--classifier", "ci"]
    result = CliRunner().invoke(main, ["check", str(path), *flags])
    assert result.exit_code != 0
    assert "not a raw score" in result.output
