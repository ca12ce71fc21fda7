from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery.quantity import Quantity

seeded = settings(derandomize=True, deadline=None, database=None)
quantities = st.from_regex(r"[-+]?[0-9]{1,12}(\.[0-9]{0,12})?([numkMGTPE]|[KM]i|e-?[0-9]{1,2})?", fullmatch=True).map(
    Quantity.parse
)


@pytest.mark.parametrize(
    ("given_as", "canonical"),
    [
        ("0.5", "500m"),
        ("1000m", "1"),
        ("1000", "1k"),
        ("1024Mi", "1Gi"),
        ("1.5Gi", "1536Mi"),
        ("0.5Ki", "512"),
        ("0.001Ki", "1024m"),
        ("0Gi", "0"),
        ("12e2", "1200"),
        ("12e4", "120e3"),
        ("0.0000000001", "1n"),
        ("-1.5n", "-2n"),
        ("100Ei", "9223372036854775807"),
        ("+1", "+1"),
        ("1.500", "1.500"),
        ("1E3", "1E3"),
        (" 1 ", "1"),
        (2000, "2k"),
        (0.25, "250m"),
        (1e-7, "100e-9"),
        ("1e-999999999999", "1e-9"),
        ("0e999999999999", "0"),
        pytest.param("0." + "3" * 3_000_000, "333333334n", id="millions-of-digits"),
    ],
)
def test_a_quantity_prints_in_canonical_form(given_as, canonical):
    assert str(Quantity.parse(given_as)) == canonical


def test_an_amount_past_the_largest_suffix_keeps_its_value():
    assert str(Quantity.parse("1000E")) == "1e21"


@pytest.mark.parametrize("text", ["", "1K", "1 Gi", "1gi", "1e", "1e1.5", "1.2.3", "1_0", True, float("inf")])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="must be a number"):
        Quantity.parse(text)


@pytest.mark.parametrize("text", ["1e1000", "1e999999999999", pytest.param("9" * 3_000_000, id="millions-of-digits")])
def test_an_enormous_amount_is_refused(text):
    with pytest.raises(ValueError, match="less than 1e1000"):
        Quantity.parse(text)


def test_equal_amounts_are_equal_in_any_format():
    assert len({Quantity.parse(text) for text in ("1Ki", "1024", "1.024k", "1024e0")}) == 1
    assert Quantity.parse("1500m").value == Fraction(3, 2)


def test_a_sum_takes_the_format_of_its_first_amount_that_is_not_zero():
    assert str(Quantity() + Quantity.parse("1Gi") + Quantity.parse("1073741824")) == "2Gi"


@seeded
@given(quantities)
def test_printing_keeps_the_amount(quantity):
    assert Quantity.parse(str(quantity)) == quantity


@seeded
@given(quantities, quantities)
def test_arithmetic_and_order_are_exact(left, right):
    assert (left + right).value == left.value + right.value
    assert (left - right).value == left.value - right.value
    assert (left < right) == (left.value < right.value)
