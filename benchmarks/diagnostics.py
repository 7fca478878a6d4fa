"""Diagnostics: planted faults, false alarms, and CPU time against reading and fitting"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import raschcat as rc
from benchmarks.loads import write
from benchmarks.measure import Result, seconds

PERSONS, ITEMS, RUNS = 1_000, 30, 40
PLANTED = 12
# The code of the finding that should come first.
FAULTS = {
    "flat item": "item_misfit",
    "wrong key": "wrong_key",
    "DIF": "dif",
    "dependent pair": "dependent_items",
    "second dimension": "second_dimension",
}
PARTS = ("findings", "items", "persons", "score_table", "andersen")


def run() -> Iterator[Result]:
    with threadpool_limits(1):
        for fault in FAULTS:
            share = np.mean([heads(fault, seed) for seed in range(RUNS)])
            yield Result(f"{fault} comes first", 100 * float(share), "%", at_least=90)
        share = np.mean([is_clean(seed) for seed in range(5 * RUNS)])
        yield Result("clean data, no warning", 100 * float(share), "%", at_least=90)
        yield from timings()


def timings() -> Iterator[Result]:
    for load, persons in [("C1", 100_000), ("C2", 50_000)]:
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "answers.csv"))
            write(load, persons, path)
            fitting, both = seconds(partial(_fit, path), partial(_diagnose, path), rounds=3)
        detail = f"{both - fitting:.2f} s against {fitting:.2f} s"
        yield Result(
            f"Diagnosing {load}", both / fitting - 1, "× the fit", at_most=3, detail=detail
        )


def heads(fault: str, seed: int) -> bool:
    """Whether the first finding is this fault and, if one item has it, names that item."""
    return any(
        first.code == FAULTS[fault]
        and (fault == "second dimension" or f'"item{PLANTED}"' in first.message)
        for first in planted(fault, seed).findings[:1]
    )


def is_clean(seed: int) -> bool:
    return all(finding.severity == "note" for finding in planted(None, seed).findings)


def planted(fault: str | None, seed: int) -> rc.Diagnosis:
    """The diagnosis of a four-choice test, taken by two groups of unequal ability."""
    rng = np.random.default_rng(seed)
    focal = rng.random(PERSONS) < 0.5
    ability = rng.normal(size=PERSONS) + np.where(focal, -0.25, 0.25)
    difficulty = np.linspace(-2, 2, ITEMS)
    logits = ability[:, None] - difficulty
    if fault == "flat item":
        logits[:, PLANTED] *= 0.2
    elif fault == "DIF":
        logits[:, PLANTED] -= 1.2 * focal
    elif fault == "second dimension":
        other = 0.3 * ability + np.sqrt(1 - 0.3**2) * rng.normal(size=PERSONS)
        logits[:, ::2] = other[:, None] - difficulty[::2]
    right = rng.logistic(size=logits.shape) < logits
    if fault == "dependent pair":
        copied = rng.random(PERSONS) < 0.6
        right[copied, PLANTED + 1] = right[copied, PLANTED]

    ids, letters = [f"item{item}" for item in range(ITEMS)], np.array(list("ABCD"))
    key = rng.integers(4, size=ITEMS)
    choices = (key + np.where(right, 0, rng.integers(1, 4, right.shape))) % 4
    if fault == "wrong key":
        key[PLANTED] = (key[PLANTED] + 1) % 4
    responses = rc.read_responses(
        pd.DataFrame(letters[choices], columns=ids).assign(group=np.where(focal, "b", "a")),
        key=dict(zip(ids, letters[key].tolist(), strict=True)),
        person_columns=["group"],
    )
    return rc.diagnose(rc.calibrate(responses))


def _fit(path: str) -> rc.Calibration:
    return rc.calibrate(rc.read_responses(path))


def _diagnose(path: str) -> None:
    diagnosis = rc.diagnose(_fit(path))
    for part in PARTS:
        getattr(diagnosis, part)
