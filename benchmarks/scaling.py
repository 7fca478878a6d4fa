"""Threads and memory, on 500 items at SEE 0.3"""

import time
from collections.abc import Iterator

import numpy as np

import raschcat as rc
from benchmarks.measure import Result, python, seconds

TEN_MILLION = """
import numpy as np, raschcat as rc
rc.simulate(rc.Bank.from_difficulties(np.linspace(-3, 3, 500)), n=10_000_000).summary()
"""


def run() -> Iterator[Result]:
    bank = rc.Bank.from_difficulties(np.random.default_rng().uniform(-3, 3, 500))
    one, two = seconds(
        lambda: rc.simulate(bank, n=200_000, workers=1),
        lambda: rc.simulate(bank, n=200_000, workers=2),
        clock=time.perf_counter,
    )
    yield Result("Two threads", one / two, "× one", at_least=1.6)
    taken, peak = python("-c", TEN_MILLION)
    yield Result("Ten million examinees", peak, "MB", at_most=1000, detail=f"{taken:.0f} s")
