"""What a valid autoscaler is. Faults have the paths of v2, whichever version was written."""

from resources.kinds.core.pods.compute import validate_container_resource_name
from resources.kinds.core.rules import (
    Rule,
    between,
    dns_label,
    each,
    fields,
    holds,
    one_of,
    path_segment,
    positive,
)
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import split_api_version
from resources.machinery.quantity import Quantity
from resources.machinery.validation import Errors, validate_non_negative, validate_one_of

_SPEC = Path("spec")
_TARGET_TYPES = ("Utilization", "Value", "AverageValue")

_positive_quantity = holds(lambda text: Quantity.parse(text).nanos > 0, "must be greater than 0")
_target_values = fields("type", value=_positive_quantity, averageValue=_positive_quantity, averageUtilization=positive)
_identifier = fields("name", name=path_segment)
_reference = fields(
    "kind",
    "name",
    kind=path_segment,
    name=path_segment,
    apiVersion=holds(lambda text: text.count("/") <= 1, "must be a version, or a group and a version"),
)


def _target(*choices: str, exclusive: bool = True) -> Rule:
    """A target that has one of these values. Faults are reported as Kubernetes does: at the first, or the last."""

    def validate(target: Object, path: Path) -> Errors:
        yield from _target_values(target, path)
        if (kind := target.get("type", "")) not in _TARGET_TYPES:
            yield field.invalid(path.child("type"), kind, "must be Utilization, Value or AverageValue")
        given = [name for name in choices if name in target]
        if not given:
            yield field.required(path.child(choices[0]), f"the target needs {' or '.join(choices)}")
        elif exclusive and len(given) > 1:
            yield field.forbidden(path.child(choices[-1]), f"cannot be combined with {choices[0]}")

    return validate


_usage = _target("averageUtilization", "averageValue")
# Of several sources in one metric, only the first in this order is looked into.
_SOURCES = {
    "object": fields(
        describedObject=_reference, metric=_identifier, target=_target("averageValue", "value", exclusive=False)
    ),
    "external": fields(metric=_identifier, target=_target("averageValue", "value")),
    "pods": fields(metric=_identifier, target=_target("averageValue")),
    "resource": fields("name", target=_usage),
    "containerResource": fields(
        "name", "container", name=validate_container_resource_name, container=dns_label, target=_usage
    ),
}
_SOURCE_OF_TYPE = {source[0].upper() + source[1:]: source for source in sorted(_SOURCES)}


def _metric(metric: Object, path: Path) -> Errors:
    kind = metric.get("type", "")
    if not kind:
        yield field.required(path.child("type"))
    yield from validate_one_of(kind, _SOURCE_OF_TYPE, path.child("type"))
    expected, given = _SOURCE_OF_TYPE.get(kind), [source for source in _SOURCES if source in metric]
    if given:
        yield from _SOURCES[given[0]](metric[given[0]], path.child(given[0]))
    if expected and expected not in given:
        yield field.required(path.child(expected), f"a metric of type {kind} needs it")
    if len(given) > 1:
        yield from (field.forbidden(path.child(name), "a metric has one source") for name in given if name != expected)


_scaling_rules = fields(
    "policies",
    stabilizationWindowSeconds=between(0, 3600),
    selectPolicy=one_of("Disabled", "Max", "Min"),
    policies=each(fields(type=one_of("Percent", "Pods"), value=positive, periodSeconds=between(1, 1800))),
)
_spec = fields(
    minReplicas=positive,
    maxReplicas=positive,
    scaleTargetRef=_reference,
    metrics=each(_metric),
    behavior=fields(scaleUp=_scaling_rules, scaleDown=_scaling_rules),
)


def validate_autoscaler(obj: Object) -> Errors:
    spec = obj["spec"]
    yield from _spec(spec, _SPEC)
    if spec["maxReplicas"] < spec["minReplicas"]:
        yield field.invalid(_SPEC.child("maxReplicas"), spec["maxReplicas"], "must not be less than minReplicas")
    if spec["minReplicas"] == 0 and not any(metric["type"] in ("Object", "External") for metric in spec["metrics"]):
        yield field.forbidden(_SPEC.child("metrics"), "scaling to zero needs an Object or External metric")
    target = spec["scaleTargetRef"]
    api_version = target.get("apiVersion", "")
    if target["kind"] != "ReplicationController" and not split_api_version(api_version)[0]:
        yield field.invalid(_SPEC.child("scaleTargetRef", "apiVersion"), api_version, "must name an API group")


def validate_autoscaler_status(obj: Object) -> Errors:
    for name in ("currentReplicas", "desiredReplicas"):
        yield from validate_non_negative(obj["status"].get(name), Path("status").child(name))
