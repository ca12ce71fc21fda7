"""An autoscaler as v1 shows it: one CPU target, with all else as JSON in annotations, so that a write keeps it."""

from collections.abc import Callable
from typing import Any

import orjson

from resources.kinds.autoscaling import v2
from resources.kinds.autoscaling.v2 import BEHAVIOR, CONDITIONS, CURRENT_METRICS, METRICS
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors
from resources.schema import builtin, types
from resources.schema.base import Schema, WrongShape

_TYPE = "io.k8s.api.autoscaling.v2.HorizontalPodAutoscaler"
_RESOURCE = {
    "name": "name",
    "{side}AverageUtilization": "{side}.averageUtilization",
    "{side}AverageValue": "{side}.averageValue",
}
# For each source of a metric, where the fields of v1 lie in v2. The side is `target` or `current`.
_SOURCES = {
    "object": {
        "target": "describedObject",
        "metricName": "metric.name",
        "{side}Value": "{side}.value",
        "selector": "metric.selector",
        "averageValue": "{side}.averageValue",
    },
    "pods": {"metricName": "metric.name", "{side}AverageValue": "{side}.averageValue", "selector": "metric.selector"},
    "resource": _RESOURCE,
    "containerResource": _RESOURCE | {"container": "container"},
    "external": {
        "metricName": "metric.name",
        "metricSelector": "metric.selector",
        "{side}Value": "{side}.value",
        "{side}AverageValue": "{side}.averageValue",
    },
}
# The quantities that v1 cannot leave out, and so gives as zero.
_ALWAYS_PRESENT = {
    "object": ("targetValue", "currentValue"),
    "pods": ("targetAverageValue", "currentAverageValue"),
    "resource": ("currentAverageValue",),
    "containerResource": ("currentAverageValue",),
    "external": ("currentValue",),
}
_RULES = ("stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance")


class AutoscalerStrategy(v2.AutoscalerStrategy):
    """The annotations stand for parts of the spec and of the status, so each is reset with its part."""

    def default(self, obj: Object) -> None:
        obj["spec"].setdefault("minReplicas", 1)  # not in the conversion, where it would undo an apply that drops it
        to_v1(to_v2(obj))

    def prepare_for_create(self, obj: Object) -> None:
        _keep_annotations(obj, {"metadata": {}}, (CURRENT_METRICS, CONDITIONS))

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        _keep_annotations(obj, old, (CURRENT_METRICS, CONDITIONS))

    def validate(self, obj: Object) -> Errors:
        return super().validate(to_v2(meta.clone(obj)))

    def prepare_status(self, obj: Object, old: Object) -> None:
        _keep_annotations(obj, old, (METRICS, BEHAVIOR))


class AutoscalerConversion:
    is_remote = False

    def to_storage(self, obj: Object) -> Object:
        return to_v2(obj) | {"apiVersion": "autoscaling/v2"}

    def from_storage(self, objects: list[Object]) -> list[Object]:
        return [to_v1(obj) for obj in objects]


def to_v1(obj: Object) -> Object:
    """Changes its argument."""
    spec = obj["spec"] = _in_order(f"{_TYPE}Spec", _schema("Spec").normalize(obj["spec"]))
    status = obj["status"] = _in_order(f"{_TYPE}Status", _schema("Status").normalize(obj["status"]))
    metrics, readings = spec.pop("metrics", None) or [], status.pop("currentMetrics", None) or []
    for metric in reversed(metrics):
        if (utilization := _cpu_utilization(metric, "target")) is not None:
            spec["targetCPUUtilizationPercentage"] = utilization
    for reading in readings:
        if (utilization := _cpu_utilization(reading, "current")) is not None:
            status["currentCPUUtilizationPercentage"] = utilization
    carried = {
        METRICS: [_flatten(metric, "target") for metric in metrics if _cpu_utilization(metric, "target") is None],
        CURRENT_METRICS: [_flatten(reading, "current") for reading in readings],
        BEHAVIOR: _show_behavior(spec.pop("behavior", None)),
        CONDITIONS: status.pop("conditions", None),
    }
    texts = {key: orjson.dumps(value).decode() for key, value in carried.items() if value}
    obj["metadata"]["annotations"] = meta.annotations(obj) | texts
    return obj


def to_v2(obj: Object) -> Object:
    """Changes its argument."""
    spec, status = obj["spec"], obj["status"]
    spec["metrics"] = _read(obj, METRICS, "Spec", "metrics", lambda value: _nest_all(value, "target")) or []
    if (utilization := spec.pop("targetCPUUtilizationPercentage", None)) is not None:
        spec["metrics"].append(v2.cpu_target(utilization))
    readings = _read(obj, CURRENT_METRICS, "Status", "currentMetrics", lambda value: _nest_all(value, "current"))
    if (utilization := status.pop("currentCPUUtilizationPercentage", None)) is not None:
        readings = readings or [v2.cpu_metric("current", {"averageUtilization": utilization})]
    status["currentMetrics"] = readings
    meta.put(
        spec, "behavior", _read(obj, BEHAVIOR, "Spec", "behavior", lambda value: _recase(value, str.lower)) or None
    )
    meta.put(status, "conditions", _read(obj, CONDITIONS, "Status", "conditions", lambda value: value))
    v2.default_autoscaler(obj)
    return obj


def _keep_annotations(obj: Object, old: Object, keys: tuple[str, ...]) -> None:
    for key in keys:
        meta.put(obj["metadata"].setdefault("annotations", {}), key, meta.annotations(old).get(key))


def _schema(part: str) -> Schema:
    return builtin.for_name(f"{_TYPE}{part}")


def _in_order(type_name: str, value: Any) -> Any:
    """With its keys in Kubernetes' order, which shows in the text of the annotations."""
    if isinstance(value, list):
        return [_in_order(type_name, item) for item in value]
    if not isinstance(value, dict) or type_name in types.SCALARS:
        return value
    present = (field for field in types.json_fields(type_name) if field.name in value)
    return {field.name: _in_order(field.type, value[field.name]) for field in present}


def _read(obj: Object, annotation: str, part: str, name: str, reshape: Callable[[Any], Any]) -> Any:
    """The field of v2 that an annotation carries. As in Kubernetes, one that cannot be read is ignored."""
    if annotation not in meta.annotations(obj):
        return None
    try:
        return _schema(part).normalize({name: reshape(orjson.loads(meta.annotations(obj)[annotation]))}).get(name)
    except (orjson.JSONDecodeError, WrongShape):
        return None


def _cpu_utilization(metric: Object, side: str) -> int | None:
    is_cpu = metric["type"] == "Resource" and dig(metric, "resource", "name") == "cpu"
    return dig(metric, "resource", side, "averageUtilization") if is_cpu else None


def _fields(source: str, side: str) -> list[tuple[str, list[str]]]:
    return [(flat.format(side=side), path.format(side=side).split(".")) for flat, path in _SOURCES[source].items()]


def _flatten(metric: Object, side: str) -> Object:
    flat = {"type": metric["type"]}
    for source in filter(metric.__contains__, _SOURCES):
        flat[source] = {}
        for name, keys in _fields(source, side):
            value = dig(metric[source], *keys)
            meta.put(flat[source], name, "0" if value is None and name in _ALWAYS_PRESENT[source] else value)
    return flat


def _nest_all(metrics: Any, side: str) -> Any:
    """A value of the wrong shape is left for the schema to refuse."""
    if not isinstance(metrics, list):
        return metrics
    return [_nest(metric, side) if isinstance(metric, dict) else metric for metric in metrics]


def _nest(flat: Object, side: str) -> Object:
    metric = dict(flat)
    for source in _SOURCES:
        if not isinstance(flat.get(source), dict):
            continue
        nested: Object = {side: {}, "metric": {}}
        for name, (*parents, last) in _fields(source, side):
            meta.put(dig(nested, *parents), last, flat[source].get(name))
        filler = "value" if source in ("object", "external") else "averageValue"
        if len(nested[side]) > 1 and nested[side].get(filler) == "0":
            del nested[side][filler]  # beside another value, a zero is only v1's way to leave one out
        if side == "target":
            nested[side]["type"] = _target_type(source, nested[side])
        metric[source] = nested
    return metric


def _target_type(source: str, target: Object) -> str:
    if "averageUtilization" in target:
        return "Utilization"
    by_value = "averageValue" not in target if source == "object" else "value" in target
    return "Value" if by_value else "AverageValue"


def _show_behavior(behavior: Object | None) -> Any:
    """This annotation alone has capitals, and nulls for what is not set."""
    if behavior is None:
        return None
    filled = {direction: {name: rules.get(name) for name in _RULES} for direction, rules in behavior.items()}
    return _recase(filled, str.upper)


def _recase(value: Any, change: Callable[[str], str], levels: int = 4) -> Any:
    """Change the first letter of each key, as deep as a behavior goes."""
    if levels and isinstance(value, dict):
        return {change(key[:1]) + key[1:]: _recase(item, change, levels - 1) for key, item in value.items()}
    if levels and isinstance(value, list):
        return [_recase(item, change, levels - 1) for item in value]
    return value
