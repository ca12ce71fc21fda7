"""Refuses a schema whose rules could take too long on the largest object that it admits."""

from collections.abc import Iterator
from heapq import nlargest

from resources.concurrency.event_loop import require_thread
from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.schema.cel.definitions import validate_rules
from resources.schema.cel.shapes import as_resource
from resources.schema.cel.sizes import Bounds
from resources.schema.structural import RULES, Place

RULE_BUDGET = 10_000_000
SCHEMA_BUDGET = 100_000_000

_MOST_BLAMED = 4
_ADVICE = (
    "try simplifying the rule, or adding maxItems, maxProperties, and maxLength"
    " where arrays, maps, and strings are declared"
)
_BLAME = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema"
_TOTAL = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema"


def validate_costs(places: list[Place]) -> Iterator[FieldError]:
    """For a version's structural schema."""
    root = Bounds(as_resource(places[0].schema))
    costs = dict(cost for place in places if RULES in place.schema for cost in _costs(place, root))
    if sum(costs.values()) <= RULE_BUDGET:
        return
    for fault in validate_rules(places):
        costs.pop(fault.path, None)
    for at, cost in costs.items():
        if cost > RULE_BUDGET:
            yield _over_budget(at, f"estimated {at.text.rpartition('.')[2]} cost", cost, RULE_BUDGET)
    if (total := sum(costs.values())) > SCHEMA_BUDGET:
        for at in nlargest(_MOST_BLAMED, costs, key=costs.__getitem__):
            if costs[at] >= SCHEMA_BUDGET // 100:
                yield field.forbidden(at, _BLAME)
        yield _over_budget(places[0].path, _TOTAL, total, SCHEMA_BUDGET)


def _over_budget(path: Path, subject: str, cost: int, budget: int) -> FieldError:
    """Programs match on these phrases."""
    times = cost / budget
    factor = "more than 100" if times > 100 else f"{times:f}" if times < 1.5 else f"{times:.1f}"
    return field.forbidden(path, f"{subject} exceeds budget by factor of {factor}x ({_ADVICE})")


def _worst_cost(expression: str, bounds: Bounds) -> int:
    require_thread()
    # CEL is slow to import, and most schemas have no rules.
    from resources.schema.cel.estimator import worst_cost

    return worst_cost(expression, bounds)


def _costs(place: Place, root: Bounds) -> Iterator[tuple[Path, int]]:
    bounds = root
    occurrences: int | None = 1  # how often the value can appear in one object, or None if no limit says
    for inner, _ in reversed(list(place.ancestry())):
        if inner.keyword == "properties":
            bounds = bounds.properties[str(inner.key)]
        elif bounds.item and bounds.item.schema is inner.schema:
            limit = "maxItems" if bounds.kind == "list" else "maxProperties"
            occurrences = occurrences * bounds.size if occurrences is not None and limit in bounds.schema else None
            bounds = bounds.item
        else:  # No value gets here, as with the `items` of a string.
            return
    path, times = place.path.child(RULES), bounds.most_occurrences if occurrences is None else occurrences
    for position, rule in enumerate(place.schema[RULES]):
        yield path.index(position).child("rule"), _worst_cost(rule.get("rule", ""), bounds) * times
        if message := rule.get("messageExpression"):
            yield path.index(position).child("messageExpression"), _worst_cost(message, bounds)
