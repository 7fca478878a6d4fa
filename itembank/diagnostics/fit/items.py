"""Item fit: the classical mean squares, and flags from a test whose p-values are true."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from cat.arrays import Flags, Floats, Ints
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.slopes import slope_tests
from itembank.diagnostics.ranked import MISFIT, PERSONS, Ranked
from itembank.interfaces import option
from itembank.reports.finding import Finding, items, listed

if TYPE_CHECKING:
    import pandas as pd

FAMILY_WISE = 0.01
# How far from 1 a slope must be to matter.
SLOPE_MARGIN = 0.25


@dataclass(frozen=True, eq=False)
class ItemFit:
    """Arrays by item, with NaN where there is nothing to test.

    `fit_z` is positive for an item that is flatter than the model, and `fit_p` is two-sided and
    unadjusted. `slope` is the rough size of the misfit: 1 fits, and 0 does not rise with ability.
    """

    ids: tuple[str, ...]
    answers: Ints
    infit: Floats
    outfit: Floats
    infit_z: Floats
    outfit_z: Floats
    fit_z: Floats
    fit_p: Floats
    slope: Floats
    flagged: Flags

    @property
    def table(self) -> "pd.DataFrame":
        """A row per item."""
        import pandas as pd

        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return pd.DataFrame(columns).rename(columns={"ids": "id"})


def item_fit(basis: Basis) -> ItemFit:
    """An item is flagged if its misfit is both beyond chance and large enough to matter."""
    squares, _ = basis.squares
    z, slope = slope_tests(basis)
    p = 2 * ndtr(-np.abs(z))
    flagged = (p * np.isfinite(p).sum() < FAMILY_WISE) & (np.abs(slope - 1) > SLOPE_MARGIN)
    return ItemFit(basis.ids, basis.fit.answered, *squares, z, p, slope, flagged)


def findings(result: ItemFit) -> list[Ranked]:
    """A warning for each flat item, worst first, and one note for all that are too steep."""
    flagged = [item for item in np.argsort(-result.fit_z).tolist() if result.flagged[item]]
    found = [_flat(result, item) for item in flagged if result.fit_z[item] > 0]
    if steep := tuple(result.ids[item] for item in reversed(flagged) if result.fit_z[item] < 0):
        message = (
            f"Answers to {items(len(steep))} follow ability more closely than the model expects: "
            f"{listed(steep)}."
        )
        remedy = (
            "This seldom harms measures. Check that no item repeats, sums up or gives away others, "
            "and calibrate again once any flat items are gone."
        )
        found.append(Ranked(PERSONS, Finding("item_overfit", "note", message, remedy), steep))
    return found


def _flat(result: ItemFit, item: int) -> Ranked:
    name, slope = result.ids[item], float(result.slope[item])
    message = (
        f'Item "{name}" tells abler people from others less well than the rest do: '
        f"its slope is roughly {slope:.1f} where 1 is expected "
        f"(fit z {result.fit_z[item]:.1f}, infit {result.infit[item]:.2f})."
    )
    remedy = (
        "Check its key, and whether it is ambiguous, easy to guess or about something else. "
        f"Rewrite it, or leave it out with {option('drop')} and calibrate again."
    )
    finding = Finding("item_misfit", "warning", message, remedy)
    return Ranked(MISFIT + 9 * (1 - slope), finding, (name,))
