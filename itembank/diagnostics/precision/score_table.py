"""What each raw score means, for someone who answered every measured item."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Flags, Floats, Ints
from cat.design import Design
from cat.scoring import measure
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.precision.classical import Classical
from itembank.diagnostics.precision.norms import Norms, UserScale

if TYPE_CHECKING:
    import pandas as pd

# Each row is a record of every item. Past this many answers in all, rows are evenly spaced scores.
MOST_ANSWERS = 5_000_000


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Arrays by raw score. Measures and their errors are logits, and EAP's prior is N(0, 1).

    `csem` (the classical conditional SEM) and `true_score` are in score points. `csem` is NaN
    unless every item is right/wrong. The norms and the user's scale are those of `ml`.
    """

    score: Ints
    extreme: Flags
    ml: Floats
    ml_se: Floats
    wle: Floats
    wle_se: Floats
    eap: Floats
    eap_se: Floats
    csem: Floats
    true_score: Floats
    norms: Norms
    scale: UserScale

    @property
    def table(self) -> "pd.DataFrame":
        """A row per score."""
        import pandas as pd

        own = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: values for name, values in own.items() if isinstance(values, np.ndarray)}
        scaled = self.scale.columns(self.ml, self.ml_se)
        return pd.DataFrame(arrays | scaled | self.norms.columns(self.ml))


def score_table(
    basis: Basis, classical: Classical | None, norms: Norms, scale: UserScale
) -> ScoreTable:
    items = np.flatnonzero(basis.estimated).astype(np.int32)
    tops = basis.tops[items]
    top, size = int(tops.sum()), len(items)
    rows = min(top + 1, max(MOST_ANSWERS // max(size, 1), 3))
    scores = np.linspace(0, top, rows).round().astype(np.int64)
    # Any record with the right total has the same measure, so the items are filled in turn.
    records = np.clip(scores[:, None] - (np.cumsum(tops) - tops), 0, tops).astype(np.int8)
    answers = np.arange(rows + 1) * size, np.tile(items, rows), records.ravel()
    ml, wle, eap = (
        measure(basis.bank, *answers, Design(estimator=name)) for name in ("ml", "wle", "eap")
    )
    unknown = np.full(rows, np.nan)
    csem = np.sqrt(scores * (top - scores) / (top - 1)) if top == size > 1 else unknown
    true_score = classical.true_score(scores) if classical else unknown
    return ScoreTable(
        scores, ml.extreme, *ml[:2], *wle[:2], *eap[:2], csem, true_score, norms, scale
    )
