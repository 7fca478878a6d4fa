"""Whether the way that answers were collected lets items be compared."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cat.arrays import Floats, Ints
from cat.errors import Problem
from itembank.calibration.fitting.statistics import (
    Statistics,
    first_answers,
    item_set_keys,
)
from itembank.calibration.screening.scores import Scores
from itembank.calibration.screening.suspects import highest
from itembank.interfaces import option
from itembank.responses import Answers, name_some

COMMON_SETS = 20
ADAPTIVE_SPREAD = 1.5
LEAST_ON_A_FORM = 15
BANDS = 20
PER_BAND = 200
# Standard errors by which answers must offset each other.
SURE = 3.0
# The share of a form's persons, at each end, who may have got it against the routing rule.
STRAYS = 0.02
# Most designs prove to be linked on the first few persons, and that settles it.
FIRST_TRY = 100
SIGN_OF_ADAPTING = "people got many different sets of items, and their shares right are much alike"
SIGN_OF_ROUTING = "people's scores on the items that all got tell which other items they got"
Connection = Literal["weak", "strong"]


def looks_adaptive(scores: Scores) -> bool:
    """Whether people got many different item sets, which tell more of their scores than chance can.

    Among people of like ability, answers to items that were fixed beforehand are independent, and
    any difference in ability makes them agree. Only adapting makes them offset each other: a right
    answer brings a harder item.
    """
    answers, counts = scores.responses.answers, scores.counts
    categories = np.arange(counts.shape[1])
    means = counts @ categories / np.maximum(counts.sum(axis=1), 1)
    chance = (counts * (categories - means[:, None]) ** 2).sum()
    surplus = answers.sums(answers.codes - means[answers.items])
    if surplus @ surplus >= ADAPTIVE_SPREAD * chance:
        return False
    return has_many_sets(scores) and _offset_each_other(answers, means)


def has_many_sets(scores: Scores) -> bool:
    """Whether most people had none of the commonest item sets."""
    tested, _, sizes = item_sets(scores)
    return bool(2 * np.sort(sizes)[-COMMON_SETS:].sum() < len(tested))


def _offset_each_other(answers: Answers, means: Floats) -> bool:
    """Whether a person's residuals are negatively correlated, once their item set is allowed for.

    Persons are banded by the mean score of their items, and each band's mean residual is removed.
    """
    items, lengths = answers.items, np.diff(answers.starts)
    residuals = answers.codes - means[items]
    sums, shares = answers.sums(residuals), 1 / np.maximum(lengths, 1)
    ease = answers.sums(means[items]) * shares
    bands = np.argsort(np.argsort(ease)) * min(BANDS, len(ease) // PER_BAND + 1) // len(ease)
    level = np.bincount(bands, sums) / np.maximum(np.bincount(bands, lengths), 1)
    residuals -= np.repeat(level[bands], lengths)
    products = answers.sums(residuals) ** 2 - answers.sums(residuals**2)
    return bool(products.sum() < -SURE * np.sqrt(products @ products))


def were_routed(scores: Scores) -> bool:
    """Whether people on two common forms have no score in common on the items that all share."""
    tested, sets, sizes = item_sets(scores)
    # Much rarer sets are forms with a blank or two.
    least = max(LEAST_ON_A_FORM, sizes.max(initial=0) / 5)
    commonest = np.argsort(-sizes)[:COMMON_SETS]
    forms = [tested[sets == form] for form in commonest if sizes[form] >= least]
    return len(forms) > 1 and _apart(scores.responses.answers, len(scores.counts), forms)


def item_sets(scores: Scores) -> tuple[Ints, Ints, Ints]:
    """The persons with any answer, the number of each one's item set, and each set's size."""
    answers = scores.responses.answers
    tested = np.flatnonzero(np.diff(answers.starts))
    keys = item_set_keys(answers, len(scores.counts))[tested]
    return tested, *np.unique(keys, return_inverse=True, return_counts=True)[1:]


def _apart(answers: Answers, items: int, forms: list[Ints]) -> bool:
    sets = [answers.items[answers.starts[form[0]] : answers.starts[form[0] + 1]] for form in forms]
    shared = np.bincount(np.concatenate(sets), minlength=items) == len(forms)
    totals = answers.sums(answers.codes * shared[answers.items])
    lows, highs = np.transpose([np.quantile(totals[form], [STRAYS, 1 - STRAYS]) for form in forms])
    return bool(highs.min() < lows.max())


def unlinked_subsets(
    scores: Scores, statistics: Statistics, connection: Connection
) -> Iterator[Problem]:
    """Name the subsets of items that cannot be put on one scale, if there are several.

    CML and JML need a "strong" connection: a chain of "this person did well on one item and not
    on the other" from every item to every other. For MML, any chain of persons will do.
    """
    items = np.flatnonzero(statistics.items)
    most = FIRST_TRY
    while True:
        answers = first_answers(scores.responses, statistics.persons, most)
        subsets = _subsets(answers, statistics, connection)[items]
        if (subsets == subsets[0]).all():
            return
        if most >= statistics.persons.sum():
            break
        most *= 8
    touching = _subsets(answers, statistics, "weak")[items]
    if (touching == touching[0]).all():
        cause = "People's answers always rank these items the same way against the others"
        remedy = f"Collect more answers, or leave the smaller subsets out with {option('drop')}."
    else:
        subsets = touching
        cause = "No one with a mixed record answered both these items and the others"
        remedy = "Give some items to both groups, or calibrate each subset on its own."
    labels = dict.fromkeys(subsets.tolist())
    for number, label in enumerate(labels, 1):
        names = name_some([scores.responses.item_ids[item] for item in items[subsets == label]])
        message = f"{cause}, so they are not connected on one scale: {names}."
        yield Problem(message, remedy, f"subset {number} of {len(labels)}", code="not_connected")


def _subsets(answers: Answers, statistics: Statistics, connection: Connection) -> Ints:
    """Each item's component, where a person leads from the items they gained on to those missed.

    Anchors are on one scale already, so a ring joins them.
    """
    used, anchors = statistics.possible, np.flatnonzero(statistics.anchored)
    items, persons = answers.items, answers.persons() + len(used)
    live = used.sum(axis=1)[items] > 0
    gained = live & (answers.codes > used.argmax(axis=1)[items])
    missed = live & (answers.codes < highest(used)[items])
    tails = np.concatenate([items[gained], persons[missed], anchors])
    heads = np.concatenate([persons[gained], items[missed], np.roll(anchors, 1)])
    nodes = len(used) + len(answers.starts)
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(nodes, nodes)).tocsr()
    return np.asarray(connected_components(graph, connection=connection)[1], np.int64)
