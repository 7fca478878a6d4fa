"""How much harder each item is for one group than for another."""

import math

from matplotlib.figure import Figure

from itembank.diagnostics.assumptions.dif import Dif
from itembank.reports.figures.canvas import BLUE, GREY, RED, canvas, legend, short

MOST_ROWS = 40
MARKS = {"A": (GREY, "o", "negligible"), "B": (BLUE, "s", "moderate"), "C": (RED, "D", "large")}


def dif_plot(column: str, found: Dif) -> Figure:
    """The contrasts less their baselines, by size. Of too many, the worst classes are drawn."""
    net = [row._replace(contrast=row.contrast - row.contrast_baseline) for row in found.rows]
    known = [row for row in net if math.isfinite(row.contrast + row.contrast_se)]
    known.sort(key=lambda row: (row.ets, abs(row.contrast) / row.contrast_se))
    rows = sorted(known[-MOST_ROWS:], key=lambda row: row.contrast)
    several = len(found.focal) != 1
    some = f": the clearest {len(rows)} of {len(known):,}" if len(rows) < len(known) else ""
    focal = "the group" if several else f'"{short(found.focal[0], 14)}"'
    across = f'Logits harder for {focal} than for "{short(found.reference, 14)}"'
    figure, axes = canvas(f"DIF by {short(column)}{some}", across, "", (8, 1.9 + 0.18 * len(rows)))
    axes.axvline(0, color=GREY, linewidth=0.8)
    for line, row in enumerate(rows):
        colour, mark, _ = MARKS.get(row.ets, (GREY, "x", ""))
        axes.errorbar(row.contrast, line, xerr=1.96 * row.contrast_se, fmt=mark, ms=4.5, c=colour)
    for ets, (colour, mark, size) in MARKS.items():
        axes.plot([], [], mark, ms=4.5, color=colour, label=f"ETS class {ets}: {size}")
    names = [short(row.item) + f" ({short(row.focal, 12)})" * several for row in rows]
    axes.set_yticks(range(len(rows)), names, size=8, parse_math=False)
    axes.set_ylim(-1, len(rows))
    legend(figure)
    return figure
