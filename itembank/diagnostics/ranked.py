"""A finding with its place among the others."""

from collections.abc import Iterable
from typing import NamedTuple

from itembank.reports.finding import Finding

# A fault that explains others comes before them. Its size adds under 10 to these weights.
WRONG_KEY, MOVED_ANCHOR, SECOND_DIMENSION, DEPENDENT_PAIR, DIF, MISFIT = 100, 90, 80, 70, 60, 50
CATEGORIES, PERSONS = 30, 20


class Ranked(NamedTuple):
    weight: float
    finding: Finding
    items: tuple[str, ...] = ()


def worst_first(found: Iterable[Ranked]) -> tuple[Finding, ...]:
    """Warnings, then notes, by weight.

    A finding is dropped if each of its items is in a higher warning of another kind: an item with
    a wrong key misfits too, and only the key needs fixing.
    """
    causes: dict[str, str] = {}
    kept = []
    for _, finding, items in sorted(found, key=lambda r: (r.finding.severity == "note", -r.weight)):
        if not items or any(causes.get(item, finding.code) == finding.code for item in items):
            kept.append(finding)
            if finding.severity == "warning":
                causes = dict.fromkeys(items, finding.code) | causes
    return tuple(kept)
