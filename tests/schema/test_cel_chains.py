"""Chains that are longer than the CEL library's limit on nesting."""

import pytest

from resources.schema.cel.engine import CelError, compile_expression

FIELDS = [f"f{n}" for n in range(60)]
COUNT = " + ".join(f"(has(object.{name}) ? 1 : 0)" for name in FIELDS)
GRADE = "".join(f"object <= {n} ? 'g{n}' : " for n in range(100)) + "'none'"


def evaluate(expression, value=None):
    return compile_expression(expression, ("object",)).evaluate({"object": value})


@pytest.mark.parametrize(
    ("expression", "value", "expected"),
    [
        pytest.param(f"1 < {COUNT} && {COUNT} in [2]", {"f0": 1, "f59": 1}, True, id="count"),
        pytest.param(f"[1].map(x, {{'n': {COUNT}}})", {"f7": 1}, [{"n": 1}], id="inside-brackets"),
        pytest.param(" + // a ( comment\n".join(["'+(?:'", "r'\\d'"] * 30), None, "+(?:\\d" * 30, id="strings"),
        pytest.param(" + ".join(["2.0 * 1.5e+1"] * 50), None, 1500.0, id="exponents"),
        pytest.param(" + ".join(["object.?a.orValue(1)"] * 50), {}, 50, id="optionals"),
        pytest.param("+".join(["1"] * 250), None, 250, id="longest"),
    ],
)
def test_a_long_sum_keeps_its_meaning(expression, value, expected):
    assert evaluate(expression, value) == expected


def test_a_long_conditional_takes_the_first_branch_that_applies():
    assert [evaluate(GRADE, n) for n in range(101)] == [*(f"g{n}" for n in range(100)), "none"]


def test_a_long_conditional_fails_only_for_a_condition_that_it_reaches():
    chain = "".join(f"object.{name} ? '{name}' : " for name in FIELDS) + "''"

    assert evaluate(chain, {"f0": False, "f1": True}) == "f1"
    for missing in FIELDS[:-1]:
        flags = {name: FIELDS.index(name) > FIELDS.index(missing) for name in FIELDS if name != missing}
        with pytest.raises(CelError, match="no such key"):
            evaluate(chain, flags)


def test_a_chain_too_long_for_kubernetes_is_refused():
    with pytest.raises(CelError, match="recursion"):
        evaluate("+".join(["1"] * 300))


def test_chains_inside_conditions_do_not_multiply():
    expression = "true"
    for _ in range(25):
        expression = f"({expression}) ? true : " + "false ? true : " * 40 + "false"

    with pytest.raises(CelError, match="recursion"):
        evaluate(expression)
