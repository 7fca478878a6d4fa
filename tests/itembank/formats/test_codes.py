import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.errors import InputError
from itembank.formats.codes import format_codes, parse_codes


def test_codes_record_reversal_and_collapsing():
    assert parse_codes("4 | 2+3 | 1") == {4: 0, 2: 1, 3: 1, 1: 2}


@pytest.mark.parametrize("cell", ["1|1", "1||2", "a|b", "-1|0", "1.5|2"])
def test_bad_codes_are_refused(cell):
    with pytest.raises(InputError, match="different whole numbers"):
        parse_codes(cell)


@given(st.lists(st.integers(0, 99), unique=True), st.integers(1, 3))
def test_codes_read_back(codes, joined):
    scores = {code: position // joined for position, code in enumerate(codes)}
    assert parse_codes(format_codes(scores)) == scores
