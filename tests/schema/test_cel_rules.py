"""What the recorded cases cannot show: the engine's own interface, its limits, and the library's traps."""

import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.machinery.field import Path
from resources.schema.cel import engine, rules
from resources.schema.cel.definitions import validate_rules
from resources.schema.cel.engine import CelError, TooCostly, compile_expression
from resources.schema.cel.references import reach_of
from resources.schema.cel.runtime import Duration, Timestamp
from resources.schema.structural import places_in

INT, TEXT = {"type": "integer"}, {"type": "string"}
NUMBERS = {"type": "array", "items": INT}
SET = NUMBERS | {"x-kubernetes-list-type": "set"}


def evaluate(expression, value=None, result=None):
    return compile_expression(expression, ("object",), result).evaluate({"object": value})


def record(**fields):
    return {"type": "object", "properties": fields}


def with_rule(schema, rule, **entry):
    return schema | {"x-kubernetes-validations": [{"rule": rule, **entry}]}


def failures(schema, value, old=None):
    """What the rules of a well-defined `spec` say of its value."""
    root = record(spec=schema)
    assert list(validate_rules(places_in(root, Path("schema")))) == []
    return rules.compile_rules(root).validate({"spec": value}, None if old is None else {"spec": old})


@pytest.mark.parametrize(
    "value",
    [
        pytest.param({"a": [1, 2.5, None, True, {"b": "é"}]}, id="json"),
        pytest.param({"a": ["x\0y"]}, id="nul-in-text"),
        pytest.param({"a\0": 1}, id="nul-in-key"),
        pytest.param([b"x\0y"], id="nul-in-bytes"),
        pytest.param([Timestamp(1), Duration(-1)], id="times"),
    ],
)
def test_a_value_passes_through_an_expression_unchanged(value):
    assert evaluate("object", value) == value


@pytest.mark.parametrize(
    ("expression", "value", "message"),
    [
        pytest.param("object >", 1, "ERROR: <input>:1:9: Syntax error", id="syntax"),
        pytest.param("other", 1, "undeclared reference to 'other'", id="unknown-variable"),
        pytest.param("1", 1, "must evaluate to bool, not int", id="static-result"),
        pytest.param("object", "a", "must evaluate to bool, not string", id="dynamic-result"),
        pytest.param("object.a", {}, "no such key: a", id="missing-key"),
        pytest.param("1 / object == 1", 0, "division by zero", id="division"),
        pytest.param("'\ud800' == ''", 1, "surrogate", id="surrogate"),
        pytest.param("(" * 5000 + "true" + ")" * 5000, 1, "recursion limit", id="deep"),
        pytest.param("true" + " " * 100_000, 1, "longer than", id="long"),
    ],
)
def test_a_failure_names_its_cause(expression, value, message):
    with pytest.raises(CelError, match=message):
        evaluate(expression, value, bool)


@pytest.mark.parametrize("expression", ["optional.of(1)", "[optional.of(1)]", "{'a': optional.of(1)}", "type(1)"])
def test_a_result_without_a_plain_form_is_an_error(expression):
    with pytest.raises(CelError, match="only inside an expression"):
        evaluate(expression)


def test_no_operator_absorbs_an_excess_of_cost():
    assert evaluate("object.all(a, object.all(b, true))", list(range(200))) is True
    with pytest.raises(TooCostly, match="cost limit exceeded"):
        evaluate("object.all(a, object.all(b, true)) || true", list(range(600)))


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param("object.hosts.split(' ').exists(h, object.text.lowerAscii().contains(h))", id="copies"),
        pytest.param("object.hosts.split(' ').map(h, object.text + h)", id="kept-copies"),
        pytest.param("[object.text]" + ".map(a, a + a + a + a)" * 12, id="texts"),
        pytest.param("[[1]]" + ".map(a, a + a + a + a)" * 14, id="lists"),
        pytest.param("[[object.text]]" + ".map(a, [a, a, a, a])" * 12 + ".map(a, '%s'.format([a]))", id="format"),
        pytest.param("'%.999999999f'.format([1.0])", id="precision"),
        pytest.param("object.text.replace('', object.text)", id="replace"),
    ],
)
def test_the_cost_limit_bounds_memory(expression):
    program = compile_expression(expression, ("object",))
    tracemalloc.start()
    try:
        with pytest.raises(TooCostly):
            program.evaluate({"object": {"hosts": "h " * 3000, "text": "A" * 500_000}})
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("use", ["", ".all(a, a == a)"], ids=["result", "equality"])
def test_a_value_that_repeats_one_list_costs_its_full_size(use):
    with pytest.raises(TooCostly):
        evaluate("[object]" + ".map(a, [a, a, a, a])" * 12 + use, [[]] * 40)


def test_threads_compile_and_evaluate_at_once():
    def work(number):
        return evaluate(f"object.map(x, x + {number % 20}).sum()", [number, 1])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(400))) == [number + 1 + number % 20 * 2 for number in range(400)]


@pytest.mark.parametrize(
    ("expression", "reach"),
    [
        ("self.a.b > 1 && has(self.c)", {"self": {"a": {"b": None}, "c": {}}}),
        ("has(self.a) && self.a.size() > 0", {"self": {"a": None}}),
        ("self.a.b == 1 && self.a == oldSelf.?a", {"self": {"a": None}, "oldSelf": {"a": None}}),
        ("self.oldSelf == 'oldSelf' // oldSelf", {"self": {"oldSelf": None}}),
        (r"r'\' + self.a + '\'self.b'", {"self": {"a": None}}),
        ("self . a == 1 in.oldSelf", {"self": None, "oldSelf": None}),
    ],
)
def test_only_what_an_expression_reads_is_reached(expression, reach):
    assert reach_of(expression, ("self", "oldSelf")) == reach


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"()[]{}.?:,+'\\ 1", "object", "a", "null", "has", "==", ".map(a,", "optional.of("])))
def test_any_text_gives_a_value_or_a_cel_error(tokens):
    try:
        result = evaluate("".join(tokens), {"a": [None, {"a": 1}]})
    except CelError as error:
        assert str(error)
    else:
        assert isinstance(result, bool | int | float | str | list | dict | None)


def test_a_schema_without_rules_does_not_load_the_library():
    script = (
        "import sys; from resources.schema.cel.rules import compile_rules;"
        "print(compile_rules({'type': 'object'}), 'cel_expr_python' in sys.modules, 'google.protobuf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["None", "False", "False"]


def test_a_costly_rule_ends_validation():
    schema = {"type": "array", "items": with_rule(NUMBERS, "self.all(a, self.all(b, true))")}

    (error,) = failures(schema, [list(range(600))] * 3)

    assert str(error.path) == "spec[0]"
    assert "call cost exceeds limit" in error.message


def test_an_object_that_uses_up_the_budget_is_refused(monkeypatch):
    monkeypatch.setattr(engine, "REQUEST_COST", 3)

    (error,) = failures({"type": "array", "items": with_rule(INT, "self > 0")}, [1, 2, 3])

    assert str(error.path) == "spec[1]"
    assert "running out of cost budget" in error.message


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("self.set == self.list", True),
        ("self.list == self.set", False),
        ("self.set != [2, 1]", False),
        ("self.set + [3, 1] == [3, 2, 1]", True),
        ("(self.set + [0, 1])[2] == 0 && self.set[0] == 1", True),
        ("size(self.list + self.set) == 4", True),
        ("self.sets.all(each, each == [1, 2])", True),
        ("self.?set == optional.of([1, 2])", True),
        ("self.?set == self.?set && self.?set.orValue([]) == [2, 1]", True),
    ],
)
def test_a_set_on_the_left_ignores_order_and_repeats(rule, holds):
    schema = with_rule(record(set=SET, list=NUMBERS, sets={"type": "array", "items": SET}), rule)

    assert (failures(schema, {"set": [1, 2], "list": [2, 1], "sets": [[2, 1]]}) == []) is holds


def test_fields_whose_names_collide_in_protobuf_can_be_used_together():
    tags = {"type": "object", "additionalProperties": TEXT}
    schema = record(a_b=tags, aB=tags, ABEntry=INT, _=tags, _1=tags)
    rule = "size(self.a_b) + size(self.aB) + self.ABEntry + size(self._) + size(self._1) == 1"

    assert failures(with_rule(schema, rule), {"a_b": {}, "aB": {}, "ABEntry": 1, "_": {}, "_1": {}}) == []


@pytest.mark.parametrize(
    "expression",
    ["' '", "'a\\nb'", "string(1 / (self - 1))", f"'{'a' * 6000}'"],
    ids=["blank", "lines", "error", "long"],
)
def test_an_unusable_message_gives_way_to_the_rule(expression):
    (error,) = failures(with_rule(INT, "self > 1", messageExpression=expression), 1)

    assert error.message.endswith("failed rule: self > 1")


def test_a_stored_value_that_breaks_its_format_is_named():
    schema = with_rule({"type": "string", "format": "date-time"}, "self >= oldSelf")

    (error,) = failures(schema, "2024-01-01T00:00:00Z", old="yesterday")

    assert '"yesterday" is not a valid timestamp' in error.message


def test_a_rule_that_cannot_run_lets_only_the_metadata_change():
    compiled = rules.compile_rules(record(spec=with_rule(NUMBERS, "self.all(x, x in self)")))
    old = {"metadata": {"finalizers": ["example.com/a"]}, "spec": list(range(1500))}

    assert compiled.validate(old | {"metadata": {}}, old) == []
    assert compiled.validate(old | {"status": {}}, old) != []


@pytest.mark.slow
def test_a_slow_pattern_is_charged_for_its_time():
    text = "".join(random.Random(1).choices("ab", k=20_000))

    with pytest.raises(TooCostly):
        evaluate(
            "object.rounds.all(n, !object.text.matches('a[ab]{999}c'))", {"text": text, "rounds": list(range(100))}
        )
    assert evaluate(r"object.matches('\\p{SignWriting}')", "a") is False
