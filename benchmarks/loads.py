"""The response data on which calibration and diagnosis are timed."""

import numpy as np
import pandas as pd


def complete(persons: int, items: int, top: int = 1) -> pd.DataFrame:
    """Everyone's score on every item, under the partial credit model."""
    rng = np.random.default_rng()
    ability, offsets = rng.normal(size=(persons, 1)), np.linspace(-1, 1, top) * (top > 1)
    columns = {}
    for item, difficulty in enumerate(rng.uniform(-2, 2, items) / min(top, 2)):
        logits = np.pad(np.cumsum(ability - difficulty - offsets, axis=1), ((0, 0), (1, 0)))
        columns[f"item{item}"] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame(pd.DataFrame(columns).to_numpy(), columns=list(columns))


def sparse(persons: int, items: int = 1_000, answers: int = 40) -> pd.DataFrame:
    """A row per answer, with each person's items drawn at random."""
    rng = np.random.default_rng()
    given = np.array([rng.choice(items, answers, replace=False) for _ in range(persons)])
    logits = rng.normal(size=(persons, 1)) - rng.uniform(-2, 2, items)[given]
    return pd.DataFrame(
        {
            "person": np.repeat(np.arange(persons), answers),
            "item": given.ravel(),
            "score": (rng.logistic(size=given.shape) < logits).ravel().astype(np.int8),
        }
    )


def write(load: str, persons: int, path: str) -> None:
    """Save C1 as a wide file, or C2 as a long one."""
    if load == "C1":
        complete(persons, 60).to_csv(path, index_label="person")
    else:
        sparse(persons).to_csv(path, index=False)
