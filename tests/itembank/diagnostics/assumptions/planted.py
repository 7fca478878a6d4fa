"""Data from the model, into which tests plant one fault."""

import numpy as np

import raschcat as rc
from itembank.diagnostics.assumptions import categories, components, dependence, dif, distractors
from itembank.diagnostics.basis import Basis


def draw(random, ability, steps):
    """Scores, given an ability per person or per answer and a row of steps per item."""
    ability = ability.reshape(len(ability), -1, 1)
    logs = np.pad(np.cumsum(ability - steps, axis=2), ((0, 0), (0, 0), (1, 0)))
    return (logs + random.gumbel(size=logs.shape)).argmax(axis=2).astype(float)


def setting(seed, persons=1000, items=20, thresholds=(0,)):
    """A generator, an ability for each answer, steps, and two groups of unequal ability."""
    random = np.random.default_rng(seed)
    groups = np.where(np.arange(persons) < 0.6 * persons, "a", "b")
    ability = random.normal(np.where(groups == "a", 0.2, -0.3), 1.1)
    steps = random.permutation(np.linspace(-1.5, 1.5, items))[:, None] + thresholds
    return random, np.tile(ability[:, None], items), steps, groups


def in_booklets(scores):
    """Each person keeps two of four blocks."""
    persons, items = np.indices(scores.shape)
    return np.where((persons - items) % 4 < 2, scores, np.nan)


def basis_of(data):
    return Basis(rc.calibrate(data))


def found(basis, groups):
    """Every finding, worst first."""
    contrasts = components.components(basis)
    ranked = [
        *components.findings(contrasts),
        *dependence.findings(dependence.dependence(basis), contrasts),
        *dif.findings(dif.dif(basis, groups)),
        *categories.findings(categories.categories(basis)),
        *distractors.findings(distractors.distractors(basis)),
    ]
    return sorted(ranked, key=lambda one: -one.weight)
