"""Requests that schemathesis makes from the OpenAPI document, valid and not, meet no 500.

Set RASCHCAT_FUZZ_EXAMPLES for a longer run, and RASCHCAT_FUZZ_SEED for another.
"""

import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from server.operations.access.keys import Role, create_key
from tests.server.support import DESIGN, QUIZ, serving_in_process

EXAMPLES = int(os.environ.get("RASCHCAT_FUZZ_EXAMPLES", "4"))
SEED = int(os.environ.get("RASCHCAT_FUZZ_SEED", "1"))

schemathesis.serializer.alias("application/zip", "application/octet-stream")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Lists of requests. Making them costs more than sending them, so both databases get these."""
    with serving_in_process(tmp_path_factory.mktemp("fuzz"), publish=False) as api:
        document = schemathesis.openapi.from_wsgi("/openapi.json", api.app)
    made = []
    for result in document.get_all_operations():
        made.append(requests_for(operation := result.ok(), GenerationMode.POSITIVE))
        # Some routes take nothing that could be invalid.
        if operation.body or operation.query:
            made.append(requests_for(operation, GenerationMode.NEGATIVE))
    return made


def requests_for(operation, mode):
    made = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        derandomize=False,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=operation.as_strategy(generation_mode=mode), made_up=st.integers(0, 3))
    def make(case, made_up):
        made.append((case, made_up == 3))

    make()
    return made


def test_no_request_meets_a_fault(api, runs):
    statuses = Counter()
    for number, requests in enumerate(runs):
        statuses.update(send(api, requests, f"run-{number}"))
    # The run got past the guards and the checks of input, as well as meeting them.
    operations = {case.operation.label for requests in runs for case, _ in requests}
    assert statuses[200] + statuses[201] > len(operations)
    assert statuses[422] > len(operations)


def send(api, requests, name):
    """Each run has its own key, test and session, since an earlier one may have spoilt its own."""
    api.key = create_key(api.database, Role.ADMIN)[1]
    api.upload(name, QUIZ)
    api("PUT", f"tests/{name}", {"bank": name, "design": DESIGN})
    real = {"name": name, "session_id": api.start(test=name)["id"], "position": 1}
    real |= {"item_id": "secret-1", "bank": name, "test": name}
    for case, made_up in requests:
        # Random names find nothing, so most requests are given names that exist.
        for values in (case.path_parameters, case.body):
            if not made_up and isinstance(values, dict):
                values.update({key: real[key] for key in values.keys() & real.keys()})
        reply = case.call(app=api.app, headers={"Authorization": f"Bearer {api.key}"})
        assert reply.status_code < 500, (case, reply.text)
        yield reply.status_code
