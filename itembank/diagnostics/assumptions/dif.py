"""Differential item functioning: items that are harder for one group at the same ability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cat.arrays import Floats, Indices, Ints
from cat.compiled import kernel
from cat.errors import InputError, Problem, suggest
from itembank.diagnostics.assumptions import comparison
from itembank.diagnostics.assumptions.evidence import FALSE_ALARM
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.ranked import DIF, Ranked
from itembank.reports.finding import Finding
from itembank.responses import Codes

if TYPE_CHECKING:
    import pandas as pd

LEAST_PERSONS, MOST_GROUPS = 10, 20
# Persons with different items are matched in bands of measure this wide, in logits.
BAND = 0.2
LEAST_LOGITS = comparison.MODERATE / abs(comparison.DELTA_PER_LOGIT)


class Comparison(NamedTuple):
    """One item in one focal group. It is harder there if `contrast` or `uniform` is above 0."""

    item: str
    reference: str
    focal: str
    reference_persons: int
    focal_persons: int
    ets: str
    odds_ratio: float
    log_odds_ratio_se: float
    delta: float
    chi2: float
    p: float
    reference_difficulty: float
    focal_difficulty: float
    contrast: float
    contrast_se: float
    contrast_baseline: float
    contrast_p: float
    uniform: float
    uniform_p: float
    nonuniform: float
    nonuniform_p: float


@dataclass(frozen=True)
class Dif:
    """Each `focal` group against the `reference`. Groups that are too small are `left_out`."""

    reference: str
    focal: tuple[str, ...]
    left_out: tuple[str, ...]
    rows: tuple[Comparison, ...]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each focal group and each item that both it and the reference answered."""
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(Comparison._fields))


def dif(basis: Basis, groups: Sequence[str], reference: str | None = None) -> Dif:
    """`groups` has each person's label, or "". The reference is the largest group by default."""
    if len(groups) != len(basis.kept):
        message = f"There are {len(groups):,} labels for {len(basis.kept):,} persons."
        remedy = "Give one label per person."
        raise InputError(Problem(message, remedy, "groups", code="size_mismatch"))
    labels, members = np.unique(np.asarray(groups, str), return_inverse=True)
    sizes = np.bincount(members[basis.kept], minlength=len(labels)) * (labels != "")
    order = np.argsort(-sizes, kind="stable")
    order = order[sizes[order] >= LEAST_PERSONS][:MOST_GROUPS]
    if reference is not None:
        if reference not in labels[order]:
            message = f'"{reference}" is not a group that is large enough to compare.'
            raise InputError(
                Problem(
                    message, suggest(reference, labels[order]), "reference", code="too_little_data"
                )
            )
        order = order[np.argsort(labels[order] != reference, kind="stable")]
    names: list[str] = labels[order].tolist()
    left_out = tuple(sorted(set(labels.tolist()) - {"", *names}))
    rows: list[Comparison] = []
    if len(names) > 1:
        number = np.full(len(labels), -1)
        number[order] = np.arange(len(order))
        counts, ability = _cells(basis, np.where(basis.kept, number[members], -1), len(names))
        for k in range(1, len(names)):
            rows += _compare(basis, (names[0], names[k]), counts[:, [0, k]], ability[[0, k]])
    return Dif(names[0] if names else "", tuple(names[1:]), left_out, tuple(rows))


def findings(result: Dif, column: str = "") -> list[Ranked]:
    """An item's largest difference, if it is clear and at least of ETS's class B in size."""
    level = FALSE_ALARM / max(len(result.rows), 1)
    within = f' of "{column}"' if column else ""
    remedy = (
        "Have its content reviewed for what favours one group. If that is no part of what the "
        "test measures, rewrite the item or drop it."
    )
    found = []
    for row in result.rows:
        group, other = f'the group "{row.focal}"{within}', f'"{row.reference}"'
        if row.p < level and abs(row.delta) >= comparison.MODERATE:
            code, size = "dif", abs(row.delta / comparison.DELTA_PER_LOGIT)
            message = (
                f'"{row.item}" is {size:.2f} logits {"harder" if row.delta < 0 else "easier"} for '
                f"{group} than for equally able persons in {other} (ETS class {row.ets})."
            )
        elif row.nonuniform_p < level and abs(row.nonuniform) >= LEAST_LOGITS:
            code, size = "nonuniform_dif", abs(row.nonuniform)
            message = (
                f'"{row.item}" rises {"more" if row.nonuniform > 0 else "less"} steeply with '
                f"ability in {group} than in {other}, so whom it favours depends on their ability."
            )
        else:
            continue
        finding = Finding(code, "warning", message, remedy)
        found.append(Ranked(DIF + min(size, 9), finding, (row.item,)))
    return list({one.items: one for one in sorted(found, key=lambda of: of.weight)}.values())


def _cells(basis: Basis, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """Counts by item, group, stratum and score, and the mean measure by group and stratum."""
    answers, used = basis.answers, group >= 0
    ability = basis.measures.ability[used]
    complete = (np.diff(answers.starts)[used] == basis.estimated.sum()).all()
    matched = answers.sums(answers.codes)[used] if complete else np.round(ability / BAND)
    strata, stratum = np.unique(matched, return_inverse=True)
    cell, cells = np.full(len(group), -1), groups * len(strata)
    cell[used] = group[used] * len(strata) + stratum
    counts = np.zeros((len(basis.ids), cells, basis.fit.steps.shape[1] + 1))
    _count(*answers, cell, counts)
    sizes = np.maximum(np.bincount(cell[used], minlength=cells), 1)
    means = np.bincount(cell[used], ability, cells) / sizes
    return counts.reshape(len(counts), groups, len(strata), -1), means.reshape(groups, -1)


def _compare(
    basis: Basis, names: tuple[str, str], counts: Floats, ability: Floats
) -> Iterator[Comparison]:
    persons = counts.sum(axis=(2, 3)).astype(int)
    shared = np.flatnonzero(persons.all(axis=1))
    if not len(shared):
        return
    counts, steps = counts[shared], basis.fit.steps[shared]
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = comparison.mantel_haenszel(counts)
        columns |= comparison.rasch_contrast(counts, ability, steps)
        columns |= comparison.logistic(counts, ability, steps)
    for row, item in enumerate(shared):
        own = {name: float(values[row]) for name, values in columns.items()}
        ets = comparison.ets_class(own["delta"], own["log_odds_ratio_se"], own["p"])
        sizes = persons[item].tolist()
        yield Comparison(basis.ids[item], names[0], names[1], sizes[0], sizes[1], ets, **own)


@kernel
def _count(starts: Ints, items: Indices, codes: Codes, cell: Ints, counts: Floats) -> None:
    for person in range(len(cell)):
        if cell[person] >= 0:
            for answer in range(starts[person], starts[person + 1]):
                counts[items[answer], cell[person], codes[answer]] += 1
