"""A retired item plays no part in a calibration, unless the fit would be wrong without it."""

import numpy as np
import pytest

import raschcat as rc
from tests.miskeyed import IDS, pilot

RIGHT = pilot()[1]
STATUS = ["retired", *["active"] * 9]
BANK = rc.Bank(IDS, np.linspace(-1.3, 1.3, 10), status=STATUS)


def test_a_retired_item_is_not_fitted_and_keeps_its_row():
    fit = rc.calibrate(RIGHT.assign(q0=1 - RIGHT.q0), bank=BANK)
    without = rc.calibrate(RIGHT.drop(columns="q0"))
    assert fit.item_ids == without.item_ids
    assert fit.difficulty == pytest.approx(without.difficulty + BANK.difficulty[1:].mean())
    assert (fit.bank.difficulty[0], fit.bank.status[0]) == (-1.3, "retired")
    assert "Retired, so left out: q0." in fit.notes
    assert not any("q0" in str(finding.to_dict()) for finding in rc.diagnose(fit).findings)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "2pl", "new_scale": True},
        {"scale_groups": list("abbbbccccc")},
        {"new_scale": True},
    ],
)
def test_other_options_allow_for_it(options):
    fit = rc.calibrate(RIGHT, bank=BANK, **options)
    assert (fit.item_ids, fit.bank.ids) == (tuple(IDS[1:]), tuple(IDS))
    assert fit.scale_groups == tuple(options.get("scale_groups", ())[1:])


def test_a_retired_anchor_is_still_held():
    assert rc.calibrate(RIGHT, anchors=BANK).anchors[0].id == "q0"


def test_a_retired_item_that_steered_an_adaptive_test_stays_in_the_likelihood():
    easy, hard = IDS[1:4], IDS[7:]
    routed = RIGHT.astype(float)
    routed.loc[RIGHT.q0 == 1, easy] = routed.loc[RIGHT.q0 == 0, hard] = np.nan
    options = {"collected": "adaptive", "method": "mml"}
    fit = rc.calibrate(routed, bank=BANK, **options)
    assert fit.difficulty == pytest.approx(rc.calibrate(routed, **options).difficulty)
    assert any(note.startswith("Retired, but fitted") for note in fit.notes)


def test_there_is_nothing_to_fit_if_every_item_is_retired():
    with pytest.raises(rc.InputError, match="Every item that was answered is retired"):
        rc.calibrate(RIGHT, bank=BANK.replace(status=["retired"] * 10))
