"""Simulated answers, with ids that a careless page or picture would trip over."""

import numpy as np
import pandas as pd
from scipy.special import expit

import raschcat as rc

AWKWARD = [r"$\oops{$", "<script>alert(1)</script>", "=1+1", "W" * 60 + "end"]


def frame(items=12, persons=600, top=1):
    """The last item is unrelated to ability, and the one before it is harder for group b."""
    random = np.random.default_rng(3)
    group = np.arange(persons) % 2
    logits = random.normal(0, 1.3, (persons, 1)) - np.linspace(-2, 2, items)
    logits[:, -2] -= 2 * group - 1
    logits[:, -1] = 0
    ids = AWKWARD + [f"a-rather-long-name-of-item-{k}" for k in range(len(AWKWARD), items)]
    people = pd.Index([f"P{k}" for k in range(persons)], name="person")
    scores = pd.DataFrame(random.binomial(top, expit(logits)), people, ids)
    return scores.assign(side=np.array(["a", "b"])[group])


def diagnosis_of(data, **settings):
    responses = rc.read_responses(data, person_columns=["side"])
    return rc.diagnose(rc.calibrate(responses), **settings)
