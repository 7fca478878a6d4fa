"""The expected texts are what LibreOffice displays in an English locale, less any padding."""

from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itembank.formats.tables.number_formats import UnsupportedFormatError, format_number

ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("number", "code", "seen"),
    [
        (2.5, "0", "3"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.07, "0%", "7%"),
        (7, '0"%"', "7%"),
        (0.5, "#.00", ".50"),
        (2.5, "0.0#", "2.5"),
        (7, "0,000", "0,007"),
        (-1234567.891, "#,##0.00", "-1,234,567.89"),
        (1234.5, "#,##0,", "1"),
        (-1234567.891, '0.0,,"M"', "-1.2M"),
        (999.9996, "0.00E+00", "1.00E+03"),
        (0.000012345, "0.00E+00", "1.23E-05"),
        (-1.75, r"#\ ?/?", "-1 3/4"),
        (1.75, "?/?", "7/4"),
        (0.5, "# ?/8", "4/8"),
        (7, "# ??/??", "7"),
        (-2.5, "$#,##0.00", "-$2.50"),
        (1234.5, r"#,##0.00\ [$€-40C]", "1,234.50 €"),
        (-0.5, "0.00;[Red]-0.00", "-0.50"),
        (-0.5, "#,##0.00;@", "-0.50"),
        (0, "+0;-0;0", "0"),
        (-1.75, ACCOUNTING, "$(1.75)"),
        (0, ACCOUNTING, "$-"),
        (2.5, 'General" kg"', "2.5 kg"),
    ],
)
def test_a_number_is_displayed_as_a_spreadsheet_does(number, code, seen):
    assert format_number(number, code) == seen


@pytest.mark.parametrize("code", ["[<5]0;0.0", "[DBNum1]0", "d-mmm", "# ?/?", "##0.0E+0", ""])
def test_a_format_that_we_cannot_follow_is_not_guessed(code):
    with pytest.raises(UnsupportedFormatError):
        format_number(11 / 16, code)


@given(st.fractions(0, 1_000, max_denominator=99))
def test_a_fraction_comes_back_as_it_was_typed(typed):
    assert sum(map(Fraction, format_number(float(typed), "# ??/??").split())) == typed


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,/%@ ;"\\_*[]$E+', max_size=9)
)
def test_any_format_gives_one_line_or_is_refused(number, code):
    with suppress(UnsupportedFormatError):
        assert "\n" not in format_number(number, code)
