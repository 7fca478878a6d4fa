"""Telling the items that a person skipped from those that they never reached."""

import numpy as np
from numpy.typing import NDArray

from cat.arrays import Flags, Ints
from cat.errors import InputError, Problem
from itembank.interfaces import option

# Blanks are taken for a booklet's when this many people, and this share of all, skip just the
# same items, which are at least this many and this share of all.
_PEOPLE, _SHARE_OF_PEOPLE = 10, 0.05
_ITEMS, _SHARE_OF_ITEMS = 3, 0.2


def skipped(persons: Ints, items: Ints, order: NDArray[np.number], blank: Flags) -> Flags:
    """Which blanks come before their person's last answer. Each argument has a value per cell."""
    last = np.full(persons.max() + 1, -np.inf)
    np.maximum.at(last, persons[~blank], order[~blank].astype(np.float64))
    found = blank & (order < last[persons])
    mostly_blank = len(last) >= _PEOPLE and found.sum() > (~blank).sum()
    if mostly_blank or _in_booklets(persons[found], items[found], len(last), items.max() + 1):
        raise InputError(
            Problem(
                "So many blanks, or so many alike, seem to be items that were never given.",
                f"Give real omissions a code of their own, and name it with {option('wrong')}.",
                "omitted",
                code="suspect_scoring",
            )
        )
    return np.asarray(found)


def _in_booklets(persons: Ints, items: Ints, people: int, size: int) -> bool:
    # Sums of random numbers tell sets of items apart.
    sets = np.bincount(persons, np.random.default_rng(0).random(size)[items], people)
    many = np.bincount(persons, None, people) >= max(_ITEMS, _SHARE_OF_ITEMS * size)
    _, alike = np.unique(sets[many].round(9), return_counts=True)
    return bool(alike.max(initial=0) >= max(_PEOPLE, _SHARE_OF_PEOPLE * people))
