import pytest

from tests.server.delivery.sitting import Sitting


@pytest.fixture
def sitting(api):
    return Sitting(api)
