"""Simulation and the live step, against mirt, in CPU time on one thread, on fresh banks"""

import os
import time
from collections.abc import Iterator
from typing import Any

import mirt
import numpy as np

import raschcat as rc
from benchmarks.measure import Result, seconds

os.environ["RAYON_NUM_THREADS"] = "1"
rng = np.random.default_rng()
OUR_EXAMINEES = 100_000
# The peer has no fast path for these keys, and is timed without them.
REALISTIC = {"max_exposure": 0.2, "content": {"a": 0.4, "b": 0.3, "c": 0.2, "d": 0.1}}

# Name, items, steps per item, design, examinees for the peer, and the target ratio.
LOADS = [
    ("S1 500 items, length 30", 500, 1, {"length": 30}, 4000, 25),
    ("S2 500 items, SEE 0.3", 500, 1, {"see": 0.3}, 3000, 25),
    ("S3 10,000 items, SEE 0.3", 10_000, 1, {"see": 0.3}, 200, 400),
    ("S4 200 of four categories", 200, 3, {"see": 0.3}, 2000, 100),
    ("S5 S2, capped, four areas", 500, 1, {"see": 0.3, **REALISTIC}, 3000, 15),
]


def run() -> Iterator[Result]:
    for load in LOADS:
        yield from batch(*load)
    yield live_step(500, 25)
    yield live_step(10_000, 200)


def draw_steps(items: int, steps: int) -> np.ndarray:
    """Difficulties uniform on [-3, 3], with ordered standard normal thresholds around them."""
    thresholds = np.sort(rng.normal(size=(items, steps)), axis=1)
    return rng.uniform(-3, 3, (items, 1)) + thresholds - thresholds.mean(axis=1, keepdims=True)


def peer_engine(steps: np.ndarray, design: dict[str, Any], **options: Any) -> Any:
    items, width = steps.shape
    if width == 1:
        model = mirt.models.OneParameterLogistic(items).set_parameters(difficulty=steps[:, 0])
    else:
        model = mirt.models.PartialCreditModel(items, width + 1).set_parameters(steps=steps)
        options["n_quadpts"] = 61
    model._is_fitted = True
    stop = {"se_threshold": design.get("see", 1e-9), "max_items": design.get("length", 100)}
    return mirt.cat.CATEngine(model, seed=1, **stop, **options)


def batch(
    name: str, items: int, width: int, design: dict[str, Any], peer_n: int, target: int
) -> Iterator[Result]:
    steps, abilities = draw_steps(items, width), rng.normal(size=peer_n)

    def ours(estimator: str) -> None:
        bank = rc.Bank.from_steps(steps)  # A new bank, so that preparing it is timed too.
        if "content" in design:
            bank = bank.replace(columns={"content": list("abcd") * (items // 4)})
        rc.simulate(bank, rc.Design(estimator=estimator, **design), OUR_EXAMINEES, workers=1)

    peer, *own = seconds(
        lambda: peer_engine(steps, design).run_batch_simulation(abilities),
        lambda: ours("ml"),
        lambda: ours("eap"),
    )
    for estimator, taken in zip(("ML", "EAP"), own, strict=True):
        rate, peer_rate = OUR_EXAMINEES / taken, peer_n / peer
        detail = f"{rate:,.0f} against {peer_rate:,.0f} examinees a second"
        yield Result(f"{name}, {estimator}", rate / peer_rate, "× mirt", target, detail=detail)


def live_step(items: int, target: int) -> Result:
    """The time to take a score and name the next item, over tests of 30."""
    steps, design = draw_steps(items, 1), {"length": 30}
    bank, ours, peers = rc.Bank.from_steps(steps), [], []
    for _ in range(21):
        scores = rng.integers(0, 2, 30).tolist()
        session = rc.Session(bank, rc.Design(**design))
        engine = peer_engine(steps, design, scoring_method="ML")
        engine.get_current_state()
        began = time.process_time()
        for score in scores:
            session.answer(score)
            _ = session.item
        between = time.process_time()
        for score in scores:
            engine.administer_item(score)
        ours.append((between - began) / 30)
        peers.append((time.process_time() - between) / 30)
    own, peer = np.median(ours), np.median(peers)
    detail = f"{own * 1e6:.1f} against {peer * 1e6:,.0f} µs"
    return Result(f"Live step, {items:,} items", peer / own, "× mirt", target, detail=detail)
