"""Measures as users report them: on a scale of their own, and against the persons tested."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Floats
from cat.errors import Problem, refuse

# Equal scores on the same items give measures that differ only by the solver's rounding.
TIED = 1e-6


@dataclass(frozen=True)
class UserScale:
    """`origin` plus `unit` for each logit."""

    origin: float = 0.0
    unit: float = 1.0

    def __post_init__(self) -> None:
        remedy = "For 50 plus 10 a logit, give an origin of 50 and a unit of 10."
        refuse(
            Problem(f"{value!r} is not a {kind} number.", remedy, name, code="invalid_value")
            for name, value, kind, above in [
                ("scale_origin", self.origin, "finite", -math.inf),
                ("scale_unit", self.unit, "positive", 0),
            ]
            if not (isinstance(value, Real) and above < float(value) < math.inf)
        )

    def columns(self, measure: Floats, se: Floats) -> dict[str, Floats]:
        """The measures and their errors on this scale, unless it is plain logits."""
        if self == UserScale():
            return {}
        return {"scaled": self.origin + self.unit * measure, "scaled_se": self.unit * se}


class Norms:
    """The standing of a measure among all who have one, extreme persons included."""

    def __init__(self, measures: Floats) -> None:
        self._sorted = np.sort(measures[np.isfinite(measures)])
        self.persons = len(self._sorted)
        self.mean = float(self._sorted.mean()) if self.persons else math.nan
        self.sd = float(self._sorted.std(ddof=1)) if self.persons > 1 else math.nan

    def z(self, measure: ArrayLike) -> Floats:
        sd = self.sd if self.sd > TIED else math.nan
        z: Floats = (np.asarray(measure, float) - self.mean) / sd
        return z

    def t(self, measure: ArrayLike) -> Floats:
        return 50 + 10 * self.z(measure)

    def percentile(self, measure: ArrayLike) -> Floats:
        """The percentage of persons at or below a measure."""
        values = np.asarray(measure, float)
        below = np.searchsorted(self._sorted, values + TIED, side="right")
        return np.where(np.isnan(values), np.nan, 100 * below / (self.persons or math.nan))

    def columns(self, measure: Floats) -> dict[str, Floats]:
        return {"z": self.z(measure), "t": self.t(measure), "percentile": self.percentile(measure)}
