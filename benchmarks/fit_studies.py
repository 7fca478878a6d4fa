"""Item fit under a true model: how often p is below .05, and how often anything is flagged"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

import raschcat as rc
from benchmarks import designs
from benchmarks.designs import Study
from benchmarks.measure import Result
from cat.arrays import Floats, Ints
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.items import item_fit
from itembank.responses import Responses

BANDS = "easy", "middle", "hard"


def ratings(rng: Generator, abilities: Floats, steps: Floats, slopes=1.0) -> Ints:
    """[person, item]: partial credit scores."""
    gains = (abilities[:, None, None] - steps) * np.reshape(slopes, (-1, 1))
    logs = np.pad(gains.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    return (logs + rng.gumbel(size=logs.shape)).argmax(axis=2)


def complete(rng: Generator) -> Study:
    items = np.tile(np.arange(31), (1000, 1))
    return designs.answered(rng, np.linspace(-3, 3, 31), rng.normal(size=1000), items)


def booklets(rng: Generator) -> Study:
    return designs.booklets(rng, persons=1500, blanks=0.0, gap=1.0)


def partial_credit(rng: Generator) -> Study:
    truth = np.linspace(-1.5, 1.5, 10)
    scores = ratings(rng, rng.normal(size=500), truth[:, None] + [-1, 0, 1])
    return Study(Responses.from_codes(scores, [f"q{item}" for item in range(10)]), truth)


def adaptive(rng: Generator) -> Study:
    return designs.adaptive(rng, rng.normal(size=1500), length=20, size=90, reach=2.5)


STUDIES = {
    "complete": (complete, 400, {}),
    "complete, JML": (complete, 200, {"method": "jml"}),
    "booklets": (booklets, 200, {"collected": "fixed"}),
    "partial credit": (partial_credit, 800, {}),
    "adaptive": (adaptive, 100, {"collected": "adaptive"}),
}


def false_alarms(
    design: Callable[[Generator], Study], runs: int, settings: dict[str, str]
) -> tuple[Floats, float]:
    """The percentage of p-values below .05 in each third of the items, and of runs with a flag."""
    p_values, flagged = [], 0
    for seed in range(runs):
        study = design(np.random.default_rng(seed))
        result = item_fit(Basis(rc.calibrate(study.responses, **settings)))
        p_values.append(result.fit_p[np.argsort(study.truth)])
        flagged += result.flagged.any()
    bands = np.array_split(np.array(p_values), len(BANDS), axis=1)
    shares = np.array([np.mean(p[np.isfinite(p)] < 0.05) for p in bands])
    return 100 * shares, 100 * flagged / runs


def run() -> Iterator[Result]:
    for name, study in STUDIES.items():
        shares, flagged = false_alarms(*study)
        for band, share in zip(BANDS, shares, strict=True):
            yield Result(f"p < .05, {name}, {band}", share, "%", 3.5, 6.5)
        yield Result(f"Any flag, {name}", flagged, "% of runs", at_most=3)
