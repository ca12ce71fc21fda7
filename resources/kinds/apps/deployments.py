"""Deployment."""

from dataclasses import replace

from resources.kinds import workloads
from resources.kinds.cells import value_at
from resources.kinds.kind import Kind
from resources.kinds.workloads import SPEC, FixedSelectorStrategy
from resources.machinery import field
from resources.machinery.meta import Object
from resources.machinery.names import DEPLOYMENTS
from resources.machinery.percent import is_zero, validate_int_or_percent
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import StatusStrategy


class DeploymentStrategy(FixedSelectorStrategy):
    # A rollout copies the annotations to its replica set, so they count as part of what is asked for.
    options = replace(FixedSelectorStrategy.options, generation_fields=("spec", "metadata.annotations"))
    spec_defaults = {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}
    status_counts = {
        **workloads.REPLICA_COUNTS,
        "updatedReplicas": ("replicas",),
        "unavailableReplicas": (),
        "collisionCount": (),
    }

    def default(self, obj: Object) -> None:
        super().default(obj)
        strategy = obj["spec"]["strategy"]
        if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
            strategy["rollingUpdate"] = {"maxUnavailable": "25%", "maxSurge": "25%"} | strategy.get("rollingUpdate", {})

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from workloads.validate_counts(spec, (*self.spec_defaults, "minReadySeconds"), SPEC)
        yield from workloads.validate_selected_pods(spec, workloads.validate_lasting_template(spec["template"]))
        yield from _validate_strategy(spec["strategy"])
        if (deadline := spec["progressDeadlineSeconds"]) <= spec.get("minReadySeconds", 0):
            yield field.invalid(SPEC.child("progressDeadlineSeconds"), deadline, "must exceed minReadySeconds")

    def prepare_status(self, obj: Object, old: Object) -> None:
        obj["status"].pop("terminatingReplicas", None)  # alpha in 1.34


def _validate_strategy(strategy: Object) -> Errors:
    path = SPEC.child("strategy", "rollingUpdate")
    if strategy["type"] == "RollingUpdate":
        unavailable, surge = strategy["rollingUpdate"]["maxUnavailable"], strategy["rollingUpdate"]["maxSurge"]
        yield from validate_int_or_percent(unavailable, path.child("maxUnavailable"))
        yield from validate_int_or_percent(surge, path.child("maxSurge"), above_100=True)
        if is_zero(unavailable) and is_zero(surge):
            yield field.invalid(path.child("maxUnavailable"), unavailable, "cannot be 0 while maxSurge is 0")
    elif strategy["type"] != "Recreate":
        yield field.not_supported(SPEC.child("strategy"), strategy, ("Recreate", "RollingUpdate"))
    elif "rollingUpdate" in strategy:
        yield field.forbidden(path, "must be left out when the type is Recreate")


COLUMNS = (
    NAME,
    workloads.READY_OF_DESIRED,
    # Kubernetes declares these two as strings and fills them with numbers.
    Column("Up-to-date", value_at("status.updatedReplicas", 0), "How many pods have the present template."),
    Column("Available", value_at("status.availableReplicas", 0), "How many pods have been ready for long enough."),
    AGE,
    *workloads.template_columns(),
    workloads.selector_column(),
)

_STRATEGY = DeploymentStrategy()
_SUBRESOURCES = {"status": StatusStrategy(_STRATEGY, ("spec", "metadata.labels"))}
KINDS = [Kind(DEPLOYMENTS, _STRATEGY, COLUMNS, _SUBRESOURCES, scale=workloads.REPLICAS)]
