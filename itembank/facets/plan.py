"""The judging plan: which elements met, and whether that lets all of them be compared."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack, null_space
from scipy.sparse import csr_array

from cat.arrays import Flags, Floats, Ints
from cat.errors import InputError, Problem
from itembank.facets.observations import Observations, combinations
from itembank.responses import name_some

MOST_PARAMETERS = 5_000
MOST_SUBSETS_NAMED = 10
# Against the largest, an eigenvalue below this is rounding error.
FLAT = 1e-10
# More rows never undo a link, so a plan is first tried on this many.
FIRST_ROWS = 20_000


class Plan:
    """Each combination of elements, the person aside, is one item to the likelihoods.

    A parameter is an element's distance from its facet's busiest. columns[facet][element] is its
    place, or -1. `shifts`, by [combination, parameter], adds them up. The list of a facet's
    `columns`, `members` or `used` elements is found by its number, which starts at 1.
    """

    def __init__(self, data: Observations) -> None:
        self.data, self.facets = data, range(1, len(data.names))
        self.combination, self.count = combinations(data.elements[1:])
        example = np.zeros(self.count, np.int64)
        example[self.combination] = np.arange(len(self.combination))
        self.members = {facet: data.elements[facet][example] for facet in self.facets}
        self.used: dict[int, Flags] = {}
        self.columns: dict[int, Ints] = {}
        self.size = 0
        for facet in self.facets:
            rows = data.counts[facet]
            self.used[facet] = rows > 0
            free = self.used[facet] & (np.arange(len(rows)) != rows.argmax())
            self.columns[facet] = np.where(free, self.size + np.cumsum(free) - 1, -1)
            self.size += int(free.sum())
        check_size(self.size)
        places = np.array([self.columns[facet][self.members[facet]] for facet in self.facets])
        cells = np.nonzero(places >= 0)[1], places[places >= 0]
        self.shifts = csr_array((np.ones(len(cells[0])), cells), shape=(self.count, self.size))

    def by_person(self, values: Floats) -> csr_array:
        """[person, parameter]: the sums of these values over the rows in which both take part."""
        cells = self.data.elements[0][: len(values)], self.combination[: len(values)]
        shape = len(self.data.ids[0]), self.count
        return csr_array((values, cells), shape=shape) @ self.shifts

    def products(self, weights: Floats) -> Floats:
        """The information among the parameters if persons were known, and rows weighed so much."""
        totals = np.bincount(self.combination[: len(weights)], weights, self.count).astype(float)
        return np.asarray((self.shifts.T @ scaled(self.shifts, totals)).toarray())

    def within_persons(self, weights: Floats) -> Floats:
        """What is left of `products` once every person has a measure of their own.

        Rows past the last of the `weights` have none.
        """
        own = np.bincount(self.data.elements[0][: len(weights)], weights, len(self.data.ids[0]))
        return self.products(weights) - lost(self.by_person(weights), own.astype(float))

    def centred(self, facet: int, values: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """A facet's measures about their mean, and their SEs. An unused element has NaN."""
        used, columns = self.used[facet], self.columns[facet]
        measures, free = np.append(values, 0.0)[columns], columns >= 0
        block = covariance[np.ix_(columns[free], columns[free])]
        variances = np.full(len(used), block.sum() / used.sum() ** 2)
        variances[free] += block.diagonal() - 2 * block.sum(axis=1) / used.sum()
        measures -= measures[used].mean()
        return np.where(used, measures, np.nan), np.where(used, np.abs(variances) ** 0.5, np.nan)

    def refuse_unlinked(self, linking: Floats | None, remedy: str) -> None:
        """Stop if the plan leaves a difference between two elements of a facet undetermined.

        Paths between elements do not prove the opposite once there are three facets: raters who
        each keep to one task are joined through persons. So the rank of the design decides.
        `linking` is 1 where a row's person can link elements, or None if subsets are equally able.
        """
        if not self.size:
            return
        rows = len(self.combination)
        least = FLAT * rows

        def is_linked(matrix: Floats) -> bool:
            return bool(matrix.max() > least and lapack.dpstrf(matrix, tol=least)[2] == self.size)

        if linking is None:
            totals = self.shifts.T @ np.bincount(self.combination)
            matrix = self.products(np.ones(rows)) - np.outer(totals, totals) / rows
        elif rows > 10 * FIRST_ROWS and is_linked(self.within_persons(linking[:FIRST_ROWS])):
            return
        else:
            matrix = self.within_persons(linking)
        if not is_linked(matrix):
            slack = np.eye(self.size) if matrix.max() <= least else null_space(matrix, FLAT)
            raise InputError(self._subsets(slack, remedy), self.data.source)

    def _subsets(self, slack: Floats, remedy: str) -> Iterator[Problem]:
        """Elements can be compared if every change that the data allow moves them alike."""
        change = np.append(slack @ np.random.default_rng(0).normal(size=slack.shape[1]), 0.0)
        for facet in self.facets:
            used = np.flatnonzero(self.used[facet])
            moved = change[self.columns[facet][used]]
            order = np.argsort(moved)
            groups = np.split(used[order], np.flatnonzero(np.diff(moved[order]) > 1e-7) + 1)
            if len(groups) > 1:
                ids = self.data.ids[facet]
                subsets = "; ".join(
                    f"({number}) {name_some([ids[k] for k in sorted(group)])}"
                    for number, group in enumerate(sorted(groups, key=min)[:MOST_SUBSETS_NAMED], 1)
                )
                message = (
                    f"The plan is not connected, extreme scores aside. These fall into "
                    f"{len(groups):,} subsets that cannot be compared: {subsets}."
                )
                yield Problem(message, remedy, self.data.names[facet], code="not_connected")


def scaled(matrix: csr_array, by_row: Floats) -> csr_array:
    """The matrix with each row multiplied by a number."""
    values = matrix.data * np.repeat(by_row, np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def lost(cross: csr_array, information: Floats) -> Floats:
    """The information that goes into measuring persons, who each have this much of their own."""
    return np.asarray((cross.T @ scaled(cross, 1 / np.maximum(information, 1e-300))).toarray())


def check_size(parameters: int) -> None:
    if parameters > MOST_PARAMETERS:
        message = f"There are {parameters:,} elements and steps to estimate, persons aside."
        remedy = f"Measure at most {MOST_PARAMETERS:,} at a time."
        raise InputError(Problem(message, remedy, code="limit_exceeded"))
