"""Calibration against known difficulties, in seeded studies"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

import raschcat as rc
from benchmarks import designs
from benchmarks.designs import Study
from benchmarks.measure import Result
from cat.arrays import Floats

Design = Callable[[Generator], Study]
# A fit is right if its errors, in units of their SEs, have an RMS below this. Chance gives 1.
RIGHT = 1.6
ENOUGH = 100


def errors(study: Study, **settings) -> tuple[Floats, Floats, Floats]:
    """The true difficulties of the estimated items about their mean, the errors and the SEs."""
    fit = rc.calibrate(study.responses, **settings)
    estimated = np.isfinite(fit.difficulty)
    truth = study.truth[estimated] - study.truth[estimated].mean()
    return truth, fit.difficulty[estimated] - truth, fit.se[estimated]


def studies(design: Design, runs: int) -> Iterator[Study]:
    return (design(np.random.default_rng(seed)) for seed in range(runs))


def coverage(design: Design, runs: int, **settings) -> float:
    """The percentage of 95% intervals that hold the true difficulty."""
    fits = (errors(study, **settings) for study in studies(design, runs))
    return 100 * np.concatenate([np.abs(error) < 1.96 * se for _, error, se in fits]).mean()


def recovery(design: Design, runs: int, **settings) -> tuple[float, Floats, Floats]:
    """The mean slope of estimated on true difficulty, and each item's squared bias and answers."""
    slopes, all_errors, answers = [], [], []
    for study in studies(design, runs):
        fit = rc.calibrate(study.responses, **settings)
        estimated = np.isfinite(fit.difficulty)
        slopes.append(np.polyfit(study.truth[estimated], fit.difficulty[estimated], 1)[0])
        error = fit.difficulty - study.truth
        all_errors.append(error - np.median(error[estimated]))
        answers.append(fit.answered)
    table = np.ma.masked_invalid(all_errors)
    # What chance leaves in a mean of so few runs is no bias.
    squares = table.mean(axis=0) ** 2 - table.var(axis=0, ddof=1) / table.count(axis=0)
    return float(np.mean(slopes)), squares, np.mean(answers, axis=0)


def verdicts(design: Design, runs: int) -> dict[str, int]:
    """How often the default method is right, asks how the answers were collected, or is wrong."""
    counts = dict.fromkeys(("right", "asks", "wrong"), 0)
    for study in studies(design, runs):
        try:
            _, error, se = errors(study)
        except rc.InputError as refusal:
            asks = refusal.problems[0].code == "unknown_collection"
            counts["asks" if asks else "wrong"] += 1
        else:
            counts["right" if np.sqrt(np.mean((error / se) ** 2)) < RIGHT else "wrong"] += 1
    return counts


def complete(rng: Generator) -> Study:
    items = np.tile(np.arange(20), (500, 1))
    return designs.answered(rng, np.linspace(-2, 2, 20), rng.normal(size=500), items)


def sparse(rng: Generator) -> Study:
    items = rng.random((2000, 100)).argsort(axis=1)[:, :10]
    return designs.answered(rng, np.linspace(-2, 2, 100), rng.normal(size=2000), items)


def run() -> Iterator[Result]:
    equivalent = partial(designs.booklets, persons=1500, blanks=0.02, gap=0)
    for name, design in [("complete", complete), ("booklets", equivalent), ("sparse", sparse)]:
        for method in ("cml", "mml"):
            share = coverage(design, 200, method=method)
            yield Result(f"Coverage, {method.upper()}, {name}", share, "%", 93.5, 96.5)

    slope, _, _ = recovery(lambda rng: designs.adaptive(rng, rng.normal(size=20_000)), 10)
    yield Result("Unmarked adaptive: slope", slope, "", 0.97, 1.03, f"{slope:.3f}")
    slope, squares, answers = recovery(
        lambda rng: designs.adaptive(rng, designs.skewed(rng, 20_000)), 10
    )
    yield Result("Skewed people: slope", slope, "", 0.97, 1.03, f"{slope:.3f}")
    # Any likelihood estimate is biased on a handful of answers, whatever the population.
    bias, of_all = (np.sqrt(max(own.mean(), 0)) for own in (squares[answers >= ENOUGH], squares))
    detail = f"items with {ENOUGH} answers or more; {of_all:.2f} over all"
    yield Result("Skewed people: bias", bias, "logits, RMS", at_most=0.05, detail=detail)

    cases: dict[str, Design] = {"Grade pools": partial(designs.grade_pools, persons=5000)}
    for blanks in (0, 0.03, 0.2):
        size = {"persons": 3000, "blanks": blanks}
        cases[f"Two stages, {blanks:.0%} blank"] = partial(designs.two_stage, **size)
        for gap in (0.3, 1.5):
            name = f"Groups {gap} apart, {blanks:.0%} blank"
            cases[name] = partial(designs.booklets, gap=gap, **size)
    for name, design in cases.items():
        counts = verdicts(design, 20)
        sound = 5 * (counts["right"] + counts["asks"])
        yield Result(name, sound, "% sound", at_least=100, detail=f"asks in {counts['asks']} of 20")
    asked = verdicts(equivalent, 100)["asks"]
    yield Result("Equivalent booklets: asks", asked, "%", at_most=2)
