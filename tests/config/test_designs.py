import tomllib
from pathlib import Path

import numpy as np
import pytest

import raschcat as rc

FOLDER = Path(__file__).parents[2] / "config" / "designs"


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_an_example_design_loads_and_stops_as_it_says(path):
    written, design = tomllib.loads(path.read_text("utf-8")), rc.read_design(path)
    assert written.items() <= design.to_dict().items()
    run = rc.simulate(rc.Bank.from_difficulties(np.linspace(-4, 4, 500)), design, n=200, seed=1)
    assert design.min_items <= run.length.min() <= run.length.max() <= design.max_items
    assert design.see is None or np.median(run.see) <= design.see
