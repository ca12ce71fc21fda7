"""LimitRange: defaults and bounds for what the pods and claims of a namespace ask for. LimitRanger enforces it."""

import uuid
from collections.abc import Iterator

from resources.kinds.core import rules
from resources.kinds.core.pods.compute import can_overcommit, validate_container_resource_name
from resources.kinds.core.pods.spec import SPEC, entries
from resources.kinds.core.resource_lists import amounts, round_up, validate_resource_name
from resources.kinds.kind import Kind
from resources.machinery import field
from resources.machinery.field import Path, show
from resources.machinery.meta import Object
from resources.machinery.names import LIMIT_RANGES
from resources.machinery.quantity import Quantity
from resources.machinery.validation import Errors
from resources.registry.strategy import Options, Strategy

POD, CONTAINER, CLAIM = "Pod", "Container", "PersistentVolumeClaim"
RATIO = "maxLimitRequestRatio"
_DEFAULTS = ("default", "defaultRequest")
_LISTS = ("max", "min", *_DEFAULTS, RATIO)
# A field, one that it must not exceed, and which of the two is at fault if it does.
_ORDER = (
    ("min", "max", "min"),
    ("min", "defaultRequest", "defaultRequest"),
    ("defaultRequest", "max", "defaultRequest"),
    ("defaultRequest", "default", "defaultRequest"),
    ("min", "default", "default"),
    ("default", "max", "default"),
)


class LimitRangeStrategy(Strategy):
    options = Options(namespaced=True, allow_create_on_update=True, finalizers_need_domain=True, cached=True)

    def default(self, obj: Object) -> None:
        for item in obj["spec"].get("limits") or ():
            if item.get("type") == CONTAINER:
                item["default"] = item.get("max", {}) | item.get("default", {})
                item["defaultRequest"] = item.get("min", {}) | item["default"] | item.get("defaultRequest", {})
            for name in _LISTS:
                round_up(item.get(name))

    def prepare_for_create(self, obj: Object) -> None:
        obj["metadata"].setdefault("name", str(uuid.uuid4()))

    def validate(self, obj: Object) -> Errors:
        seen = set()
        for item, path in entries(obj["spec"], "limits", SPEC):
            yield from _validate_type(item["type"], path.child("type"))
            if item["type"] in seen:
                yield field.duplicate(path.child("type"), item["type"])
            seen.add(item["type"])
            yield from _validate_item(item, path)


def _validate_type(name: str, path: Path) -> Errors:
    if errors := list(rules.qualified_name(name, path)):
        yield from errors
    elif "/" not in name and name not in (POD, CONTAINER, CLAIM):
        yield field.invalid(path, name, f"must be {POD}, {CONTAINER}, {CLAIM} or a name with a domain")


def _validate_item(item: Object, path: Path) -> Errors:
    lists = {name: amounts(item.get(name)) for name in _LISTS}
    if item["type"] == POD:
        yield from rules.forbid(item, _DEFAULTS, path, "only containers get defaults")
        lists |= {name: {} for name in _DEFAULTS}
    if item["type"] == CLAIM and "storage" not in lists["min"] | lists["max"]:
        yield field.required(path.child("limits"), "min or max must name storage")
    validate_name = validate_container_resource_name if item["type"] in (POD, CONTAINER) else validate_resource_name
    for name, listed in lists.items():
        for resource in listed:
            yield from validate_name(resource, path.child(name).key(resource))
    for resource in sorted(set().union(*lists.values())):
        given = {name: listed[resource] for name, listed in lists.items() if resource in listed}
        for name, why in _disagreements(resource, given):
            yield field.invalid(path.child(name).key(resource), str(given[name]), why)


def _disagreements(resource: str, given: dict[str, Quantity]) -> Iterator[tuple[str, str]]:
    """Each field at fault among those given for one resource, and why."""
    for lower, upper, at_fault in _ORDER:
        if lower in given and upper in given and given[lower] > given[upper]:
            yield at_fault, f"{lower} ({given[lower]}) must not exceed {upper} ({given[upper]})"
    if ratio := given.get(RATIO):
        if ratio.value < 1:
            yield RATIO, "must be at least 1"
        least, most = given.get("min"), given.get("max")
        if least and most and least.value and ratio.value > most.value / least.value:
            yield RATIO, f"must not exceed max ({most}) divided by min ({least})"
    if not can_overcommit(resource) and len({given[name] for name in _DEFAULTS if name in given}) > 1:
        yield "defaultRequest", f"must equal default ({given['default']}): {show(resource)} cannot be overcommitted"


KINDS = [Kind(LIMIT_RANGES, LimitRangeStrategy())]
