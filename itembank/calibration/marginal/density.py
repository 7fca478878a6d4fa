"""One group's distribution of ability, fitted to its likelihoods on a grid of abilities.

The log density is a sum of terms. θ and θ² make it normal. A fitted shape adds a bend at every
logit, each rounded so that the sum over the grid stays exact.
"""

from typing import NamedTuple

import numpy as np

from cat.arrays import Floats
from itembank.calibration.marginal.sums import FLOOR

KNOTS = np.arange(-7.0, 8.0)
SHARPNESS = 3.0
# The prior SD of a bend. It leaves the density normal wherever the answers say nothing.
USUAL_BEND = 2.0
# A hundredth of a person from N(0, 2²) joins each group, so that its mean and SD are never 0 or ∞.
GHOST = 0.01
GHOST_SD = 2.0
MOST_ITERATIONS = 100
MOST_HALVINGS = 30
TOLERANCE = 1e-8


class Density(NamedTuple):
    """A fitted density, and what it makes of the group's cells."""

    coefficients: Floats
    weights: Floats  # by node, summing to 1
    marginals: Floats  # by cell
    log_likelihood: float
    penalty: float


class Family:
    """The densities that can be fitted on these nodes."""

    def __init__(self, nodes: Floats, *, shaped: bool) -> None:
        knots = KNOTS if shaped else KNOTS[:0]
        self.nodes, self.shaped, self.spacing = nodes, shaped, float(nodes[1] - nodes[0])
        self.terms = _terms(nodes, knots)
        self.ridge = np.concatenate([[0.0, 0.0], np.full(len(knots), USUAL_BEND**-2)])
        points, weights = np.polynomial.hermite_e.hermegauss(20)
        self.ghost = _terms(GHOST_SD * points, knots) @ weights / weights.sum()

    def standard(self) -> Floats:
        """The coefficients of N(0, 1)."""
        return np.where(np.arange(len(self.terms)) == 1, -0.5, 0.0)

    def fit(self, likelihoods: Floats, sizes: Floats, start: Floats) -> tuple[Density, Floats]:
        """The best density by Newton's method, and a root R of its covariance R R′."""
        density = self._at(start, likelihoods, sizes)
        for _ in range(MOST_ITERATIONS):
            gradient, root = self._derivatives(density, likelihoods, sizes)
            direction = gradient @ root
            if direction @ direction < TOLERANCE:
                break
            step = root @ direction
            for _ in range(MOST_HALVINGS):
                trial = self._at(density.coefficients + step, likelihoods, sizes)
                if trial.log_likelihood - trial.penalty > density.log_likelihood - density.penalty:
                    break
                step /= 2
            else:
                break  # what is left to gain is below rounding error
            density = trial
        return density, root

    def _at(self, coefficients: Floats, likelihoods: Floats, sizes: Floats) -> Density:
        logs = coefficients @ self.terms
        log_total = np.logaddexp.reduce(logs)
        weights = np.exp(np.maximum(logs - log_total, FLOOR))
        marginals = likelihoods @ weights
        ghost = self.ghost @ coefficients - log_total - np.log(self.spacing)
        penalty = self.ridge @ coefficients**2 / 2 - GHOST * ghost
        return Density(coefficients, weights, marginals, sizes @ np.log(marginals), penalty)

    def _derivatives(
        self, density: Density, likelihoods: Floats, sizes: Floats
    ) -> tuple[Floats, Floats]:
        weights, marginals = density.weights, density.marginals
        centres = self.terms @ weights
        terms = self.terms - centres[:, None]
        persons = weights * ((sizes / marginals) @ likelihoods)
        means = (likelihoods @ (terms * weights).T) * (np.sqrt(sizes) / marginals)[:, None]
        surplus = (sizes.sum() + GHOST) * weights - persons
        information = (terms * surplus) @ terms.T + means.T @ means + np.diag(self.ridge)
        # Far from the maximum some curvatures have the wrong sign. Their size still sets the step.
        values, vectors = np.linalg.eigh(information)
        gradient = terms @ persons + GHOST * (self.ghost - centres)
        gradient -= self.ridge * density.coefficients
        return gradient, vectors / np.sqrt(np.maximum(np.abs(values), 1e-10))


def _terms(nodes: Floats, knots: Floats) -> Floats:
    turns = SHARPNESS * (nodes - knots[:, None]) / 2
    return np.vstack([nodes, nodes**2, np.logaddexp(turns, -turns) / SHARPNESS])
