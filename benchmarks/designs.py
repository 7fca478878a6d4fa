"""Right/wrong answers collected in different ways, from items whose difficulties are known."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from cat.arrays import Floats, Ints
from itembank.responses import Responses


class Study(NamedTuple):
    responses: Responses
    truth: Floats


def answered(rng: Generator, truth: Floats, abilities: Floats, items: Ints, blanks=0.0) -> Study:
    """Answers to items[person], with this share of them left blank."""
    return _study(rng, truth, items, _answers(rng, truth, abilities, items), blanks)


def adaptive(
    rng: Generator, abilities: Floats, starts=0.0, length=15, size=150, reach=3.0
) -> Study:
    """Each item is one of those nearest to a running estimate, which begins at `starts`."""
    truth, persons = np.linspace(-reach, reach, size), np.arange(len(abilities))
    aim = starts + np.zeros(len(abilities))
    handicap = rng.random((len(abilities), size), np.float32) / 2
    items, scores = np.zeros((2, len(abilities), length), int)
    for position in range(length):
        items[:, position] = item = (np.abs(truth - aim[:, None]) + handicap).argmin(axis=1)
        handicap[persons, item] = np.inf
        scores[:, position] = rng.random(len(item)) < expit(abilities - truth[item])
        aim += (scores[:, position] - expit(aim - truth[item])) * 4 / (position + 3)
    return _study(rng, truth, items, scores, 0.0)


def two_stage(rng: Generator, persons: int, blanks: float) -> Study:
    """Ten items for all, whose score leads to ten easy or ten hard ones."""
    truth = np.concatenate([np.linspace(-1, 1, 10) + shift for shift in (0, -1, 1)])
    abilities, first = rng.normal(size=persons), np.tile(np.arange(10), (persons, 1))
    scores = _answers(rng, truth, abilities, first)
    second = first + 10 + 10 * (scores.sum(axis=1, keepdims=True) > 5)
    scores = np.hstack([scores, _answers(rng, truth, abilities, second)])
    return _study(rng, truth, np.hstack([first, second]), scores, blanks)


def booklets(rng: Generator, persons: int, blanks: float, gap: float, groups=3) -> Study:
    """Booklets of 20 items that overlap by half, for groups whose means are `gap` apart."""
    truth = np.linspace(-2, 2, 10 * groups + 10)
    group = np.arange(persons) % groups
    abilities = rng.normal(gap * (group - group.mean()))
    return answered(rng, truth, abilities, 10 * group[:, None] + np.arange(20), blanks)


def grade_pools(rng: Generator, persons: int, length=5, sd=0.7) -> Study:
    """A few random items from the pool of the person's grade. Five grades lie a logit apart."""
    truth, grade = np.linspace(-3, 3, 120), np.arange(persons) % 5
    items = 20 * grade[:, None] + rng.random((persons, 40)).argsort(axis=1)[:, :length]
    return answered(rng, truth, rng.normal(grade - 2, sd), items)


def skewed(rng: Generator, persons: int) -> Floats:
    """Abilities with mean 0, SD 1 and a long upper tail."""
    return (rng.gamma(2, size=persons) - 2) / np.sqrt(2)


def _answers(rng: Generator, truth: Floats, abilities: Floats, items: Ints) -> Ints:
    return (rng.random(items.shape) < expit(abilities[:, None] - truth[items])).astype(int)


def _study(rng: Generator, truth: Floats, items: Ints, scores: Ints, blanks: float) -> Study:
    persons = np.repeat(np.arange(len(items)), items.shape[1])
    codes = np.where(rng.random(items.shape) < blanks, -1, scores).ravel()
    ids = [f"q{item}" for item in range(len(truth))], [f"p{n}" for n in range(len(items))]
    return Study(Responses.from_answers(persons, items.ravel(), codes, *ids), truth)
