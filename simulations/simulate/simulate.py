"""Give a design to simulated people."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cat.arrays import Floats, Ints
from cat.bank import Bank
from cat.chance import EXAMINEE, checked_seed, normals
from cat.design import LARGEST_ABILITY, Design
from cat.engine import engine_for
from cat.errors import InputError, Problem
from cat.simulated.batch import BLOCK, Rows, run_block
from simulations.simulate.run import Run
from simulations.world.behaviour import Behaviour

DEFAULT_EXAMINEES = 10_000
MOST_EXAMINEES = 200_000_000
MOST_WORKERS = 1024


def simulate(
    bank: Bank,
    design: Design | None = None,
    n: int | None = None,
    *,
    abilities: ArrayLike | None = None,
    starts: ArrayLike | None = None,
    behaviour: Behaviour | Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Run:
    """Test `n` people of standard normal ability, or one person at each of `abilities`.

    `starts` gives each their own starting ability, and `behaviour` makes their answers depart from
    the bank's model. The same seed gives the same rows on any number of `workers`, which is every
    core by default. `progress` is called with the number of examinees done and their total.
    """
    engine, seed = engine_for(bank, design), checked_seed(seed)
    behaviour = Behaviour.of(behaviour)
    truth = behaviour.truth(bank, seed)
    workers = thread_count(workers)
    if abilities is None:
        true = np.empty(_count("n", DEFAULT_EXAMINEES if n is None else n, MOST_EXAMINEES))
    else:
        true = _logits("abilities", abilities, n)
    n = len(true)
    start = np.broadcast_to(
        engine.design.start if starts is None else _logits("starts", starts, n), n
    )
    rows = Rows.empty(true, start)
    if engine.rules.guided:
        workers = 1  # Python runs one thread at a time, and a researcher's function may keep state.

    def run(first: int) -> Ints:
        block = rows.part(first, first + BLOCK)
        if abilities is None:
            block.true_ability[:] = normals(seed, EXAMINEE, len(block.true_ability), first)
        return run_block(engine, seed, first, block, truth)

    given, firsts = np.zeros(len(bank), np.int64), range(0, n, BLOCK)
    threads = ThreadPoolExecutor(workers)
    try:
        for first, counts in zip(firsts, threads.map(run, firsts), strict=True):
            given += counts
            if progress:
                progress(min(first + BLOCK, n), n)
    finally:
        threads.shutdown(cancel_futures=True)
    return Run(engine, seed, rows, given, behaviour, truth)


def thread_count(workers: int | None) -> int:
    """The `workers` that a caller asked for, or else every core."""
    return (os.cpu_count() or 1) if workers is None else _count("workers", workers, MOST_WORKERS)


def _count(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        remedy = f"Give a whole number from 1 to {most:,}."
        message = f"{value!r:.40} is not allowed."
        raise InputError(Problem(message, remedy, name, code="invalid_value"))
    return int(value)


def _logits(name: str, given: ArrayLike, n: int | None) -> Floats:
    remedy = f"Give a flat list of logits within ±{LARGEST_ABILITY}, one for each examinee."
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        message = "These are not numbers."
        raise InputError(Problem(message, remedy, name, code="wrong_type")) from None
    if values.ndim != 1 or not len(values):
        message = f"Their shape is {values.shape}."
        raise InputError(Problem(message, remedy, name, code="wrong_type"))
    if len(wrong := np.flatnonzero(~(np.abs(values) <= LARGEST_ABILITY))):
        place = f"{name}[{wrong[0]}]"
        message = f"{values[wrong[0]]} is not an ability."
        raise InputError(Problem(message, remedy, place, code="invalid_value"))
    if n is not None and n != len(values):
        message = f"There are {len(values):,} for {n} examinees."
        raise InputError(Problem(message, remedy, name, code="size_mismatch"))
    return values
