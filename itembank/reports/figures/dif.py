"""How much harder each item is for one group than for another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cat.arrays import Flags, Floats
from itembank.reports.figures.canvas import BLUE, GREY, RED, canvas, legend, short

MOST_ROWS = 40


class Contrasts(NamedTuple):
    """A row for each item and each group that is compared with the `reference` group."""

    reference: str
    groups: Sequence[str]
    ids: Sequence[str]
    contrast: Floats
    se: Floats
    flagged: Flags


def dif_plot(column: str, found: Contrasts) -> Figure:
    """The contrasts in order of size. Of too many, the flagged and the clearest are drawn."""
    known = np.flatnonzero(np.isfinite(found.contrast + found.se))
    clarity = np.abs(found.contrast[known]) / found.se[known]
    rows = known[np.lexsort((-clarity, ~found.flagged[known]))[:MOST_ROWS]]
    rows = rows[np.argsort(found.contrast[rows])]
    groups = {found.groups[row] for row in rows}
    some = f": the clearest {len(rows)} of {len(known):,}" if len(rows) < len(known) else ""
    focal = f'"{short(min(groups), 14)}"' if len(groups) == 1 else "the group"
    across = f'Logits harder for {focal} than for "{short(found.reference, 14)}"'
    size = (8, 1.9 + 0.18 * len(rows))
    figure, axes = canvas(f"DIF by {short(column)}{some}", across, "", size)
    axes.axvline(0, color=GREY, linewidth=0.8)
    for flag, colour, mark, label in (False, BLUE, "o", "Not flagged"), (True, RED, "D", "Flagged"):
        lines = np.flatnonzero(found.flagged[rows] == flag)
        at, reach = found.contrast[rows[lines]], 1.96 * found.se[rows[lines]]
        axes.hlines(lines, at - reach, at + reach, color=colour)
        axes.plot(at, lines, mark, ms=4.5, color=colour, label=f"{label}, with 95% interval")
    names = [
        short(found.ids[row]) + (f" ({short(found.groups[row], 12)})" if len(groups) > 1 else "")
        for row in rows
    ]
    axes.set_yticks(range(len(rows)), names, size=8, parse_math=False)
    axes.set_ylim(-1, len(rows))
    legend(figure)
    return figure
