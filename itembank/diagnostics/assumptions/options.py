"""The codes that the file had, beside the scores that they earned."""

from typing import NamedTuple

import numpy as np

from cat.arrays import Ints
from itembank.diagnostics.basis import Basis
from itembank.responses import MISSING


class Options(NamedTuple):
    """`codes` has each code once, with -1 for an omission that scored 0.

    `chosen` is the place in `codes` of each of the basis's answers. `scores` has a row per item
    and a column per code, with -1 where no one gave it.
    """

    codes: Ints
    chosen: Ints
    scores: Ints


def options(basis: Basis) -> Options:
    answers, width = basis.answers, len(basis.ids)
    raw = basis.fit.scores.responses.raw
    recorded = answers.codes if raw is None else raw.answers.codes
    if raw is not None and (raw.zeros is not None or len(recorded) != len(answers.codes)):
        theirs, ours = (of.persons() * width + of.items for of in (raw.answers, answers))
        places = np.minimum(np.searchsorted(theirs, ours), len(theirs) - 1)
        recorded = np.where(theirs[places] == ours, recorded[places], MISSING)
    codes = np.unique(recorded)
    chosen = np.searchsorted(codes, recorded)
    scores = np.full((width, len(codes)), MISSING)
    scores[answers.items, chosen] = answers.codes
    return Options(codes.astype(np.int64), chosen, scores)
