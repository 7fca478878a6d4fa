"""The short form of benchmarks/faults.py."""

import sys

import pytest

from benchmarks.faults import sitting


@pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with Linux's tools")
@pytest.mark.usefixtures("redis_server")  # For its skip, where Redis is not installed.
def test_nothing_acknowledged_is_lost_or_counted_twice_through_every_fault(storage):
    faults, events, _ = sitting(on_postgresql=bool(storage), kills=2, machines=2, pause=0.02)
    assert faults == dict.fromkeys(faults, 0), events
    assert events["unavailable"] > 0
    assert events["sessions"] > 0
