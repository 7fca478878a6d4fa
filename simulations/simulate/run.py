"""The result of a simulation."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cat.arrays import Ints, read_only
from cat.engine import Engine
from cat.errors import InputError, Problem
from cat.live.session import Session
from cat.simulated.batch import Rows, replay
from cat.simulated.truth import Truth
from cat.step.state import STOP_REASONS
from simulations.simulate.summary import Tally, design_keys
from simulations.world.behaviour import Behaviour

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """Arrays by examinee (`true_ability`, `ability`, `see`, `length`, `extreme`), and `exposure`,
    the share of examinees who saw each item of the bank. `true_bank` has the parameters that they
    answered by."""

    def __init__(
        self,
        engine: Engine,
        seed: int,
        rows: Rows,
        given: Ints,
        behaviour: Behaviour,
        truth: Truth | None,
    ) -> None:
        for column in rows:
            np.asarray(column).flags.writeable = False
        self._engine, self._rows, self._truth = engine, rows, truth
        self.behaviour, self.true_bank = behaviour, truth.bank if truth else engine.bank
        self.bank, self.design, self.seed = engine.bank, engine.design, seed
        self.true_ability, self.ability, self.see = rows.true_ability, rows.ability, rows.see
        self.length, self.extreme = rows.length, rows.extreme
        self.exposure = read_only(given / len(self))

    def __len__(self) -> int:
        return len(self.ability)

    def __repr__(self) -> str:
        figures = "mean length {mean_length:.1f}, RMSE {rmse:.3f}".format(**self.summary())
        return f"<Run of {len(self):,} examinees: {figures}>"

    @property
    def stop_reason(self) -> NDArray[np.object_]:
        """Why each examinee's test ended."""
        return np.array(STOP_REASONS, object)[self._rows.stop_reason]

    @property
    def decision(self) -> NDArray[np.object_]:
        """Each examinee's grade, or None in a design with no cut."""
        return np.array(self.design.grade_names if self.design.cuts else [None])[
            self._rows.grade
        ].astype(object)

    @property
    def examinees(self) -> "pd.DataFrame":
        """The arrays by examinee as one table."""
        import pandas as pd

        columns = self._rows._asdict() | {"stop_reason": self.stop_reason}
        del columns["grade"]
        return pd.DataFrame(columns | ({"decision": self.decision} if self.design.cuts else {}))

    def summary(self) -> dict[str, Any]:
        """The figures that `raschcat simulate --json` prints."""
        return Tally.of(self._rows, self.design).summary(self._engine) | {
            "max_exposure": float(self.exposure[self.bank.usable].max()),
            "unused_items": int((self.exposure[self.bank.usable] == 0).sum()),
            "design": design_keys(self.design),
            **({"behaviour": self.behaviour.to_dict()} if self._truth else {}),
            "seed": self.seed,
        }

    def session(self, examinee: int) -> Session:
        """One examinee's test, replayed item by item. Examinees are numbered from 0."""
        if not (isinstance(examinee, Integral) and -len(self) <= examinee < len(self)):
            remedy = f"Give a number from 0 to {len(self) - 1:,}."
            message = f"There is no examinee {examinee!r}."
            raise InputError(Problem(message, remedy, code="not_found"))
        number = int(examinee) % len(self)
        return replay(self._engine, self.seed, number, self._rows, self._truth)
