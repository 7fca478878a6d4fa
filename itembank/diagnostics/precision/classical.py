"""The figures of classical test theory, all from the covariances of the items' scores."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Floats, Ints
from cat.compiled import kernel
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.refit import answers_chose_items
from itembank.responses import Answers, Codes

if TYPE_CHECKING:
    import pandas as pd

# A covariance is kept for each pair of items.
MOST_ITEMS = 3_000
FIGURES = ("persons", "mean", "sd", "alpha", "split_half", "spearman_brown", "sem")
_BLOCK = 4_096


@dataclass(frozen=True, eq=False)
class Classical:
    """The raw score on all the measured items, with extreme persons included.

    `alpha` is KR-20 on right/wrong items. `split_half` is the correlation of the odd items with the
    even ones, and `spearman_brown` is that stepped up to full length. Arrays are by item.
    Where answers are missing, each covariance is over the persons who answered both items, and
    `complete_cases` has the figures of those who answered everything, if two or more did.
    """

    ids: tuple[str, ...]
    persons: int
    mean: float
    sd: float
    alpha: float
    split_half: float
    spearman_brown: float
    sem: float
    item_mean: Floats
    item_rest: Floats
    alpha_if_deleted: Floats
    complete_cases: "Classical | None"

    def true_score(self, score: ArrayLike) -> Floats:
        """Kelley's estimate: the score drawn toward the mean by its unreliability."""
        share = float(np.clip(self.alpha, 0, 1))
        drawn: Floats = self.mean + share * (np.asarray(score, float) - self.mean)
        return drawn

    def lengthened(self, times: float) -> float:
        """The reliability of a test this many times as long."""
        return spearman_brown(self.alpha, times)

    @property
    def table(self) -> "pd.DataFrame":
        """A row per item."""
        import pandas as pd

        names = ("item_mean", "item_rest", "alpha_if_deleted")
        return pd.DataFrame({"id": self.ids} | {name: getattr(self, name) for name in names})

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIGURES}


def classical(basis: Basis) -> Classical | None:
    """None for adaptive data, or unless every pair of items was answered by two persons."""
    size, answers = int(basis.estimated.sum()), basis.answers
    if not 2 <= size <= MOST_ITEMS or answers_chose_items(basis.fit):
        return None
    if size < len(basis.ids):
        columns = np.cumsum(basis.estimated, dtype=np.int32) - 1
        answers = answers._replace(items=columns[answers.items])
    lengths = np.diff(answers.starts)
    full, persons = lengths == size, int(np.count_nonzero(lengths))
    complete = None
    if full.sum() > 1:
        grid = answers.where(np.repeat(full, lengths)).codes.reshape(-1, size)
        complete = _figures(basis, len(grid), *_complete_moments(grid), None)
    if full.sum() == persons:
        return complete
    moments = _pairwise_moments(answers, size)
    return moments and _figures(basis, persons, *moments, complete)


def spearman_brown(reliability: float, times: float) -> float:
    """The reliability of a test made `times` as long with items of the same kind."""
    whole = 1 + (times - 1) * reliability
    return times * reliability / whole if whole > 0 else np.nan


def _complete_moments(grid: Codes) -> tuple[Floats, Floats]:
    persons, size = grid.shape
    products = np.zeros((size, size))
    for first in range(0, persons, _BLOCK):
        block = grid[first : first + _BLOCK].astype(float)
        products += block.T @ block
    means = grid.sum(axis=0) / persons
    return means, (products - persons * np.outer(means, means)) / (persons - 1)


def _pairwise_moments(answers: Answers, size: int) -> tuple[Floats, Floats] | None:
    tallies = np.zeros((size, size, 4), np.int64)
    _tally_pairs(answers, tallies)
    both, first, second, products = np.moveaxis(tallies, 2, 0)
    both, products = (upper + np.triu(upper, 1).T for upper in (both, products))
    if both.min() < 2:
        return None
    sums = first + np.triu(second, 1).T
    return sums.diagonal() / both.diagonal(), (products - sums * (sums.T / both)) / (both - 1)


@kernel
def _tally_pairs(answers: Answers, tallies: Ints) -> None:
    """For each item and each from it onward: the persons with both, two sums, and the products."""
    for person in range(len(answers.starts) - 1):
        stop = answers.starts[person + 1]
        for one in range(answers.starts[person], stop):
            row, score = tallies[answers.items[one]], int(answers.codes[one])
            for other in range(one, stop):
                item, its_score = answers.items[other], answers.codes[other]
                row[item, 0] += 1
                row[item, 1] += score
                row[item, 2] += its_score
                row[item, 3] += score * its_score


def _figures(
    basis: Basis, persons: int, means: Floats, covariances: Floats, complete: Classical | None
) -> Classical:
    def by_item(values: Floats) -> Floats:
        spread = np.full(len(basis.ids), np.nan)
        spread[basis.estimated] = np.where(np.isfinite(values), values, np.nan)
        return spread

    size, own, total = len(means), covariances.diagonal(), covariances.sum()
    with_rest = covariances.sum(axis=1) - own
    rest = total - 2 * with_rest - own
    odd, even = slice(0, None, 2), slice(1, None, 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        alpha = float(_alpha(size, own.sum(), total))
        halves = covariances[odd, odd].sum() * covariances[even, even].sum()
        split_half = float(covariances[odd, even].sum() / np.sqrt(halves))
        return Classical(
            ids=basis.ids,
            persons=persons,
            mean=float(means.sum()),
            sd=float(np.sqrt(total)),
            alpha=alpha,
            split_half=split_half,
            spearman_brown=spearman_brown(split_half, 2),
            sem=float(np.sqrt(total * (1 - np.clip(alpha, 0, 1)))),
            item_mean=by_item(means),
            item_rest=by_item(with_rest / np.sqrt(own * rest)),
            alpha_if_deleted=by_item(_alpha(size - 1, own.sum() - own, rest)),
            complete_cases=complete,
        )


def _alpha(items: int, item_variance: Any, total_variance: Any) -> Floats:
    alpha = items * (1 - item_variance / total_variance) / (items - 1)
    return np.where((items > 1) & (total_variance > 1e-9), alpha, np.nan)
