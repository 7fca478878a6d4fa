"""Whether the way that answers were collected lets items be compared."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cat.arrays import Ints
from cat.errors import Problem
from itembank.calibration.scores import Scores, highest
from itembank.calibration.statistics import (
    Statistics,
    first_answers,
    item_set_keys,
)
from itembank.responses import Answers, name_some

COMMON_SETS = 20
ADAPTIVE_SPREAD = 1.5
LEAST_ON_A_FORM = 15
# The share of a form's persons, at each end, who may have got it against the routing rule.
STRAYS = 0.02
# Most designs prove to be linked on the first few persons, and that settles it.
FIRST_TRY = 100


def sign_of_adapting(scores: Scores) -> str:
    """What suggests that people's answers decided which items they got, or "" if nothing does."""
    answers = scores.responses.answers
    tested = np.flatnonzero(np.diff(answers.starts))
    keys = item_set_keys(answers, len(scores.counts))[tested]
    _, sets, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    commonest = np.argsort(-sizes)[:COMMON_SETS]
    if 2 * sizes[commonest].sum() < len(tested) and _score_alike(answers, scores.counts):
        return "people got many different sets of items, and their shares right are much alike"
    # Much rarer sets are forms with a blank or two.
    least = max(LEAST_ON_A_FORM, sizes.max(initial=0) / 5)
    forms = [tested[sets == form] for form in commonest if sizes[form] >= least]
    if len(forms) > 1 and _were_routed(answers, len(scores.counts), forms):
        return "people's scores on the items that all got tell which other items they got"
    return ""


def _score_alike(answers: Answers, counts: Ints) -> bool:
    """Whether raw scores vary little more than by chance. On a fixed test, ability spreads them."""
    categories = np.arange(counts.shape[1])
    means = counts @ categories / np.maximum(counts.sum(axis=1), 1)
    chance = (counts * (categories - means[:, None]) ** 2).sum()
    surplus = answers.sums(answers.codes - means[answers.items])
    return bool((surplus**2).sum() < ADAPTIVE_SPREAD * chance)


def _were_routed(answers: Answers, items: int, forms: list[Ints]) -> bool:
    """Whether the persons on two forms have no score in common on the items that all share."""
    sets = [answers.items[answers.starts[form[0]] : answers.starts[form[0] + 1]] for form in forms]
    shared = np.bincount(np.concatenate(sets), minlength=items) == len(forms)
    totals = answers.sums(answers.codes * shared[answers.items])
    lows, highs = np.transpose([np.quantile(totals[form], [STRAYS, 1 - STRAYS]) for form in forms])
    return bool(highs.min() < lows.max())


def unlinked_subsets(scores: Scores, statistics: Statistics) -> Iterator[Problem]:
    """Name the subsets of items that cannot be put on one scale, if there are several.

    Measures are finite only if a chain of "this person did well on one item and not on the other"
    leads from every item to every other.
    """
    items = np.flatnonzero(statistics.items)
    most = FIRST_TRY
    while True:
        answers = first_answers(scores.responses, statistics.persons, most)
        subsets = _subsets(answers, statistics.counts, "strong")[items]
        if (subsets == subsets[0]).all():
            return
        if most >= statistics.persons.sum():
            break
        most *= 8
    touching = _subsets(answers, statistics.counts, "weak")[items]
    if (touching == touching[0]).all():
        cause = "People's answers always rank these items the same way against the others"
        remedy = "Collect more answers, or leave the smaller subsets out with --ignore."
    else:
        subsets = touching
        cause = "No one with a mixed record answered both these items and the others"
        remedy = "Give some items to both groups, or calibrate each subset on its own."
    labels = dict.fromkeys(subsets.tolist())
    for number, label in enumerate(labels, 1):
        names = name_some([scores.responses.item_ids[item] for item in items[subsets == label]])
        message = f"{cause}, so they are not connected on one scale: {names}."
        yield Problem(message, remedy, f"subset {number} of {len(labels)}")


def _subsets(answers: Answers, counts: Ints, connection: Literal["weak", "strong"]) -> Ints:
    """Each item's component, where a person leads from the items they gained on to those missed."""
    used = counts > 0
    items, persons = answers.items, answers.persons() + len(counts)
    live = used.sum(axis=1)[items] > 0
    gained = live & (answers.codes > used.argmax(axis=1)[items])
    missed = live & (answers.codes < highest(used)[items])
    tails = np.concatenate([items[gained], persons[missed]])
    heads = np.concatenate([persons[gained], items[missed]])
    nodes = len(counts) + len(answers.starts)
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(nodes, nodes)).tocsr()
    return np.asarray(connected_components(graph, connection=connection)[1], np.int64)
