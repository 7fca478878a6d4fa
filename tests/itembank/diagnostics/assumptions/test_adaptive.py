"""The checks on adaptive answers from two groups of unequal ability."""

import numpy as np
import pytest
from scipy.special import expit, log_expit, softmax

import raschcat as rc

DIFFICULTY, NODES = np.linspace(-2.5, 2.5, 40), np.linspace(-5, 5, 21)


def diagnosed(persons, fault=None, length=15):
    """Each person gets items near their posterior mean. Any fault is in item 20."""
    random, rows = np.random.default_rng(0), np.arange(persons)
    focal = rows % 2
    ability = random.normal(-1.2 * focal)
    scores = np.full((persons, len(DIFFICULTY)), np.nan)
    logs = np.tile(-(NODES**2) / 2, (persons, 1))
    for _ in range(length):
        distance = np.abs((softmax(logs, axis=1) @ NODES)[:, None] - DIFFICULTY)
        item = (distance + random.random(scores.shape) / 2 + 99 * np.isfinite(scores)).argmin(1)
        logit = ability - DIFFICULTY[item]
        faulty = {"item_misfit": logit / 5, "dif": logit - 0.8 * focal}.get(fault, logit)
        score = 1.0 * (random.random(persons) < expit(np.where(item == 20, faulty, logit)))
        if fault == "dependent_items":
            earlier = scores[rows, item ^ 1]
            copied = (item // 2 == 10) & np.isfinite(earlier) & (random.random(persons) < 0.6)
            score = np.where(copied, earlier, score)
        scores[rows, item] = score
        logs += log_expit((2 * score[:, None] - 1) * (NODES - DIFFICULTY[item, None]))
    fit = rc.calibrate(scores, method="mml", collected="adaptive")
    return rc.diagnose(fit, groups=np.array(["a", "b"])[focal])


def test_unequal_ability_is_not_taken_for_dif():
    diagnosis = diagnosed(30_000)
    assert [found for found in diagnosis.findings if found.severity == "warning"] == []
    tests = diagnosis.dif["group"].table[["p", "contrast_p", "uniform_p", "nonuniform_p"]]
    assert (tests < 0.05).mean().max() < 0.16  # three standard errors, at 40 items


@pytest.mark.parametrize("fault", ["item_misfit", "dif", "dependent_items"])
def test_a_planted_fault_heads_the_findings(fault):
    first = diagnosed(4000, fault).findings[0]
    assert first.code == fault
    assert '"20"' in first.message
