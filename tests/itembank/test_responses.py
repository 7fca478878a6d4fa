import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cat.errors import InputError
from itembank.responses import Responses


@given(arrays(np.int16, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 200)))
def test_a_grid_and_a_list_in_any_order_hold_the_same_answers(codes):
    persons, items = np.indices(codes.shape).reshape(2, -1)[:, ::-1]
    item_ids, person_ids = ([str(k) for k in range(n)] for n in codes.shape[::-1])
    wide = Responses.from_codes(codes, item_ids)
    long = Responses.from_answers(persons, items, codes[persons, items], item_ids, person_ids)
    for answers in (wide.answers, long.answers):
        rebuilt = np.full(codes.shape, -1)
        rebuilt[answers.persons(), answers.items] = answers.codes
        assert (rebuilt == codes).all()
        assert (answers.sums(answers.codes) == np.maximum(codes, 0).sum(axis=1)).all()
    assert wide.person_ids == long.person_ids


def test_a_second_answer_to_an_item_names_both_lines():
    with pytest.raises(InputError, match=r'line 4, a: Person "Ann" .* on line 2'):
        Responses.from_answers([0, 0, 0], [0, 1, 0], [1, 0, 0], "ab", ["Ann"], lines=[2, 3, 4])


def test_repeated_ids_are_named():
    with pytest.raises(InputError, match=r'(?s)item id "a".*person id "Ann"'):
        Responses.from_codes(np.zeros((2, 2), int), "aa", ["Ann", "Ann"])
