"""The figures are kube-apiserver's. tests/cases/cel_cost.yaml has its answers to whole definitions."""

import subprocess
import sys

import pytest

from resources.machinery.field import Path
from resources.schema.cel.cost import RULE_BUDGET, validate_costs
from resources.schema.cel.estimator import worst_cost
from resources.schema.cel.sizes import Bounds
from resources.schema.structural import places_in

TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {
        "n": {"type": "integer"},
        "s": TEXT | {"maxLength": 100},
        "a-b": TEXT | {"maxLength": 70},
        "l": {"type": "array", "maxItems": 10, "items": TEXT | {"maxLength": 20}},
        "numbers": {"type": "array", "items": {"type": "integer"}},
    },
}


@pytest.mark.parametrize(
    ("expression", "cost"),
    [
        ("self.n == 1", 2),
        ("self.a__dash__b.matches('^[a-z]+$')", 60),
        ("self.l.all(x, x.contains('a'))", 123),
        ("self.l.isSorted()", 92),
        ("self.?s.orValue('') == 'a'", 4),
        ("self.n +", 0),
    ],
)
def test_estimate_follows_the_limits_of_the_schema(expression, cost):
    assert worst_cost(expression, Bounds(SCHEMA)) == cost


def test_a_list_without_a_limit_is_as_long_as_a_request_allows():
    assert worst_cost("self.numbers.all(x, x > 0)", Bounds(SCHEMA)) < RULE_BUDGET
    assert worst_cost("self.numbers.all(x, x in self.numbers)", Bounds(SCHEMA)) > RULE_BUDGET


def test_a_refusal_names_the_limits_to_add():
    rules = [{"rule": "self.numbers.all(x, x in self.numbers)"}]

    error = next(validate_costs(places_in(SCHEMA | {"x-kubernetes-validations": rules}, Path("schema"))))

    assert (error.reason, str(error.path)) == ("FieldValueForbidden", "schema.x-kubernetes-validations[0].rule")
    assert "maxItems" in error.message


def test_a_schema_without_rules_does_not_load_cel():
    script = f"""
import sys
from resources.schema.cel.cost import validate_costs
from resources.schema.structural import places_in
print(list(validate_costs(places_in({SCHEMA}))), "cel_expr_python" in sys.modules)
"""

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] False"
