import pytest

from server.local import running_server
from tests.server.support import serving_in_process


@pytest.fixture
def api(tmp_path):
    """A fresh application with the test "quiz" published, called as its admin."""
    with serving_in_process(tmp_path) as api:
        yield api


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A real server of two processes."""
    with running_server(tmp_path_factory.mktemp("live"), workers=2) as server:
        yield server
