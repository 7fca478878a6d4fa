"""The abilities at which MML's integrals are summed.

With equal spacing h, the sum's error for a posterior of SD σ is about exp(-2π²σ²/h²). So the grid
is as fine as the sharpest posterior, and as wide as any group or person reaches.
"""

import math
from collections.abc import Sequence

import numpy as np

from cat.arrays import Floats

WIDEST_SPACING = 0.4
FINEST_SPACING = 0.005
FIRST_REACH = 7.0
FURTHEST = 40.0
# The density, per logit, that a group may have at an end of the grid.
THIN = 1e-8


def first_grid(most_steps: int) -> Floats:
    """A guess for tests of up to this many steps, each of which has information of about 1/4."""
    return _nodes(-FIRST_REACH, FIRST_REACH, min(2 / math.sqrt(most_steps), WIDEST_SPACING))


def better_grid(nodes: Floats, shares: Sequence[Floats], sharpest: float) -> Floats | None:
    """A grid fit for these `shares` by node and this least posterior SD, if this one is not."""
    spacing = nodes[1] - nodes[0]
    coarse = sharpest < spacing > FINEST_SPACING * 1.01
    density = np.max(shares, axis=0) / spacing
    short_below = density[0] > THIN and nodes[0] > -FURTHEST
    short_above = density[-1] > THIN and nodes[-1] < FURTHEST
    if not (coarse or short_below or short_above):
        return None
    low, high = nodes[density > THIN / 100][[0, -1]]
    room = (high - low) / 4
    low = max(low - spacing - room * short_below, -FURTHEST)
    high = min(high + spacing + room * short_above, FURTHEST)
    # A grid that is much too coarse also misjudges how sharp the posteriors are.
    finer = max(0.85 * sharpest, spacing / 3, FINEST_SPACING)
    return _nodes(low, high, finer if coarse else spacing)


def _nodes(low: float, high: float, spacing: float) -> Floats:
    return (
        np.arange(math.floor(low / spacing), math.ceil(high / spacing) + 1, dtype=float) * spacing
    )
