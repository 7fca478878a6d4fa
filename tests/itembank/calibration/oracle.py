"""Simulated answers, and the conditional likelihood by listing every pattern."""

import itertools

import numpy as np
from scipy.special import logsumexp


def simulate(steps, abilities, rng):
    """Partial credit scores as floats, a row per ability."""
    columns = []
    for own in steps:
        logits = np.cumsum(abilities[:, None] - np.atleast_1d(own), axis=1)
        logits = np.column_stack([np.zeros(len(abilities)), logits])
        columns.append((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
    return np.column_stack(columns).astype(float)


def simple(steps, persons=400, seed=1):
    rng = np.random.default_rng(seed)
    return simulate(steps, rng.normal(size=persons), rng)


def enumerated(steps, scores):
    """The log-likelihood, and its gradient and information by the steps laid end to end."""
    tops = [len(own) for own in steps]
    flat = np.concatenate(steps)
    owner = np.repeat(np.arange(len(tops)), tops)
    number = np.concatenate([np.arange(1, top + 1) for top in tops])
    total, gradient, information = 0.0, np.zeros(len(flat)), np.zeros((len(flat), len(flat)))
    for row, count in zip(
        *np.unique(np.nan_to_num(scores, nan=-1), axis=0, return_counts=True), strict=True
    ):
        choices = [range(top + 1) if x >= 0 else [-1] for top, x in zip(tops, row, strict=True)]
        patterns = np.array(list(itertools.product(*choices)))
        passed = (patterns[patterns.sum(axis=1) == row.sum()][:, owner] >= number).astype(float)
        own = row[owner] >= number
        log_gamma = logsumexp(-passed @ flat)
        chance = np.exp(-passed @ flat - log_gamma)
        mean = chance @ passed
        total += count * (-flat[own].sum() - log_gamma)
        gradient += count * (mean - own)
        information += count * ((passed - mean).T * chance) @ (passed - mean)
    return total, gradient, information
