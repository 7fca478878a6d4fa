import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raschcat as rc
from cat.design import KEYS


def test_the_default_design():
    design = rc.Design()
    assert (design.see, design.min_items, design.max_items, design.length) == (0.3, 1, 100, None)
    assert (design.estimator, design.start, design.selector) == ("ml", 0, "max_info")


def test_every_problem_is_listed_with_its_remedy():
    with pytest.raises(rc.InputError) as raised:
        rc.Design(max_itmes=3, see=-1, estimator="mle", min_items=2.5)
    remedies = {problem.place: problem.remedy for problem in raised.value.problems}
    assert remedies["max_itmes"] == 'Did you mean "max_items"?'
    assert remedies["estimator"] == "Use one of: ml, wle, eap, map."
    assert remedies.keys() == {"max_itmes", "see", "estimator", "min_items"}


@pytest.mark.parametrize("other", [{"see": 0.3}, {"min_items": 1}, {"max_items": 100}])
def test_a_fixed_length_stands_alone(other):
    with pytest.raises(rc.InputError, match="beside `length`"):
        rc.Design(length=10, **other)


def test_the_least_length_cannot_pass_the_greatest():
    with pytest.raises(rc.InputError, match="max_items, which is 100"):
        rc.Design(min_items=150)


def test_values_may_come_as_typed():
    assert rc.Design(see="0.4", max_items="30", estimator=" EAP") == rc.Design(
        see=0.4, max_items=30.0, estimator="eap"
    )


def test_a_new_way_of_stopping_replaces_the_old():
    fixed = rc.Design(see=0.4, max_items=50, estimator="wle").replace(length=20)
    assert fixed == rc.Design(length=20, estimator="wle")
    assert fixed.replace(see=0.5) == rc.Design(see=0.5, estimator="wle")


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from([*KEYS, "self"]), st.integers(1, 9) | anything, max_size=3))
def test_any_keys_are_refused_or_survive_storage(keys):
    try:
        design = rc.Design.from_dict(keys)
    except rc.InputError:
        return
    stored = rc.Design.from_dict(json.loads(json.dumps(design.to_dict(), allow_nan=False)))
    assert all(getattr(stored, name) == getattr(design, name) for name in KEYS)
