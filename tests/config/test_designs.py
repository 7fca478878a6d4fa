import tomllib
from pathlib import Path

import numpy as np
import pytest

import raschcat as rc
from raschcat.demo import pilot, steps

FOLDER = Path(__file__).parents[2] / "config" / "designs"
EXAMPLES = pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)


@pytest.fixture(scope="module")
def demo_bank():
    questions = rc.read_bank(pilot.QUESTIONS)
    return rc.calibrate(
        pilot.simulate_pilot(questions, steps.SEED), bank=questions, collected="fixed"
    ).bank


def suited(bank, design):
    """The bank with what an example's comments ask for: times, and items to pretest."""
    pretest = range(0, len(bank), 50) if design.pretest_items else ()
    seconds = np.random.default_rng(1).integers(20, 90, len(bank)).astype(str).tolist()
    return bank.replace(
        status=["pretest" if row in pretest else "active" for row in range(len(bank))],
        columns={**bank.columns, "seconds": seconds},
    )


@EXAMPLES
def test_an_example_design_loads_and_runs_as_it_says(path, demo_bank):
    written, design = tomllib.loads(path.read_text("utf-8")), rc.read_design(path)
    assert written.keys() <= design.to_dict().keys()
    n = 40 if design.constraints else 400
    run = rc.simulate(suited(demo_bank, design), design, n=n, seed=1)
    assert design.min_items <= run.length.min() <= run.length.max() <= design.max_items
    assert design.see is None or np.median(run.see) <= design.see
    assert run.summary()["max_exposure"] <= design.max_exposure + 1 / n < 0.5


@EXAMPLES
def test_the_demo_bank_can_meet_an_example_design(path, demo_bank):
    design = rc.read_design(path)
    result = rc.check(suited(demo_bank, design), design, quick=bool(design.constraints))
    assert result.ok, result.findings


def test_the_demo_bank_can_meet_the_demo_design(demo_bank):
    design = steps.published_design(demo_bank)
    assert design.capped
    assert design.content
    assert rc.check(demo_bank, design).findings == ()
