import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.server.services import Postgres, Redis, required

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Each worker has one core, on which idle BLAS threads would spin. Child processes inherit this.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Importing and compiling make millions of lasting objects, which each collection would walk again.
gc.set_threshold(50_000)

# Tests that share something costly go to one worker, and the longest groups start first. The first
# two compile different kernels, so each worker then finds the other's on disk.
GROUPS = ["itembank", "engine", "browser", "live", "test_faults", "test_demo", "test_jobs"]


def group_of(item):
    if {"live", "live_on_sqlite"} & set(item.fixturenames):
        return "live"
    if "browser" in item.fixturenames:
        return "browser"
    package = item.path.relative_to(Path(__file__).parent).parts[0]
    groups = {"itembank": "itembank", "cat": "engine", "simulations": "engine"}
    return groups.get(package, item.path.stem)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    places = {group: place for place, group in enumerate(GROUPS)}
    items.sort(key=lambda item: places.get(group_of(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    gc.freeze()


@pytest.fixture(scope="session")
def reference():
    """The folder of data sets with the answers of independent programs."""
    if not (folder := os.environ.get("RASCHCAT_REFERENCE")):
        pytest.skip("RASCHCAT_REFERENCE is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it must start it again."""
    with required(Postgres()) as service:
        yield service


@pytest.fixture(scope="session")
def redis_server():
    """A test that stops it must start it again."""
    with required(Redis()) as service:
        yield service
