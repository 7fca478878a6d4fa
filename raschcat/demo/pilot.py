"""The built-in questions, and simulated answers to them.

No person has answered these questions. Their `intended_difficulty` is a model-labelled guess, and
the simulation takes it for the truth.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cat.arrays import Floats
from cat.bank import Bank

QUESTIONS = Path(__file__).with_name("questions.csv")
PEOPLE = 2_000
QUESTIONS_EACH = 100


def intended_difficulty(questions: Bank) -> Floats:
    return np.array(questions.column("intended_difficulty"), np.float64)


def simulate_pilot(questions: Bank, seed: int) -> pd.DataFrame:
    """Scores of standard normal people, each on a random share of the questions."""
    random = np.random.default_rng(seed)
    chance = expit(random.normal(size=(PEOPLE, 1)) - intended_difficulty(questions))
    right = random.random(chance.shape) < chance
    asked = random.permuted(np.indices(chance.shape)[1] < QUESTIONS_EACH, axis=1)
    people = pd.Index([f"P{number:04}" for number in range(1, PEOPLE + 1)], name="person")
    return pd.DataFrame(np.where(asked, right, np.nan), people, list(questions.ids))
