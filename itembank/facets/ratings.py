"""Many-facet Rasch: the facets and the rating scales, by MML or JML."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cat.arrays import Flags, Floats, Ints
from cat.errors import InputError, Problem
from itembank.calibration.fitting.statistics import item_set_keys
from itembank.calibration.marginal.mml import LARGEST_SD
from itembank.calibration.methods.conditional import Cells
from itembank.facets.layout import Layout, Solution, unbounded
from itembank.facets.likelihoods import JointRatings, MarginalRatings
from itembank.facets.observations import Observations, distinct
from itembank.facets.plan import Plan
from itembank.facets.reading import declare_missing
from itembank.responses import Answers

MOST_CATEGORIES = 101
MOST_CELLS = 600_000
# Assignment is uneven if an element's persons differ from the rest by this many SDs, beyond chance.
UNEVEN, LEVEL = 0.2, 0.001
# An item has a shorter scale than the others if this many ratings are missed beyond its range.
MISSED = 15


@dataclass(frozen=True, eq=False)
class RatingFit:
    """`posterior` has each person's EAP and its SD, and `population` their mean and SD, in MML."""

    layout: Layout
    solution: Solution
    used: Flags
    origin: int
    expected: Floats
    twins: Ints
    posterior: Floats | None = None
    population: tuple[float, float] | None = None

    @property
    def log_weights(self) -> Floats:
        """[scale, category], level at the two ends."""
        return np.where(self.used, np.append(self.solution.values, 0.0)[self.layout.bends], -np.inf)

    def thresholds(self) -> tuple[Floats, Floats]:
        """[scale, step] and their SEs. A step beside a category that no one used has none."""
        below, above = self.layout.bends[:, :-1], self.layout.bends[:, 1:]
        values, joint = np.append(self.solution.values, 0), np.pad(self.solution.covariance, (0, 1))
        errors = np.sqrt(joint[below, below] + joint[above, above] - 2 * joint[below, above])
        known = np.where(self.used[:, :-1] & self.used[:, 1:], 1.0, np.nan)
        return (values[below] - values[above]) * known, errors * known

    def unevenly_assigned(self) -> bool:
        """Whether some element met abler or weaker persons than a draw from all would give it."""
        if self.posterior is None or not np.nanstd(ability := self.posterior[0]) > 0:
            return False
        plan, persons = self.layout.plan, np.isfinite(ability).sum()
        data, standard = plan.data, (ability - np.nanmean(ability)) / np.nanstd(ability)
        critical = -ndtri(LEVEL / 2 / (plan.size + len(plan.facets)))
        for facet in plan.facets:
            width = len(data.ids[facet])
            pairs = data.elements[0] * width + data.elements[facet]
            person = (pairs := distinct(pairs, len(ability) * width)) // width
            element = pairs - person * width
            met, total = np.bincount(element), np.abs(np.bincount(element, standard[person]))
            variance = met * (1 - met / persons)
            if (total > np.maximum(critical * variance**0.5, UNEVEN * variance) + 1e-6).any():
                return True
        return False

    def has_shorter_scale(self, facet: int) -> bool:
        """Whether an element of this facet never has ratings at an end where many are expected."""
        members, shape = self.layout.plan.members[facet], self.expected.shape[1]
        seen, expected = np.zeros((2, members.max() + 1, shape))
        np.add.at(seen, members, self.layout.counts)
        np.add.at(expected, members, self.expected)
        beyond = (seen.cumsum(axis=1) == 0) | (seen[:, ::-1].cumsum(axis=1)[:, ::-1] == 0)
        return bool(((expected * beyond).sum(axis=1) > MISSED).any())


def scales_of(data: Observations, by: int | None) -> Ints:
    """Each row's rating scale."""
    return np.zeros_like(data.scores) if by is None else data.elements[by]


def categories_used(data: Observations, by: int | None, origin: int, width: int) -> Ints:
    """How many ratings there are, by [scale, category]."""
    scales = 1 if by is None else len(data.ids[by])
    cells = scales_of(data, by) * width + data.scores - origin
    return np.bincount(cells, minlength=scales * width).reshape(scales, width)


def refuse_stray_codes(data: Observations) -> None:
    """A code far above the rest is most likely one for no rating."""
    low, top = int(data.scores.min()), int(data.scores.max())
    below = int(data.scores[data.scores < top].max(initial=low))
    gap, nines = top - below, set(str(top)) == {"9"}
    if (gap > 1 and nines) or (gap > 2 and 2 * gap >= top - low):
        message = f"The ratings jump from {below} to {top}."
        remedy = f"{declare_missing()} Otherwise number the categories in steps of 1."
        raise InputError(Problem(message, remedy, code="suspect_scoring"), data.source)
    if top - low >= MOST_CATEGORIES:
        message = f"The ratings run from {low} to {top}, over {MOST_CATEGORIES} categories."
        remedy = "Join some, or use a model for counts."
        raise InputError(Problem(message, remedy, code="limit_exceeded"), data.source)


def fit_ratings(plan: Plan, by: int | None, method: str, bias_correction: bool) -> RatingFit:
    """`by` is the facet whose elements each have a scale of their own."""
    data, origin = plan.data, int(plan.data.scores.min())
    scores = data.scores - origin
    width = int(scores.max()) + 1
    if plan.count * width * max(1, width / 20) > MOST_CELLS:
        message = f"{plan.count:,} combinations of elements with {width} categories are too many."
        remedy = "Leave out a facet, or join categories."
        raise InputError(Problem(message, remedy, code="limit_exceeded"), data.source)
    counts = np.bincount(plan.combination * width + scores, minlength=plan.count * width)
    totals = categories_used(data, by, origin, width)
    used, scales = totals > 0, np.zeros(plan.count, np.int64) if by is None else plan.members[by]
    layout = Layout(plan, counts.reshape(-1, width), scales, used)
    start = np.zeros(layout.size + 1)
    for scale in np.flatnonzero(used.any(axis=1)):
        own = np.flatnonzero(used[scale])
        logs = np.log(totals[scale, own])
        start[layout.bends[scale, own]] = logs - np.interp(own, own[[0, -1]], logs[[0, -1]])
    cells, persons, cell_of = _cells(plan, scores)
    twins, firsts = np.arange(len(data.ids[0])), np.zeros(len(cells.sizes), np.int64)
    firsts[cell_of] = persons
    twins[persons] = firsts[cell_of]
    likelihood = (MarginalRatings if method == "mml" else JointRatings)(cells, layout)
    solution = layout.solve(likelihood, start[:-1])
    expected = likelihood.at(layout.log_weights(solution.values), full=False).expected
    if isinstance(likelihood, JointRatings):
        length = len(scores) / len(persons)
        shrink = (length - 1) / length if bias_correction else 1.0
        values, covariance, peak = solution
        solution = Solution(values * shrink, covariance * shrink, peak)
        return RatingFit(layout, solution, used, origin, expected, twins)
    (fitted,), nodes = likelihood.fitted, likelihood.family.nodes
    powers = np.array([nodes, nodes**2]) * fitted.density.weights
    mean, square = powers.sum(axis=1)
    if (sd := float(square - mean**2) ** 0.5) > LARGEST_SD:
        raise unbounded()
    eap, squares = powers @ fitted.likelihoods.T / fitted.density.marginals
    posterior = np.full((2, len(data.ids[0])), np.nan)
    posterior[:, persons] = eap[cell_of], np.sqrt(np.maximum(squares - eap**2, 0.0))[cell_of]
    solution = solution._replace(log_likelihood=likelihood.log_likelihood)
    return RatingFit(layout, solution, used, origin, expected, twins, posterior, (float(mean), sd))


def _cells(plan: Plan, scores: Ints) -> tuple[Cells, Ints, Ints]:
    """Persons with the same combinations and total, the persons rated, and the cell of each."""
    lengths = np.bincount(plan.data.elements[0])
    persons, order = np.flatnonzero(lengths), np.argsort(plan.data.elements[0], kind="stable")
    starts = np.append(0, np.cumsum(lengths[persons]))
    answers = Answers(starts, plan.combination[order].astype(np.int32), scores[order].astype("i1"))
    keys = item_set_keys(answers, plan.count)
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    totals = plan.data.sums(0, scores)[persons].astype(np.int64)
    width = int(totals.max()) + 1
    keys, cell_of, sizes = np.unique(
        firsts[sets] * width + totals, return_inverse=True, return_counts=True
    )
    firsts, totals = np.divmod(keys, width)
    return Cells(starts[firsts], starts[firsts + 1], answers.items, totals, sizes), persons, cell_of
