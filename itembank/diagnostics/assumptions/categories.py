"""Whether each category of a rating is used, and stands for more than the one below it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cat.arrays import Floats, Ints
from itembank.diagnostics.assumptions.evidence import critical_z
from itembank.diagnostics.assumptions.options import options
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.ranked import CATEGORIES, Ranked
from itembank.interfaces import option
from itembank.reports.finding import Finding, listed

if TYPE_CHECKING:
    import pandas as pd

# The least reversal, in logits, that is worth acting on.
LEAST_STEP_REVERSAL, LEAST_MEASURE_REVERSAL = 0.3, 0.1
LEAST_PERSONS = 10
_FAULTS = {
    "step": "is never the likeliest answer at any ability: the steps around it are disordered",
    "measure": "is given by less able persons than the category below it",
}


class Category(NamedTuple):
    """`code` is as the file has it. `step` leads into this category from the one below.

    `disordered` is "step" or "measure" if that is clearly out of order, and `collapse` then has
    the codes to join.
    """

    item: str
    score: int
    code: str
    persons: int
    share: float
    mean_measure: float
    step: float
    disordered: str
    collapse: str


@dataclass(frozen=True)
class Categories:
    """The categories of the items that have more than two. Extreme persons are in no mean."""

    rows: tuple[Category, ...]

    @property
    def table(self) -> "pd.DataFrame":
        """A row per category of each item."""
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(Category._fields))


def categories(basis: Basis) -> Categories:
    rated = np.flatnonzero(basis.estimated & (basis.tops > 1))
    if not len(rated):
        return Categories(())
    fit, (codes, _, scores) = basis.fit, options(basis)
    means, errors = _mean_measures(basis)
    critical = critical_z(int(2 * basis.tops[rated].sum()))
    on_scale = {item: scale for scale in fit.scales for item in scale.items}
    rows = []
    for item in rated:
        name, top = basis.ids[item], int(basis.tops[item])
        counts, steps = fit.scores.counts[item, : top + 1], fit.steps[item, :top]
        se = on_scale[name].threshold_se if name in on_scale else fit.step_se[item, :top]
        # Neighbouring steps share a category, so their errors are opposed.
        step_error = se[:-1] + se[1:]
        closed = -np.diff(steps) > np.maximum(critical * step_error, LEAST_STEP_REVERSAL)
        mean_error = np.hypot(errors[item, :-1], errors[item, 1:])
        fallen = -np.diff(means[item]) > np.maximum(critical * mean_error, LEAST_MEASURE_REVERSAL)
        given = [codes[(scores[item] == k) & (codes >= 0)] for k in range(top + 1)]
        for k in range(top + 1):
            fault, partner = "", k
            if k and fallen[k - 1]:
                fault, partner = "measure", k - 1
            elif 0 < k < top and closed[k - 1]:
                fault, partner = "step", k - 1 if counts[k - 1] < counts[k + 1] else k + 1
            joins = fault and len(given[k]) and len(given[partner])
            collapse = _joined(np.union1d(given[k], given[partner])) if joins else ""
            use = int(counts[k]), float(counts[k] / max(counts.sum(), 1)), float(means[item, k])
            step = float(steps[k - 1]) if k else np.nan
            rows.append(Category(name, k, _joined(given[k]), *use, step, fault, collapse))
    return Categories(tuple(rows))


def findings(result: Categories) -> list[Ranked]:
    """Items with the same fault and the same cure share a finding."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for row in result.rows:
        if row.collapse:
            alike.setdefault((row.disordered, row.code, row.collapse), []).append(row.item)
    found = []
    for (fault, code, collapse), names in alike.items():
        message = f"On {listed(names)}, the code {code} {_FAULTS[fault]}."
        rule = f"{','.join(names)}:{collapse}"
        remedy = (
            "Check that people can tell it from its neighbours. If not, join it to one with "
            f"{option('collapse', rule)}."
        )
        finding = Finding(f"disordered_{fault}s", "warning", message, remedy)
        found.append(Ranked(CATEGORIES + min(len(names), 9), finding, tuple(names)))
    return found


def _joined(codes: Ints) -> str:
    return "+".join(map(str, codes.tolist()))


def _mean_measures(basis: Basis) -> tuple[Floats, Floats]:
    """The mean measure in each category, and its error if enough persons are in it."""
    answers, shape = basis.answers, basis.fit.scores.counts.shape
    lengths = np.diff(answers.starts)
    cells = answers.items.astype(np.int64) * shape[1] + answers.codes
    ability = np.where(basis.kept, basis.measures.ability, 0)
    counts, totals, squares = (
        np.bincount(cells, np.repeat(of, lengths), shape[0] * shape[1]).reshape(shape)
        for of in (basis.kept, ability, ability**2)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        means = totals / counts
        pooled = np.nansum(squares - totals * means, axis=1) / counts.sum(axis=1)
        return means, np.where(counts < LEAST_PERSONS, np.nan, np.sqrt(pooled[:, None] / counts))
