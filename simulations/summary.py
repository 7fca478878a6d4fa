"""What a simulation found, overall and by band of true ability."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cat.arrays import Floats, Ints
from cat.batch import Rows
from cat.design import Design
from cat.engine import Engine
from cat.step.state import PRECISION, STOP_REASONS
from simulations.classification import classification

Z_95 = 1.959963984540054
BAND_EDGES = np.arange(-3.0, 4.0)
_CHUNK = 1 << 16


def best_see(length: float) -> float:
    """The SEE of this many right/wrong Rasch items if every one is exactly on target."""
    return 2 / math.sqrt(length)


@dataclass(frozen=True)
class Tally:
    """Sums over examinees by band, from which every figure of a summary follows."""

    sums: dict[str, Floats]
    stops: Ints
    graded: Ints  # By true grade, then by the grade given.

    @classmethod
    def of(cls, rows: Rows, design: Design) -> "Tally":
        """Tally some rows, a chunk at a time so that no temporary is as large as they are."""
        if len(rows.ability) > _CHUNK:
            parts = (
                cls.of(rows.part(k, k + _CHUNK), design)
                for k in range(0, len(rows.ability), _CHUNK)
            )
            return sum(parts, next(parts))
        error = rows.ability - rows.true_ability
        band = np.searchsorted(BAND_EDGES, rows.true_ability, side="right")
        grades, true_grade = (
            len(design.cuts) + 1,
            np.searchsorted(design.cuts, rows.true_ability, side="right"),
        )
        values = {
            "examinees": np.ones(len(error)),
            "length": rows.length,
            "see": rows.see,
            "error": error,
            "squared_error": error**2,
            "covered": np.abs(error) <= Z_95 * rows.see,
            "reached": rows.stop_reason == PRECISION,
            "extreme": rows.extreme,
            "relaxed": rows.relaxed,
            "graded_rightly": rows.grade == true_grade,
        }
        return cls(
            {
                name: np.bincount(band, each, len(BAND_EDGES) + 1).astype(np.float64)
                for name, each in values.items()
            },
            np.bincount(rows.stop_reason, minlength=len(STOP_REASONS)),
            np.bincount(true_grade * grades + rows.grade, minlength=grades**2).reshape(grades, -1),
        )

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: own + other.sums[name] for name, own in self.sums.items()}
        return Tally(sums, self.stops + other.stops, self.graded + other.graded)

    def summary(self, engine: Engine) -> dict[str, Any]:
        design = engine.design
        overall = self._figures(design, slice(None))
        edges = [None, *BAND_EDGES.tolist(), None]
        return overall | {
            "limit": best_see(overall["mean_length"]) if engine.pool.by_distance else None,
            "stop_reasons": {
                reason: count
                for reason, count in zip(STOP_REASONS, self.stops.tolist(), strict=True)
                if count
            },
            "classification": classification(self.graded, design) if design.cuts else None,
            "bands": [
                {"from": edges[band], "to": edges[band + 1]} | self._figures(design, band)
                for band in np.flatnonzero(self.sums["examinees"]).tolist()
            ],
        }

    def _figures(self, design: Design, bands: int | slice) -> dict[str, Any]:
        examinees = int(np.sum(self.sums["examinees"][bands]))
        mean = {name: float(np.sum(sums[bands])) / examinees for name, sums in self.sums.items()}
        return {
            "examinees": examinees,
            "mean_length": mean["length"],
            "mean_see": mean["see"],
            "rmse": math.sqrt(mean["squared_error"]),
            "bias": mean["error"],
            "coverage": mean["covered"],
            "reached_target": None if design.see is None else mean["reached"],
            "extreme": mean["extreme"],
            "cap_relaxed": mean["relaxed"] if design.capped else None,
            "accuracy": mean["graded_rightly"] if design.cuts else None,
        }
