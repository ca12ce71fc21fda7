"""Refuses a schema whose rules could take too long on the largest object that it admits."""

from collections.abc import Iterator
from heapq import nlargest

from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.schema.cel.definitions import validate_rules
from resources.schema.cel.shapes import as_resource
from resources.schema.cel.sizes import Bounds
from resources.schema.structural import RULES

RULE_BUDGET = 10_000_000
SCHEMA_BUDGET = 100_000_000

_MOST_BLAMED = 4
_ADVICE = (
    "simplify, or add maxItems, maxProperties and maxLength to the lists, maps and strings that hold or feed rules"
)


def validate_costs(schema: Object, path: Path) -> Iterator[FieldError]:
    """For a version's structural schema, which is at `path`."""
    costs = dict(_costs(Bounds(as_resource(schema)), path, 1))
    if sum(costs.values()) <= RULE_BUDGET:
        return
    for fault in validate_rules(schema, path):
        costs.pop(fault.path, None)
    for at, cost in costs.items():
        if cost > RULE_BUDGET:
            yield _over_budget(at, "this expression", cost, RULE_BUDGET)
    if (total := sum(costs.values())) > SCHEMA_BUDGET:
        for at in nlargest(_MOST_BLAMED, costs, key=costs.__getitem__):
            if costs[at] >= SCHEMA_BUDGET // 100:
                yield field.forbidden(at, "this expression is among the costliest of a schema that is over its budget")
        yield _over_budget(path, "all the schema's rules", total, SCHEMA_BUDGET)


def _over_budget(path: Path, subject: str, cost: int, budget: int) -> FieldError:
    return field.forbidden(path, f"the estimated cost of {subject} exceeds budget ({cost:,} of {budget:,}); {_ADVICE}")


def _worst_cost(expression: str, bounds: Bounds) -> int:
    # CEL is slow to import, and most schemas have no rules.
    from resources.schema.cel.estimator import worst_cost

    return worst_cost(expression, bounds)


def _costs(bounds: Bounds, path: Path, occurrences: int | None) -> Iterator[tuple[Path, int]]:
    """`occurrences` is how often the value can appear in one object, or None if no limit says."""
    for position, rule in enumerate(bounds.schema.get(RULES, ())):
        at = path.child(RULES).index(position)
        times = bounds.most_occurrences if occurrences is None else occurrences
        yield at.child("rule"), _worst_cost(rule.get("rule", ""), bounds) * times
        if message := rule.get("messageExpression"):
            yield at.child("messageExpression"), _worst_cost(message, bounds)
    for name, member in bounds.properties.items():
        yield from _costs(member, path.child("properties").key(name), occurrences)
    if bounds.item:
        keyword, limit = ("items", "maxItems") if bounds.kind == "list" else ("additionalProperties", "maxProperties")
        times_over = occurrences * bounds.size if occurrences is not None and limit in bounds.schema else None
        yield from _costs(bounds.item, path.child(keyword), times_over)
