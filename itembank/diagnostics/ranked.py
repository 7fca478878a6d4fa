"""A finding with its place among the others."""

from typing import NamedTuple

from itembank.reports.finding import Finding

# A fault that explains others comes before them. Its size adds under 10 to these weights.
WRONG_KEY, SECOND_DIMENSION, DEPENDENT_PAIR, DIF, MISFIT = 100, 80, 70, 60, 50
CATEGORIES, PERSONS = 30, 20


class Ranked(NamedTuple):
    weight: float
    finding: Finding
    items: tuple[str, ...] = ()
