"""A check points out doubtful questions before anything is published."""

from click.testing import CliRunner

import raschcat as rc
from raschcat.cli import main

BANK = """id,difficulty,status,prompt,option_a,option_b,option_c,key
plain,0,active,Which is even?,1,2,3,B
refers,0,active,Which are even?,2,4,Both a and b,C
unused,0,retired,Which are odd?,1,3,Both a and b,C
"""


def test_doubts_are_about_what_the_design_can_ask(tmp_path):
    (file := tmp_path / "bank.csv").write_text(BANK)
    bank, design = rc.read_bank(file), rc.Design(length=2)
    assert rc.check(bank, design).doubts == ()
    (doubt,) = rc.check(bank, design.replace(shuffle_options=True)).doubts
    assert doubt.code == "not_shuffled"
    assert ("refers" in doubt.message, "unused" in doubt.message) == (True, False)
    printed = CliRunner().invoke(main, ["check", str(file), "--length", "2", "--shuffle-options"])
    assert "Both a and b" in " ".join(printed.output.split())
