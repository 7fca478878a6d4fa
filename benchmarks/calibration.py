"""Calibration with standard errors, beside raschpy's pairwise method, in CPU time on one thread"""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import raschpy
from threadpoolctl import threadpool_limits

import raschcat as rc
from benchmarks.loads import complete, sparse
from benchmarks.measure import ROUNDS, Result, python, seconds

PEER_SCRIPT = """
import sys, pandas, raschpy
model = raschpy.SLM(pandas.read_csv(sys.argv[1], index_col=0), validate=False)
model.calibrate()
model.std_errors()
pandas.DataFrame({"difficulty": model.items, "se": model.item_se}).to_csv(sys.argv[2])
"""
QUIET_COMMAND = "import io, sys, raschcat.cli; sys.stderr = io.StringIO(); raschcat.cli.main()"
# About tenfold, with room for the noise of two timings.
MOST_GROWTH = 12


def run() -> Iterator[Result]:
    # Files come first: a child's peak memory is never reported as less than its parent's.
    with tempfile.TemporaryDirectory() as folder:
        yield from _from_files(Path(folder))
    # Idle threads of linear algebra spin, which would be charged to whichever fit came next.
    with threadpool_limits(1):
        yield from _in_memory()


def _in_memory() -> Iterator[Result]:
    for name, frame, model, target in [
        ("C1: 100,000 × 60", complete(100_000, 60), raschpy.SLM, 20),
        ("C3: 20,000 × 30, five categories", complete(20_000, 30, top=4), raschpy.PCM, 8),
        ("C4: 1,000 × 30", complete(1_000, 30), raschpy.SLM, 1),
    ]:
        # The peer is given whichever of floats and integers it is quicker on.
        floats = frame.astype(float)
        ours, *theirs = seconds(
            partial(rc.calibrate, floats),
            partial(_peer, model, floats),
            partial(_peer, model, frame),
        )
        yield _against(name, ours, min(theirs), target)

    wide = sparse(50_000).pivot(index="person", columns="item", values="score").astype(float)
    by_mml, by_default, theirs = seconds(
        partial(rc.calibrate, wide, method="mml"),
        partial(rc.calibrate, wide),
        partial(_peer, raschpy.SLM, wide),
        rounds=1,
    )
    yield _against("C2: 50,000 × 1,000, by MML", by_mml, theirs, 10)
    yield _against("C2, by the default", by_default, theirs, 5)


def _from_files(folder: Path) -> Iterator[Result]:
    def write(load: str, persons: int) -> str:
        path = str(folder / f"{load}-{persons}.csv")
        python("-c", f"import benchmarks.loads as b; b.write({load!r}, {persons}, {path!r})")
        return path

    def command(path: str) -> tuple[float, float]:
        return python("-c", QUIET_COMMAND, "calibrate", path, "--out", str(folder / "bank.csv"))

    c1 = write("C1", 100_000)
    peer = partial(python, "-c", PEER_SCRIPT, c1, str(folder / "peer.csv"))
    # On a busy machine the peer is several times quicker with one thread.
    turns = [
        (command(c1)[0], peer()[0], peer(OPENBLAS_NUM_THREADS="1")[0]) for _ in range(ROUNDS + 1)
    ]
    ours, *theirs = map(statistics.median, zip(*turns[1:], strict=True))
    yield _against("C1, file to bank, wall-clock", ours, min(theirs), 2)

    for load, persons in [("C1", 100_000), ("C2", 50_000)]:
        path = write(load, persons)
        command(path)  # Compiles whatever this kind of data needs.
        (time, peak), (longer, higher) = command(path), command(write(load, 10 * persons))
        if load == "C2":
            yield Result("C2 from a long file", peak, "MB", at_most=600, detail=f"{time:.1f} s")
        for what, growth, detail in [
            ("time", longer / time, f"{time:.1f} s to {longer:.1f} s"),
            ("memory", higher / peak, f"{peak:.0f} MB to {higher:.0f} MB"),
        ]:
            name = f"{load}, ten times the persons: {what}"
            yield Result(name, growth, "×", at_most=MOST_GROWTH, detail=detail)


def _peer(kind: type, frame: pd.DataFrame) -> None:
    model = kind(frame, validate=False)
    model.calibrate()
    model.std_errors()


def _against(name: str, ours: float, theirs: float, target: float) -> Result:
    detail = f"{ours:.3g} s against {theirs:.3g} s"
    return Result(name, theirs / ours, "× raschpy", at_least=target, detail=detail)
