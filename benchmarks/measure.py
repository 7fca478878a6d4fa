"""How a benchmark is timed and reported."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = 5


@dataclass(frozen=True)
class Result:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        most = float("inf") if self.at_most is None else self.at_most
        return (self.at_least or 0) <= self.value <= most

    def __str__(self) -> str:
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}"
        verdict = "met" if self.met else "MISSED"
        figure = f"{self.value:9.2f} {self.unit:<12}"
        return f"  {self.name:<34}{figure}{target:<8}{verdict:<8}{self.detail}".rstrip()


def seconds(
    *jobs: Callable[[], object],
    clock: Callable[[], float] = time.process_time,
    rounds: int = ROUNDS,
) -> list[float]:
    """Each job's median time. Jobs take turns, so that a busy spell slows them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, own in zip(jobs, times, strict=True):
            began = clock()
            job()
            own.append(clock() - began)
    return [statistics.median(own[1:]) for own in times]  # The first round only warms up.


def python(*arguments: str, **environment: str) -> tuple[float, float]:
    """Run Python in a new process. Returns its wall-clock seconds and its peak memory in MB."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"python {' '.join(arguments)} failed")
    units_per_mb = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return time.perf_counter() - began, usage.ru_maxrss / units_per_mb
