import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of data sets with the answers of independent programs."""
    if not (folder := os.environ.get("RASCHCAT_REFERENCE")):
        pytest.skip("RASCHCAT_REFERENCE is not set")
    return Path(folder)
