"""A pilot answered in numbered choices, and its questions with the first one's key wrong."""

import numpy as np
import pandas as pd
from scipy.special import expit

KEY = "BADCCABDBC"
WRONG_KEY = "C" + KEY[1:]
IDS = [f"q{k}" for k in range(10)]
# The CML difficulty of q0 under the right key.
RIGHT_DIFFICULTY = -1.28


def pilot(key=KEY, options=4):
    """What 300 people chose, from 1, and whether they were right."""
    rng = np.random.default_rng(16)
    chances = expit(rng.normal(size=(300, 1)) - np.linspace(-1.3, 1.3, len(IDS)))
    right = (rng.random(chances.shape) < chances).astype(int)
    slips = rng.integers(1, options, right.shape) * (1 - right)
    chosen = (np.array(["ABCD".index(letter) for letter in key]) + slips) % options + 1
    return pd.DataFrame(chosen, columns=IDS), pd.DataFrame(right, columns=IDS)


def questions(key=WRONG_KEY, options=4):
    """A bank file's cells."""
    texts = {f"option_{letter}": f"Option {letter}" for letter in "abcd"[:options]}
    return pd.DataFrame({"id": IDS, "prompt": "Which?", **texts, "key": list(key)})


def as_first_released(key=WRONG_KEY, options=4):
    """The calibrated bank as release 0.1.0 wrote it, with each key in `codes` too."""
    numbers = [str("ABCD".index(letter) + 1) for letter in key]
    codes = ["+".join(n for n in "1234"[:options] if n != own) + f"|{own}" for own in numbers]
    return questions(key, options).assign(difficulty=np.linspace(-1, 1, len(IDS)), codes=codes)
