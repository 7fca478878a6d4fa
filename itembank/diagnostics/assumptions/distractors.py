"""Who chose each option of a right/wrong item, and whether its key is likely to be wrong."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cat.arrays import Floats, Indices, Ints
from cat.compiled import kernel
from itembank.diagnostics.assumptions.evidence import critical_z
from itembank.diagnostics.assumptions.options import options
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.ranked import WRONG_KEY, Ranked
from itembank.formats.codes import format_letter
from itembank.reports.finding import Finding
from itembank.responses import MISSING, Codes

if TYPE_CHECKING:
    import pandas as pd

LEAST_CORRELATION = 0.1
LEAST_CHOOSERS = 5


class Option(NamedTuple):
    """`mean_measure` and `correlation` use each person's measure on the other items."""

    item: str
    option: str
    score: int
    persons: int
    share: float
    mean_measure: float
    correlation: float


class Suspect(NamedTuple):
    """An item's key, and the option that abler persons chose, if the options are known.

    `gap` is how many logits abler the others were than those who scored.
    """

    item: str
    key: str
    likely: str | None
    gap: float


@dataclass(frozen=True)
class Distractors:
    """`options` is empty if the file had only scores."""

    options: tuple[Option, ...]
    suspects: tuple[Suspect, ...]

    @property
    def table(self) -> "pd.DataFrame":
        """A row per option of each item."""
        import pandas as pd

        table = pd.DataFrame(list(self.options), columns=list(Option._fields))
        likely = {(suspect.item, suspect.likely) for suspect in self.suspects}
        return table.assign(likely_key=[(of.item, of.option) in likely for of in self.options])


def distractors(basis: Basis) -> Distractors:
    raw, (starts, items, scored) = basis.fit.scores.responses.raw, basis.answers
    right_wrong = np.flatnonzero(basis.estimated & (basis.tops == 1))
    if not len(right_wrong):
        return Distractors((), ())
    chosen: Codes = scored
    codes = np.arange(basis.fit.scores.counts.shape[1])
    scores = np.broadcast_to(codes, basis.fit.scores.counts.shape)
    if raw is not None:
        codes, chosen, scores = options(basis)
    sums = np.zeros((*scores.shape, 3))
    _sum_options(starts, items, scored, chosen, basis.measures.ability, *basis.expectations, sums)
    critical = critical_z(int((sums[right_wrong, :, 0] > 0).sum()) - len(right_wrong))
    rows: list[Option] = []
    suspects = []
    for item in right_wrong:
        name, used = basis.ids[item], sums[item, :, 0] > 0
        lettered = raw is not None and name in raw.lettered
        labels = [_label(code, lettered) for code in codes[used].tolist()]
        own, sd = _describe(name, labels, scores[item, used], sums[item, used])
        choices = lettered or (codes[used] != MISSING).sum() > 2
        rows += own if choices else []
        if suspect := _suspect(own, sd, critical, choices):
            suspects.append(suspect)
    return Distractors(tuple(rows), tuple(suspects))


def findings(result: Distractors) -> list[Ranked]:
    found = []
    for item, key, likely, gap in result.suspects:
        if likely is None:
            message = (
                f'The key of "{item}" may be wrong: those who got it wrong are {gap:.2f} logits '
                "abler on the other items than those who got it right."
            )
            remedy = (
                "Check its key and wording. Correct its scores or drop it, and calibrate again."
            )
        else:
            message = (
                f'The key of "{item}" may be wrong: those who chose {likely} are {gap:.2f} logits '
                f"abler on the other items than those who chose the key, {key}."
            )
            remedy = f"Read the item. If {likely} is right, correct the key and calibrate again."
        finding = Finding("wrong_key", "warning", message, remedy)
        found.append(Ranked(WRONG_KEY + min(gap, 9), finding, (item,)))
    return found


def _label(code: int, lettered: bool) -> str:
    return "omitted" if code == MISSING else format_letter(code) if lettered else str(code)


def _describe(
    item: str, labels: list[str], scores: Ints, sums: Floats
) -> tuple[list[Option], float]:
    """An item's options, and the SD of the measures of all who answered it."""
    counts, totals, squares = sums.T
    with np.errstate(invalid="ignore", divide="ignore"):
        shares, means, mean = counts / counts.sum(), totals / counts, totals.sum() / counts.sum()
        sd = np.sqrt(squares.sum() / counts.sum() - mean**2)
        correlations = (means - mean) / sd * np.sqrt(shares / (1 - shares))
    columns = (of.tolist() for of in (scores, counts.astype(int), shares, means, correlations))
    return [Option(item, *row) for row in zip(labels, *columns, strict=True)], float(sd)


def _suspect(own: list[Option], sd: float, critical: float, choices: bool) -> Suspect | None:
    """A wrong option that rises with ability, chosen by clearly abler persons than the key."""
    keys = [of for of in own if of.score]
    right = sum(of.persons for of in keys)
    rivals = [of for of in own if not of.score and of.option != _label(MISSING, False)]
    rivals = [of for of in rivals if of.correlation > LEAST_CORRELATION]
    if not rivals or right < LEAST_CHOOSERS:
        return None
    rival = max(rivals, key=lambda of: of.correlation)
    gap = rival.mean_measure - sum(of.mean_measure * of.persons for of in keys) / right
    if rival.persons < LEAST_CHOOSERS or gap <= critical * sd * np.sqrt(
        1 / right + 1 / rival.persons
    ):
        return None
    key = " or ".join(of.option for of in keys)
    return Suspect(rival.item, key, rival.option if choices else None, gap)


@kernel
def _sum_options(
    starts: Ints,
    items: Indices,
    scores: Codes,
    chosen: Codes,
    ability: Floats,
    mean: Floats,
    variance: Floats,
    sums: Floats,
) -> None:
    """The measure without an answer is one Newton step from the measure with it."""
    for person in range(len(ability)):
        start, stop = starts[person], starts[person + 1]
        if stop - start < 2:
            continue
        information = 0.0
        for answer in range(start, stop):
            information += variance[answer]
        for answer in range(start, stop):
            rest = ability[person] - (scores[answer] - mean[answer]) / information
            item, option = items[answer], chosen[answer]
            sums[item, option, 0] += 1
            sums[item, option, 1] += rest
            sums[item, option, 2] += rest * rest
