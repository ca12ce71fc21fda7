"""Cheap expressions run on the event loop, and no other may hold it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from resources.concurrency.event_loop import is_on_loop, on_loop, try_on_loop
from resources.schema.cel.engine import CALL_COST, Budget, TooCostly, compile_expression
from resources.schema.cel.rules import compile_rules


def ends_on_loop(work):
    def verb():
        work()
        return is_on_loop()

    with ThreadPoolExecutor(1) as pool:
        return asyncio.run(on_loop(pool, try_on_loop, verb))


@pytest.mark.parametrize(
    ("expression", "value", "times", "is_cheap"),
    [
        pytest.param("x.all(a, a >= 0)", list(range(20)), 10, True, id="short-loop"),
        pytest.param("x.matches('^[a-z]+$')", "name", 10, True, id="small-pattern"),
        pytest.param("x.all(a, x.all(b, a + b >= 0))", list(range(100)), 1, False, id="long-loop"),
        pytest.param("x.all(a, x.all(b, a + b >= 0)) || true", list(range(100)), 1, False, id="absorbed"),
        pytest.param(f"x.all(a, {' && '.join(['true'] * 200)})", [0] * 500, 1, False, id="free-operators"),
        pytest.param("true", None, 10_000, False, id="many-that-are-free"),
        pytest.param("x.matches('a[ab]{999}c')", "ab" * 1000, 1, False, id="slow-pattern"),
        pytest.param("x.findAll('a') != []", "a", 1, False, id="repeated-search"),
        pytest.param("timestamp(0).getHours(x) >= 0", "UTC", 1, False, id="time-zone"),
    ],
)
def test_only_a_cheap_expression_stays_on_the_loop(expression, value, times, is_cheap):
    program = compile_expression(expression, ("x",), bool)
    program.evaluate({"x": value})  # which compiles its patterns

    assert ends_on_loop(lambda: [program.evaluate({"x": value}) for _ in range(times)]) == is_cheap


def test_an_expression_that_leaves_the_loop_keeps_its_whole_limit():
    program, budget = compile_expression("x.all(a, x.all(b, true))", ("x",), bool), Budget()
    before = budget.left

    assert not ends_on_loop(lambda: program.evaluate({"x": list(range(500))}))
    with pytest.raises(TooCostly):
        program.evaluate({"x": list(range(600))}, budget)
    assert before - budget.left == CALL_COST


@pytest.mark.parametrize(
    "chain",
    [
        pytest.param(" && ".join(["true"] * 200), id="and"),
        pytest.param("false || " * 200 + "true", id="or"),
        pytest.param("false ? false : " * 200 + "true", id="conditional"),
    ],
)
def test_a_chain_of_literals_in_a_loop_is_paid_for(chain):
    budget = Budget()
    before = budget.left

    assert compile_expression(f"x.all(a, {chain})", ("x",), bool).evaluate({"x": [0] * 10}, budget)
    assert before - budget.left > 10 * 100


def test_a_rule_is_compiled_on_a_thread_and_converts_much_only_there():
    items = {"type": "object", "properties": {"n": {"type": "integer"}}}
    listed = {"type": "array", "items": items, "x-kubernetes-validations": [{"rule": "size(self) > 0"}]}
    rules = compile_rules({"type": "object", "properties": {"spec": listed}})

    assert not ends_on_loop(lambda: rules.validate({"spec": [{"n": 1}]}))
    assert ends_on_loop(lambda: rules.validate({"spec": [{"n": 1}]}))
    assert not ends_on_loop(lambda: rules.validate({"spec": [{"n": 1}] * 20_000}))
