"""Compile the kernels of live tests ahead of time, so that no examinee waits for the compiler."""

import numpy as np

from cat.bank import Bank
from cat.design import Design
from cat.live.exposure import Exposure
from cat.live.session import Session
from cat.scoring import measure


def warm_up() -> None:
    """Compile, or load from disk, every kernel that a session, `Exposure` or `measure` can call.

    Each has one signature, whatever the bank and design. Slopes, EAP and a shadow test between them
    reach every kernel, and the last also imports SciPy's solver.
    """
    bank = Bank(["a", "b"], [0.0, 1.0], discrimination=[1.0, 2.0])
    design = Design(length=2, estimator="eap", constraints=[{"name": "any", "max": 2}])
    Session(bank, design, seed=0).answer(1)
    Exposure(bank, design).update(())
    measure(bank, np.array([0, 1]), np.zeros(1, np.int32), np.ones(1, np.int8), design)
