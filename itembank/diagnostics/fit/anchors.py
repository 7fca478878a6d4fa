"""Anchors held where the answers do not put them, which a test of slopes cannot see."""

from collections.abc import Collection

from itembank.calibration.banking.anchors import Anchor
from itembank.calibration.banking.drift import LEAST_LOGITS, least_z
from itembank.diagnostics.ranked import MOVED_ANCHOR, Ranked
from itembank.interfaces import option
from itembank.reports.finding import Finding, listed


def findings(anchors: Collection[Anchor]) -> list[Ranked]:
    """One warning for the held anchors that have clearly moved, furthest first."""
    z = least_z(len(anchors))
    moved = [
        own
        for own in anchors
        if not own.freed and abs(own.displacement) > max(LEAST_LOGITS, z * own.displacement_se)
    ]
    if not moved:
        return []
    moved.sort(key=lambda own: -abs(own.displacement))
    names, shift = tuple(own.id for own in moved), moved[0].displacement
    message = (
        f"The answers disagree with the anchored measures of {listed(names)}, which biases the "
        f'other measures. "{names[0]}" was {abs(shift):.2f} logits '
        f"{'harder' if shift > 0 else 'easier'} here."
    )
    remedy = (
        "Check whether it has been changed, exposed or keyed wrongly. Leave it out of the anchors, "
        f"or calibrate again without {option('hold_anchors', True)}."
    )
    finding = Finding("moved_anchor", "warning", message, remedy)
    return [Ranked(MOVED_ANCHOR + min(abs(shift), 9), finding, names)]
