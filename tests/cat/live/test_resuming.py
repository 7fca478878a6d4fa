"""Records too long to be estimated again answer by answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raschcat as rc
from cat.step.step import MAX_EXACT_REPLAY
from tests.cat.blueprints import tangled_bank
from tests.cat.helpers import ESTIMATORS, python, seeds

rng = np.random.default_rng(1)
RASCH = tangled_bank(1, 200)
BANKS = [
    RASCH,
    RASCH.replace(steps=rng.normal(size=(200, 3)), step_se=None),
    RASCH.replace(discrimination=rng.uniform(0.5, 2, 200), guessing=[0, 0.2] * 100),
]
RULES = [
    {"length": 70},
    {"see": 0.25, "pretest_items": 8, "content": "a=.5,b=.25,c=.25"},
    {"length": 70, "selector": "posterior_info", "randomesque": 3},
    {"cut": 0, "classifier": "sprt", "indifference": 0.1, "min_items": 40, "max_items": 70},
    {"cut": 0, "classifier": "glr", "min_items": 40, "max_items": 70},
]


def resumed(session):
    items = session.items + ([] if session.done else [session.item])
    return rc.Session.resume(
        session.bank, session.design, seed=session.seed, items=items, scores=session.scores
    )


def assert_resuming_at_every_answer_changes_nothing(session, scores):
    twin = session
    while not session.done:
        twin, score = resumed(twin), next(scores)
        for each in session, twin:
            each.answer(score)
        for other in twin, resumed(twin):
            assert (other.item, other.stop_reason) == (session.item, session.stop_reason)
            assert other.decision == session.decision
            if session.length:
                assert other.ability == pytest.approx(session.ability, abs=1e-9)
                assert other.see == pytest.approx(session.see, rel=1e-8)


@given(
    st.sampled_from(BANKS),
    st.sampled_from(RULES),
    st.sampled_from(ESTIMATORS),
    st.sampled_from([0, 0.1, 0.5, 0.7, 1]),
    seeds,
)
def test_a_long_test_resumed_at_every_answer_equals_the_uninterrupted_one(
    bank, rules, estimator, share_right, seed
):
    session = rc.Session(bank, rc.Design(estimator=estimator, **rules), seed)
    scores = np.random.default_rng(seed).random(200) < share_right
    assert_resuming_at_every_answer_changes_nothing(session, iter(scores))


def test_so_does_a_long_shadow_test():
    rules = {"pretest_items": 3, "constraints": [{"sum": "seconds", "max": 2800}]}
    session = rc.Session(BANKS[2], rc.Design(length=MAX_EXACT_REPLAY + 12, **rules), 1)
    scores = np.random.default_rng(1).integers(2, size=200)
    assert_resuming_at_every_answer_changes_nothing(session, iter(scores))


COUNT_ESTIMATES = """
import json, numpy as np, raschcat as rc
from unittest.mock import patch
from cat.step import step
bank, counts = rc.Bank.from_difficulties(np.linspace(-3, 3, 90)), []
for keys in {}, {"constraints": [{"name": "any", "max": 90}]}:
    design = rc.Design(length=90, **keys)
    with patch.object(step, "estimate", wraps=step.estimate) as estimate:
        rc.Session.resume(bank, design, seed=1, items=bank.ids[:81], scores=[0, 1] * 40)
    counts.append(estimate.call_count)
print(json.dumps(counts))
"""


def test_a_long_record_is_estimated_once_and_a_shadow_test_once_for_each_plan():
    (plain, shadow), _ = python(COUNT_ESTIMATES, NUMBA_DISABLE_JIT="1")
    assert plain == 1
    assert shadow <= 80 + 2
