"""Start-up of the command line, in wall-clock time"""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import raschcat as rc
from benchmarks.measure import ROUNDS, Result, python


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        bank = str(Path(folder, "bank.csv"))
        rc.write_bank(rc.Bank.from_difficulties(np.linspace(-3, 3, 200)), bank)

        def command(*arguments: str, rounds: int = ROUNDS) -> float:
            return statistics.median(
                python("-m", "raschcat", *arguments, RASCHCAT_CACHE_DIR=folder)[0]
                for _ in range(rounds)
            )

        small = ("simulate", bank, "-n", "1000")
        yield Result("raschcat --help", command("--help"), "s", at_most=0.3)
        yield Result("The first simulate, compiling", command(*small, rounds=1), "s", at_most=30)
        yield Result("A small simulate", command(*small), "s", at_most=2)
