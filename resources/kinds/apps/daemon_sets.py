"""DaemonSet."""

import re

from resources.kinds import workloads
from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.kinds.workloads import SPEC, FixedSelectorStrategy
from resources.machinery import field, meta
from resources.machinery.errors import BadRequest
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.percent import is_zero, validate_int_or_percent
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column

# Counts the changes to the template. The server keeps it, though it is an annotation.
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class DaemonSetStrategy(FixedSelectorStrategy):
    spec_defaults = {"revisionHistoryLimit": 10}
    name_reaches_hostnames = False
    status_counts = dict.fromkeys(
        (
            "currentNumberScheduled",
            "numberMisscheduled",
            "desiredNumberScheduled",
            "numberReady",
            "observedGeneration",
            "updatedNumberScheduled",
            "numberAvailable",
            "numberUnavailable",
            "collisionCount",
        ),
        (),
    )

    def default(self, obj: Object) -> None:
        super().default(obj)
        strategy = obj["spec"]["updateStrategy"]
        if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
            strategy["rollingUpdate"] = {"maxUnavailable": 1, "maxSurge": 0} | strategy.get("rollingUpdate", {})
        elif "rollingUpdate" in strategy:
            strategy["rollingUpdate"] = {"maxUnavailable": 0, "maxSurge": 0} | strategy["rollingUpdate"]

    def prepare_for_create(self, obj: Object) -> None:
        _set_template_generation(obj, max(_template_generation(obj), 1))

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        _set_template_generation(obj, _template_generation(old) + (self.template(obj) != self.template(old)))

    def prepare_status(self, obj: Object, old: Object) -> None:
        _set_template_generation(obj, _template_generation(old))

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from workloads.validate_selection(spec)
        yield from workloads.validate_lasting_template(spec["template"])
        yield from workloads.validate_counts(spec, ("minReadySeconds", "revisionHistoryLimit"), SPEC)
        yield from _validate_update_strategy(spec["updateStrategy"])


def _template_generation(obj: Object) -> int:
    text = meta.annotations(obj).get(TEMPLATE_GENERATION, "0")
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or abs(int(text)) >= 2**63:
        raise BadRequest(f"the annotation {TEMPLATE_GENERATION} must be a whole number, not {field.show(text)}")
    return int(text)


def _set_template_generation(obj: Object, generation: int) -> None:
    obj["metadata"]["annotations"] = meta.annotations(obj) | {TEMPLATE_GENERATION: str(min(generation, 2**63 - 1))}


def _validate_update_strategy(strategy: Object) -> Errors:
    path = SPEC.child("updateStrategy", "rollingUpdate")
    if strategy["type"] == "RollingUpdate":
        limits = strategy["rollingUpdate"]
        for name, limit in limits.items():
            yield from validate_int_or_percent(limit, path.child(name))
        zeros = sum(map(is_zero, limits.values()))
        if zeros == 0:
            yield field.invalid(path.child("maxSurge"), limits["maxSurge"], "must be 0 unless maxUnavailable is 0")
        elif zeros == 2:
            yield field.required(path.child("maxUnavailable"), "cannot be 0 while maxSurge is 0")
    elif strategy["type"] != "OnDelete":
        yield field.not_supported(SPEC.child("updateStrategy"), strategy, ("RollingUpdate", "OnDelete"))


def _node_selector(obj: Object) -> str:
    return workloads.show_labels(obj["spec"]["template"]["spec"].get("nodeSelector"))


COLUMNS = (
    NAME,
    Column("Desired", value_at("status.desiredNumberScheduled", 0), "Nodes that should have the pod.", "integer"),
    Column("Current", value_at("status.currentNumberScheduled", 0), "Nodes that should have it, and do.", "integer"),
    Column("Ready", value_at("status.numberReady", 0), "Nodes on which it is ready.", "integer"),
    Column("Up-to-date", value_at("status.updatedNumberScheduled", 0), "Nodes with the present template.", "integer"),
    Column("Available", value_at("status.numberAvailable", 0), "Nodes on which it is available.", "integer"),
    Column("Node Selector", _node_selector, "The labels that those nodes must have."),
    AGE,
    *workloads.template_columns(),
    workloads.selector_column(),
)

KINDS = [Kind(GroupVersionResource("apps", "v1", "daemonsets"), DaemonSetStrategy(), COLUMNS)]
