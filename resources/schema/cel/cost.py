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
    "try simplifying the rule, or adding maxItems, maxProperties, and maxLength"
    " where arrays, maps, and strings are declared"
)
_BLAME = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema"
_TOTAL = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema"


def validate_costs(schema: Object, path: Path) -> Iterator[FieldError]:
    """For a version's structural schema, which is at `path`."""
    costs = dict(_costs(Bounds(as_resource(schema)), path, 1))
    if sum(costs.values()) <= RULE_BUDGET:
        return
    for fault in validate_rules(schema, path):
        costs.pop(fault.path, None)
    for at, cost in costs.items():
        if cost > RULE_BUDGET:
            yield _over_budget(at, f"estimated {at.text.rpartition('.')[2]} cost", cost, RULE_BUDGET)
    if (total := sum(costs.values())) > SCHEMA_BUDGET:
        for at in nlargest(_MOST_BLAMED, costs, key=costs.__getitem__):
            if costs[at] >= SCHEMA_BUDGET // 100:
                yield field.forbidden(at, _BLAME)
        yield _over_budget(path, _TOTAL, total, SCHEMA_BUDGET)


def _over_budget(path: Path, subject: str, cost: int, budget: int) -> FieldError:
    """Programs match on these phrases."""
    times = cost / budget
    factor = "more than 100" if times > 100 else f"{times:f}" if times < 1.5 else f"{times:.1f}"
    return field.forbidden(path, f"{subject} exceeds budget by factor of {factor}x ({_ADVICE})")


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
