"""The warning for an anchor that is held though it has moved."""

import pandas as pd
import pytest

import raschcat as rc
from tests.itembank.diagnostics.assumptions.planted import draw, setting


@pytest.mark.parametrize(
    ("shift", "hold", "codes"), [(0, True, []), (1.5, False, []), (1.5, True, ["moved_anchor"])]
)
def test_only_a_held_anchor_that_moved_is_a_warning(shift, hold, codes):
    random, ability, steps, _ = setting(3)
    scores = pd.DataFrame(draw(random, ability, steps)).add_prefix("q")
    anchors = {f"q{item}": steps[item, 0] + shift * (item == 2) for item in range(6)}
    found = rc.diagnose(rc.calibrate(scores, anchors=anchors, hold_anchors=hold)).findings
    assert [one.code for one in found] == codes
    assert all('of "q2", which' in one.message and "easier" in one.message for one in found)
