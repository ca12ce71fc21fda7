"""The strategy and columns of an autoscaler in the version that is stored."""

from resources.kinds.autoscaling.validation import validate_autoscaler, validate_autoscaler_status
from resources.kinds.cells import show_first, value_at
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors, validate_changes
from resources.registry.columns import Column
from resources.registry.strategy import Options, reads

# Where v1 keeps what it has no field for. They are never stored.
METRICS, BEHAVIOR, CURRENT_METRICS, CONDITIONS = V1_ANNOTATIONS = tuple(
    f"autoscaling.alpha.kubernetes.io/{name}" for name in ("metrics", "behavior", "current-metrics", "conditions")
)
TARGETS_SHOWN = 2

_ALL_AT_ONCE = {"type": "Percent", "value": 100, "periodSeconds": 15}
_DEFAULT_BEHAVIOR = {
    "scaleUp": {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, _ALL_AT_ONCE],
    },
    "scaleDown": {"selectPolicy": "Max", "policies": [_ALL_AT_ONCE]},
}


class AutoscalerStrategy(RatchetingStrategy):
    options = Options(namespaced=True, reset_fields=("status",), finalizers_need_domain=True)

    def default(self, obj: Object) -> None:
        obj["spec"].setdefault("minReplicas", 1)
        default_autoscaler(obj)

    def validate(self, obj: Object) -> Errors:
        return validate_autoscaler(obj)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return validate_changes(validate_autoscaler_status, obj, old)


def cpu_metric(side: str, value: Object) -> Object:
    """`side` is `target` in the spec, and `current` in the status."""
    return {"type": "Resource", "resource": {"name": "cpu", side: value}}


def cpu_target(utilization: int) -> Object:
    return cpu_metric("target", {"type": "Utilization", "averageUtilization": utilization})


def default_autoscaler(obj: Object) -> None:
    spec = obj["spec"]
    spec["metrics"] = spec.get("metrics") or [cpu_target(80)]
    if "behavior" in spec:
        for direction, rules in _DEFAULT_BEHAVIOR.items():
            spec["behavior"][direction] = meta.clone(rules) | spec["behavior"].get(direction, {})
            spec["behavior"][direction].pop("tolerance", None)  # alpha in 1.34
    for key in V1_ANNOTATIONS:
        meta.annotations(obj).pop(key, None)


def _show_metric(metric: Object, reading: Object) -> str:
    kind = metric["type"]
    if kind not in ("Resource", "ContainerResource", "Pods", "Object", "External"):
        return "<unknown type>"
    source = kind[0].lower() + kind[1:]
    target, current = dig(metric, source, "target") or {}, dig(reading, source, "current") or {}

    def compared(key: str, unit: str = "", no_target: str = "<nil>") -> str:
        sides = ((current, "<unknown>"), (target, no_target))
        return "/".join(f"{side[key]}{unit}" if key in side else missing for side, missing in sides)

    if kind == "Pods":
        return compared("averageValue")
    if kind in ("Object", "External"):
        return f"{compared('averageValue')} (avg)" if "averageValue" in target else compared("value")
    shown = compared("averageValue") if "averageValue" in target else compared("averageUtilization", "%", "<auto>")
    return f"{dig(metric, source, 'name') or ''}: {shown}"


def _targets(obj: Object) -> str:
    readings = iter(obj["status"].get("currentMetrics") or ())
    return show_first(
        [_show_metric(metric, next(readings, {})) for metric in obj["spec"]["metrics"]], TARGETS_SHOWN, ", "
    )


def _reference(obj: Object) -> str:
    target = obj["spec"]["scaleTargetRef"]
    return f"{target['kind']}/{target['name']}"


COLUMNS = (
    Column("Reference", _reference, "The object that it scales."),
    Column("Targets", _targets, "Each metric's present value, against its target."),
    Column("MinPods", reads("spec.minReplicas", "<unset>"), "The fewest replicas."),
    # Kubernetes declares these two as strings and fills them with numbers.
    Column("MaxPods", value_at("spec.maxReplicas", 0), "The most replicas."),
    Column("Replicas", value_at("status.currentReplicas", 0), "How many replicas there are."),
)
