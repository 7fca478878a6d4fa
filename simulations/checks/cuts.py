"""Whether a design's cuts lie where its bank can measure."""

from collections.abc import Iterator

import numpy as np

from cat.engine import Engine
from cat.errors import Problem, refuse
from itembank.reports.finding import Finding

# A mastery test's cut can lie above all its items. This far above, even the hardest Rasch item is
# answered rightly 88% of the time.
MAX_LOGITS_BEYOND_ITEMS = 2.0


def check_cuts(engine: Engine) -> None:
    """Refuse a cut far outside the bank, which is most often a raw score or a percentage."""
    low, high = _item_range(engine)
    refuse(
        Problem(
            f"A cut at {cut:g} logits is outside the bank, whose items run from {low:.2f} to "
            f"{high:.2f}, so nearly everyone would fall {'below' if cut > high else 'above'} it.",
            "A cut is an ability in logits, not a raw score, since people get different items. "
            "Give one within that range. The score table in a calibration's report turns a raw "
            "score into logits.",
            "cut",
            code="infeasible_design",
        )
        for cut in _cuts_beyond(engine, MAX_LOGITS_BEYOND_ITEMS)
    )


def outlying_cuts(engine: Engine) -> Iterator[Finding]:
    low, high = _item_range(engine)
    for cut in _cuts_beyond(engine, 0.0):
        yield Finding(
            "cut_beyond_items",
            "warning",
            f"The cut at {cut:g} logits lies beyond the items, which run from {low:.2f} to "
            f"{high:.2f}.",
            "Check that it is in logits, not a raw score. If it is right, write items near it.",
        )


def _cuts_beyond(engine: Engine, margin: float) -> list[float]:
    low, high = _item_range(engine)
    return [cut for cut in engine.design.cuts if not low - margin <= cut <= high + margin]


def _item_range(engine: Engine) -> tuple[float, float]:
    """The lowest and the highest step of the items that are scored."""
    steps = engine.bank.steps[engine.bank.usable]
    return float(np.nanmin(steps)), float(np.nanmax(steps))
