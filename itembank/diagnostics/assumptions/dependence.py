"""Local dependence: pairs of items that agree more than ability explains, by Yen's Q3."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Floats, Indices, Ints
from cat.compiled import kernel
from itembank.diagnostics.assumptions.components import Components
from itembank.diagnostics.assumptions.evidence import critical_z
from itembank.diagnostics.assumptions.sample import mean_length, sample
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.ranked import DEPENDENT_PAIR, Ranked
from itembank.reports.finding import Finding, listed

if TYPE_CHECKING:
    import pandas as pd

LEAST_EXCESS = 0.2
LEAST_PERSONS = 20
# With this many persons to a pair, Q3 has an error of about 0.015.
ENOUGH_PERSONS = 5000
MOST_PRODUCTS = 200_000_000
PAIRS_SHOWN = 30
_SUMS = 8


@dataclass(frozen=True, eq=False)
class Dependence:
    """Matrices over `ids`. Q3 is NaN for a pair that too few `persons` answered.

    `z` tests each pair against the slightly negative value that the model expects of it.
    `sampled` is how many persons were used.
    """

    ids: tuple[str, ...]
    q3: Floats
    mean: float
    z: Floats
    persons: Ints
    flagged: Flags
    sampled: int

    @property
    def testlets(self) -> list[tuple[str, ...]]:
        """The sets of items that dependent pairs join."""
        return [tuple(self.ids[item] for item in members) for members in _joined(self.flagged)]

    @property
    def table(self) -> "pd.DataFrame":
        """The dependent pairs and the next highest, highest first."""
        import pandas as pd

        pairs = np.nonzero(np.triu(np.isfinite(self.q3), 1))
        order = np.lexsort((-self.z[pairs], ~self.flagged[pairs]))
        shown = order[: max(PAIRS_SHOWN, self.flagged[pairs].sum())]
        at = pairs[0][shown], pairs[1][shown]
        ids = np.array(self.ids, object)
        columns = {"item": ids[at[0]], "other_item": ids[at[1]], "persons": self.persons[at]}
        excess = {"q3": self.q3[at], "above_mean": self.q3[at] - self.mean, "z": self.z[at]}
        return pd.DataFrame(columns | excess | {"flagged": self.flagged[at]})


def dependence(basis: Basis) -> Dependence:
    """Correlate raw residuals at ML measures, over the non-extreme persons who answered both."""
    length = mean_length(basis)
    enough = ENOUGH_PERSONS * max(basis.estimated.sum() / length, 1) ** 2
    columns, answers, mean, variance = sample(
        basis, int(min(enough, 2 * MOST_PRODUCTS / length**2))
    )
    sums = np.zeros((len(columns), len(columns), _SUMS))
    _sum_pairs(answers.starts, answers.items, answers.codes - mean, variance, sums)
    n, x, y, xx, yy, xy, excess, noise = np.moveaxis(sums, 2, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        q3 = (xy - x * y / n) / np.sqrt((xx - x * x / n) * (yy - y * y / n))
        z = excess / np.sqrt(noise)
    known = (n >= LEAST_PERSONS) & np.isfinite(q3)
    average = float(np.average(q3[known], weights=n[known])) if known.any() else np.nan
    q3, z = (np.where(known, of, np.where(known.T, of.T, np.nan)) for of in (q3, z))
    flagged = (q3 - average > LEAST_EXCESS) & (z > critical_z(known.sum()))
    np.fill_diagonal(q3, 1)
    ids = tuple(basis.ids[item] for item in columns)
    return Dependence(ids, q3, average, z, (n + n.T).astype(int), flagged, len(answers.starts) - 1)


def findings(result: Dependence, components: Components | None = None) -> list[Ranked]:
    """One for each set of dependent items, but for pairs that a second dimension explains."""
    flagged = result.flagged.copy()
    for side in components.sides if components and components.flagged else ():
        members = np.flatnonzero(np.isin(result.ids, side))
        among = np.ix_(members, members)
        if flagged[among].any():
            usual = np.nanmedian(result.q3[among][np.triu_indices(len(members), 1)])
            flagged[among] &= result.q3[among] - usual > LEAST_EXCESS
    found = []
    for members in _joined(flagged):
        among = np.ix_(members, members)
        q3 = float(result.q3[among][flagged[among]].max())
        names = tuple(result.ids[item] for item in members)
        message = (
            f"The answers to {listed(names)} agree more than ability explains: Q3 is "
            f"{'' if len(names) == 2 else 'up to '}{q3:.2f}, against a mean of {result.mean:z.2f}. "
            "This makes reliability look higher than it is."
        )
        remedy = (
            "If they share a passage, sum them into one partial credit item. If one repeats or "
            "gives away another, drop it, or list them as enemies in the bank."
        )
        finding = Finding("dependent_items", "warning", message, remedy)
        found.append(Ranked(DEPENDENT_PAIR + 9 * q3, finding, names))
    return found


def _joined(flagged: Flags) -> list[Ints]:
    if not flagged.any():
        return []
    from scipy.sparse.csgraph import connected_components

    _, labels = connected_components(flagged, directed=False)
    return [np.flatnonzero(labels == label) for label in np.unique(labels[flagged.any(axis=1)])]


@kernel
def _sum_pairs(
    starts: Ints, items: Indices, residual: Floats, variance: Floats, sums: Floats
) -> None:
    """Estimating a measure leaves two residuals a covariance of -V V' / information.

    The test sums products without centring them, which keeps it true of adaptive data. Its noise
    is half the model's and half the observed, so that one person's two surprises prove nothing.
    """
    for person in range(len(starts) - 1):
        start, stop = starts[person], starts[person + 1]
        information = 0.0
        for answer in range(start, stop):
            information += variance[answer]
        for first in range(start, stop):
            x, row = residual[first], items[first]
            for second in range(first + 1, stop):
                y, column = residual[second], items[second]
                both = variance[first] * variance[second]
                excess = x * y + both / information
                sums[row, column, 0] += 1
                sums[row, column, 1] += x
                sums[row, column, 2] += y
                sums[row, column, 3] += x * x
                sums[row, column, 4] += y * y
                sums[row, column, 5] += x * y
                sums[row, column, 6] += excess
                sums[row, column, 7] += (both + excess * excess) / 2
