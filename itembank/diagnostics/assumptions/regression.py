"""Logistic regression on cells of persons, for every item at once.

With more than two categories it is the adjacent-category model, as the partial credit model is.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from cat.arrays import Floats

MOST_ITERATIONS = 50
TOLERANCE = 1e-6
LONGEST_STEP = 1.0
# Keeps a coefficient finite where the cells separate perfectly or say nothing of it.
RIDGE = 1e-4


class Regression(NamedTuple):
    coefficients: Floats
    information: Floats
    log_likelihood: Floats


def regress(counts: Floats, offset: Floats, design: Floats, start: Floats) -> Regression:
    """Fit log P = offset + design @ coefficients, up to each cell's constant.

    `counts` and `offset` are by item, cell and category, `design` by cell, category and term, and
    `start` by item and term. An offset of minus infinity rules a category out.
    """
    terms = design.shape[2]
    flat = design.reshape(-1, terms)
    squares = (flat[:, :, None] * flat[:, None, :]).reshape(len(flat), -1)
    sizes = counts.sum(axis=2, keepdims=True)
    coefficients = start.copy()
    information, likelihood = np.empty((len(counts), terms, terms)), np.empty(len(counts))
    live = np.arange(len(counts))
    for _ in range(MOST_ITERATIONS):
        seen, size, now = counts[live], sizes[live], coefficients[live]
        logs = log_softmax(offset[live] + (now @ flat.T).reshape(seen.shape), axis=2)
        likelihood[live] = (seen * np.where(seen > 0, logs, 0)).sum(axis=(1, 2))
        chances = np.exp(logs)
        expected = (size * chances).reshape(len(live), -1)
        means = (chances.transpose(1, 0, 2) @ design).transpose(1, 0, 2)
        information[live] = (expected @ squares).reshape(-1, terms, terms)
        information[live] += RIDGE * np.eye(terms) - (size * means).transpose(0, 2, 1) @ means
        gradient = (seen.reshape(len(live), -1) - expected) @ flat - RIDGE * now
        step = np.linalg.solve(information[live], gradient[..., None])[..., 0]
        length = np.abs(step).max(axis=1, keepdims=True)
        coefficients[live] += step / np.maximum(length / LONGEST_STEP, 1)
        live = live[(step * gradient).sum(axis=1) > TOLERANCE]
        if not len(live):
            break
    return Regression(coefficients, information, likelihood)
