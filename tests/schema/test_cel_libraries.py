"""What tests/cases/cel_libraries.yaml cannot show: hostile input, and dynamically typed values."""

import pytest

from resources.machinery.limits import BODY_BYTES
from resources.schema.cel.engine import CelError, compile_expression
from resources.schema.cel.runtime import Duration


def evaluate(expression, value=None):
    return compile_expression(expression, ("x",)).evaluate({"x": value})


@pytest.mark.parametrize(
    ("expression", "value", "expected"),
    [
        pytest.param("x.max()", [Duration(1), Duration(2)], Duration(2), id="dynamic-durations"),
        pytest.param("x.replace('a', 'bc', 2).replace('', '-')", "aaa", "-b-c-b-c-a-", id="replace"),
        pytest.param("x.join('-') + x.join()", ["a", "b"], "a-bab", id="join"),
        pytest.param("x.sum()", [0.5, 1.0], 1.5, id="dynamic-doubles"),
        pytest.param("x.indexOf(null)", [1, None], 1, id="null-item"),
        pytest.param("x.find('a.b')", "a\0b", "a\0b", id="nul-character"),
        pytest.param("x.?a.orValue([]).isSorted()", {"a": [2, 1]}, False, id="list-from-an-optional"),
        pytest.param("[?x.?a, ?x.?b].sum()", {"a": 2}, 2, id="optional-items"),
        pytest.param("x.transformMap(k, v, v > 1, v * 2)", {"a": 1, "b": 2}, {"b": 4}, id="filtered-map"),
        pytest.param("quantity(x) == quantity('1000m')", "1", True, id="equal-quantities"),
        pytest.param("quantity(x) != quantity('1000m')", "1", False, id="unequal-quantities"),
        pytest.param("format.uuid().validate(x) == optional.none()", "a", False, id="faults-are-optional"),
        pytest.param("[optional.of(1)].indexOf(x) + [x].indexOf(optional.of(1))", 1, -2, id="optional-item"),
        pytest.param("[{'a': x.?a}].lastIndexOf(1)", {}, -1, id="optional-in-a-map"),
        pytest.param("x.transformMap(k, v, optional.of(v)).size()", {"a": 1}, 1, id="map-of-optionals"),
    ],
)
def test_functions_work_on_dynamic_values(expression, value, expected):
    assert evaluate(expression, value) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "dyn([optional.of(1)]).sum()",
        "[dyn(optional.of(1))].all(item, [item].isSorted())",
        "[x, optional.of(1)].min()",
        "[optional.of(dyn(optional.of(1))).value()].max()",
        "[optional.of(x).orValue(optional.of(1))].max()",
    ],
)
def test_optionals_have_no_order_and_no_sum(expression):
    with pytest.raises(CelError, match="no such overload"):
        evaluate(expression, {})


@pytest.mark.parametrize("function", ["isURL", "isIP", "isCIDR", "isQuantity", "isSemver"])
@pytest.mark.parametrize(("start", "unit"), [("", "1"), ("1.0.0-", "a."), ("a://", "@:"), ("", "0")])
def test_the_longest_malformed_text_is_refused(function, start, unit):
    text = start + unit * (BODY_BYTES // len(unit)) + "\n"

    assert evaluate(f"{function}(x)", text) is False


@pytest.mark.slow
def test_large_patterns_are_limited_whether_literal_or_computed():
    patterns = [rf"\p{{L}}{{{1000 - n}}}" for n in range(40)]
    with pytest.raises(CelError, match="too large together"):
        evaluate(" || ".join(f"x.matches(r'{each}')" for each in patterns), "a")
    with pytest.raises(CelError, match="cost limit"):
        evaluate("x.exists(each, 'a'.matches(each))", patterns)


def test_find_all_gives_up_on_a_quadratic_search():
    with pytest.raises(CelError, match="cost limit"):
        evaluate("x.findAll('a*b|a')", "a" * BODY_BYTES)


@pytest.mark.parametrize(
    "expression", ["x.replace('a', x)", "x.split('').join(x)", "sets.contains(x.split(''), x.split(''))"]
)
def test_work_that_grows_with_the_square_of_the_input_is_limited(expression):
    with pytest.raises(CelError, match="cost limit"):
        evaluate(expression, "a" * 100_000)


@pytest.mark.parametrize(
    "call",
    ["contains(_)", "indexOf(_)", "indexOf(_, 2)", "lastIndexOf(_)", "lastIndexOf(_, 2)", "split(_)", "split(_, 2)"],
)
@pytest.mark.parametrize("needle", ["", "b", "éb", "z"])
def test_a_search_gives_the_same_result_for_a_literal_and_a_variable(call, needle):
    literal = evaluate(f"'aébaéb'.{call.replace('_', repr(needle))}")

    assert evaluate(f"'aébaéb'.{call.replace('_', 'x')}", needle) == literal


def test_a_long_needle_is_sought_in_the_longest_text():
    value = {"text": "a" * (BODY_BYTES // 2), "part": "a" * (BODY_BYTES // 4) + "b"}
    expression = "[x.text.contains(x.part) ? 0 : -1, x.text.indexOf(x.part), x.text.lastIndexOf(x.part)]"

    assert evaluate(expression, value) == [-1, -1, -1]
