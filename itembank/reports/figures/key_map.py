"""One person's answers along the scale, on one page."""

import numpy as np
from matplotlib.figure import Figure

from cat.arrays import Flags, Ints
from cat.design import Design
from cat.scoring import measure
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.persons import unexpected
from itembank.reports.figures.canvas import BLUE, GREY, MEASURE, PALE, RED, canvas, legend, short
from itembank.reports.figures.curves import measures_for

MOST_ROWS = 55
# An extreme score is drawn where this much less is expected, since it is itself expected nowhere.
INWARD = 0.25


def key_map(basis: Basis, person: int, percentile: float) -> Figure:
    """Each score stands where it would be expected, so a surprise lies far from the person."""
    starts, items, scores = basis.answers
    own = slice(starts[person], starts[person + 1])
    items, scores = items[own], scores[own]
    odd = np.isin(items, [basis.bank.index[one.item] for one in unexpected(basis, person)])
    ability, see, extreme = (values[person] for values in basis.measures)
    lines = [
        f"Key map of {short(basis.fit.scores.responses.person_ids[person])}",
        f"Measure {ability:z.2f}, SEE {see:.2f}{' (extreme)' if extreme else ''}, "
        f"percentile rank {percentile:.0f}",
        f"Unexpected answers: {odd.sum():,} of {len(odd):,}",
    ]
    rest = None
    if odd.any() and not odd.all():
        rest = measure(basis.bank, np.array([0, (~odd).sum()]), items[~odd], scores[~odd], Design())
        lines[-1] += f"\nWithout them: {rest.ability[0]:z.2f}, SEE {rest.see[0]:.2f}"
        lines[-1] += " (extreme)" if rest.extreme[0] else ""
    drawn = _chosen(odd, np.argsort(basis.bank.difficulty[items], kind="stable"))
    if len(drawn) < len(odd):
        lines.append(f"{len(drawn)} answers are shown, the unexpected ones before others")
    size = (8, 2.6 + 0.145 * len(drawn))
    figure, axes = canvas("\n".join(lines), MEASURE, "Items, hardest at the top", size)
    axes.axvspan(ability - see, ability + see, color=PALE, label="± 1 SEE")
    axes.axvline(ability, color=BLUE, label="Measure")
    if rest:
        axes.axvline(rest.ability[0], color=RED, linestyle="--", label="Without the unexpected")
    for line, answer in enumerate(drawn):
        steps, top = basis.bank.steps[items[answer]], basis.tops[items[answer]]
        at = measures_for(steps, np.clip(scores[answer : answer + 1], INWARD, top - INWARD))[0]
        colour = RED if odd[answer] else GREY
        axes.plot([ability, at], [line, line], color=colour, linewidth=1.2 if odd[answer] else 0.5)
        box = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": RED if odd[answer] else "none"}
        axes.text(at, line, str(scores[answer]), ha="center", va="center", size=8, bbox=box)
    names = [short(basis.ids[items[answer]]) + " *" * int(odd[answer]) for answer in drawn]
    axes.set_yticks(range(len(drawn)), names, size=8, parse_math=False)
    axes.set_ylim(-1, len(drawn))
    legend(figure)
    return figure


def _chosen(odd: Flags, order: Ints) -> Ints:
    """As many answers as fit on a page, in `order`: the unexpected, and a spread of the rest."""
    chosen = np.zeros(len(odd), np.bool_)
    for pool in order[odd[order]], order[~odd[order]]:
        room = min(len(pool), MOST_ROWS - chosen.sum())
        chosen[pool[np.linspace(0, len(pool) - 1, room).astype(int)]] = True
    return order[chosen[order]]
