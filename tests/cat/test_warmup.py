from tests.cat.helpers import python

LIVE_TESTS = """
import json, sys, numpy as np, raschcat as rc
from numba.extending import is_jitted
from cat.live.pilot import Pilot
from cat.scoring import measure
from cat.warmup import warm_up
from tests.cat.blueprints import tangled_bank

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("cat.")]
    kernels = [each for module in modules for each in vars(module).values() if is_jitted(each)]
    return sorted({f"{each.__name__}{types}" for each in kernels for types in each.signatures})

warm_up()
before, rng = signatures(), np.random.default_rng(1)
rasch = tangled_bank(1, 64)
sloped = rasch.replace(discrimination=rng.uniform(0.5, 2, 64), guessing=[0, 0.2] * 32)
partial = rasch.replace(steps=rng.normal(size=(64, 3)), step_se=None)
for bank in rasch, sloped, partial:
    Pilot(bank, rc.Design(pilot=True, length=3)).answer(1)
    for keys in [
        *({"estimator": estimator} for estimator in ("ml", "wle", "eap", "map")),
        {"content": "a=.5,b=.25,c=.25", "max_exposure": 0.3, "max_band_exposure": 0.5},
        {"pretest_items": 2, "randomesque": 3, "min_information": 0.3},
        {"cut": [-1, 1], "classifier": "glr", "selector": "posterior_info"},
        {"cut": 0, "classifier": "sprt", "selector": "cut_info"},
        {"constraints": [{"name": "few", "where": {"content": "a"}, "max": 2}]},
        {"selector": lambda session, ids: ids[-1], "stop_rule": lambda session: session.length > 3},
    ]:
        design = rc.Design(max_items=8, **keys)
        exposure = rc.Exposure(bank, design)
        exposure.update([(0, "", 3), (0, bank.ids[0], 1)])
        session = rc.Session(bank, design, 2**53 - 1, start=1, seen=bank.ids[:1], exposure=exposure)
        while not session.done:
            session.answer(rng.integers(2))
        rc.Session.resume(bank, design, seed=1, items=session.items, scores=session.scores)
        rows = np.flatnonzero(bank.measured)[:4]
        for kind in np.int32, np.int64:
            measure(bank, np.array([0, 2], kind), rows.astype(kind)[::2], np.ones(2, kind), design)
print(json.dumps([before, signatures()]))
"""


def test_no_live_test_compiles_or_loads_a_kernel_after_the_warm_up():
    (before, after), _ = python(LIVE_TESTS)
    assert any(signature.startswith("_measure_each") for signature in before)
    assert after == before
