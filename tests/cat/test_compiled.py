from unittest.mock import patch

import numpy as np
import pytest

from cat.compiled import _cache_folder
from tests.cat.helpers import python


def test_editing_a_callee_in_another_file_is_never_missed_by_the_cache(tmp_path):
    package = tmp_path / "sums"
    package.mkdir()
    callee = "from cat.compiled import inline\n@inline\ndef part(): return {}\n"
    (package / "caller.py").write_text(
        "from cat.compiled import kernel\nfrom sums.callee import part\n"
        "@kernel\ndef whole(): return part()\n"
    )

    def run(value):
        (package / "callee.py").write_text(callee.format(value))
        code = "from sums.caller import whole; print(whole())"
        result, said = python(code, tmp_path, RASCHCAT_CACHE_DIR=str(tmp_path / "cache"))
        return result, "Compiling" in said

    assert [run(1), run(1), run(22)] == [(1, True), (1, False), (22, True)]


def test_a_cache_folder_that_refuses_files_is_not_used_whatever_its_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("RASCHCAT_CACHE_DIR", str(tmp_path))
    assert _cache_folder.__wrapped__("cat").startswith(str(tmp_path))
    with patch("os.open", side_effect=PermissionError):
        assert _cache_folder.__wrapped__("cat") == ""


EVERY_PATH = """
import json, numpy as np, raschcat as rc
rng, results = np.random.default_rng(1), []
simple = rng.uniform(-3, 3, (128, 1)).round(1)
for items in simple, [rng.normal(size=k % 3 + 1) for k in range(64)]:
    for estimator in "ml", "wle", "eap", "map":
        design = rc.Design(length=130, estimator=estimator)
        run = rc.simulate(rc.Bank.from_steps(items), design, abilities=[-9, 0.3, 9], seed=1)
        results += [*run.ability, *run.see, *run.exposure]
from tests.cat.blueprints import tangled_bank
bank = tangled_bank(1, 64).replace(discrimination=rng.uniform(0.5, 2, 64), guessing=[0, 0.2] * 32)
for keys in [
    {"length": 12, "content": "a=.5,b=.25,c=.25", "max_exposure": 0.3, "max_band_exposure": 0.5},
    {"length": 12, "content_min": "a=6", "pretest_items": 2, "randomesque": 3, "estimator": "wle"},
    {"cut": [-1, 1], "classifier": "glr", "selector": "posterior_info", "max_items": 9},
    {"cut": 0, "classifier": "sprt", "selector": "random", "min_information": 0.3},
    {"length": 5, "selector": lambda session, candidates: candidates[-1]},
]:
    run = rc.simulate(bank, rc.Design(**keys), n=6, seed=1)
    results += [*run.ability, *run.see, *run.exposure]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def compiled():
    return python(EVERY_PATH)[0]


def test_the_kernels_stay_within_their_arrays_when_run_uncompiled(compiled):
    checked, _ = python(EVERY_PATH, NUMBA_DISABLE_JIT="1")
    np.testing.assert_allclose(checked, compiled, atol=1e-8)


@pytest.mark.slow
def test_an_untested_release_of_numba_gets_no_shortcuts_and_gives_the_same_numbers(compiled):
    before = "import numba, sys; numba.__version__ = '99.0.0'"
    after = "assert 'cat.native.shortcuts' not in sys.modules"
    plain, _ = python(before + EVERY_PATH + after)
    np.testing.assert_allclose(plain, compiled, atol=1e-8)
