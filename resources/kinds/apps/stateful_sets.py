"""StatefulSet."""

from collections.abc import Iterator

from resources.kinds import workloads
from resources.kinds.core.claims import default_claim_spec, size_warnings, validate_claim_spec
from resources.kinds.core.pods.template import validate_pod_template
from resources.kinds.kind import Kind
from resources.kinds.workloads import SPEC, TEMPLATE, WorkloadStrategy
from resources.machinery import field, syntax
from resources.machinery.meta import Object, dig
from resources.machinery.names import STATEFUL_SETS
from resources.machinery.validation import Errors, validate_non_negative, validate_one_of, validate_syntax
from resources.registry.columns import AGE, NAME

CLAIMS = "volumeClaimTemplates"
RETENTION = "persistentVolumeClaimRetentionPolicy"
FIXED_FIELDS = ("selector", "serviceName", "podManagementPolicy", CLAIMS)


class StatefulSetStrategy(WorkloadStrategy):
    spec_defaults = {"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"}
    status_counts = {
        **workloads.REPLICA_COUNTS,
        "currentReplicas": ("replicas",),
        "updatedReplicas": ("replicas",),
        "collisionCount": (),
    }

    def check_name(self, name: str) -> str | None:
        return syntax.dns_label(name)

    def default(self, obj: Object) -> None:
        super().default(obj)
        spec, strategy = obj["spec"], obj["spec"]["updateStrategy"]
        if "type" not in strategy:
            strategy["type"] = "RollingUpdate"
            strategy.setdefault("rollingUpdate", {})
        if "rollingUpdate" in strategy:
            strategy["rollingUpdate"].pop("maxUnavailable", None)  # alpha in 1.34
            if strategy["type"] == "RollingUpdate":
                strategy["rollingUpdate"].setdefault("partition", 0)
        spec[RETENTION] = {"whenDeleted": "Retain", "whenScaled": "Retain"} | spec.get(RETENTION, {})
        for claim in spec.get(CLAIMS, ()):
            claim.update(apiVersion="v1", kind="PersistentVolumeClaim")
            default_claim_spec(claim["spec"])
            claim["status"].setdefault("phase", "Pending")

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from _validate_spec(spec)
        if service := spec.get("serviceName"):
            yield from validate_syntax(syntax.dns_label, service, SPEC.child("serviceName"))
        for position, claim in enumerate(spec.get(CLAIMS, ())):
            yield from validate_claim_spec(claim["spec"], SPEC.child(CLAIMS).index(position).child("spec"))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from _validate_spec(obj["spec"])
        if changed := [name for name in FIXED_FIELDS if obj["spec"].get(name) != old["spec"].get(name)]:
            yield field.forbidden(SPEC, f"a stateful set cannot change its {' or '.join(changed)}")

    def spec_warnings(self, obj: Object) -> Iterator[str]:
        yield from super().spec_warnings(obj)
        for position, claim in enumerate(obj["spec"].get(CLAIMS, ())):
            path = SPEC.child(CLAIMS).index(position).child("spec", "resources")
            for name in ("requests", "limits"):
                yield from size_warnings(dig(claim, "spec", "resources", name), path.child(name))
        if obj["spec"]["revisionHistoryLimit"] < 0:
            yield "spec.revisionHistoryLimit: a negative limit keeps every revision; 0 or more is better"


def _validate_spec(spec: Object) -> Errors:
    if (policy := spec["podManagementPolicy"]) not in ("OrderedReady", "Parallel"):
        yield field.invalid(SPEC.child("podManagementPolicy"), policy, "must be OrderedReady or Parallel")
    yield from _validate_update_strategy(spec["updateStrategy"])
    for name, choice in spec[RETENTION].items():
        yield from validate_one_of(choice, ("Retain", "Delete"), SPEC.child(RETENTION, name))
    yield from workloads.validate_counts(spec, ("replicas", "minReadySeconds"), SPEC)
    yield from validate_non_negative(dig(spec, "ordinals", "start"), SPEC.child("ordinals", "start"))
    yield from workloads.validate_selected_pods(spec, validate_pod_template(_completed_template(spec), TEMPLATE))
    yield from workloads.validate_lasting(spec["template"]["spec"])


def _validate_update_strategy(strategy: Object) -> Errors:
    path = SPEC.child("updateStrategy")
    if strategy["type"] == "RollingUpdate":
        yield from workloads.validate_counts(
            strategy.get("rollingUpdate", {}), ["partition"], path.child("rollingUpdate")
        )
    elif strategy["type"] != "OnDelete":
        yield field.invalid(path, strategy, "the type must be RollingUpdate or OnDelete")
    elif "rollingUpdate" in strategy:
        yield field.invalid(path.child("rollingUpdate"), strategy["rollingUpdate"], "needs the type RollingUpdate")


def _completed_template(spec: Object) -> Object:
    """The template as its pods would have it: each claim is a volume, and the set chooses their host names."""
    pod = {key: value for key, value in spec["template"]["spec"].items() if key not in ("hostname", "subdomain")}
    names = dict.fromkeys(claim["metadata"].get("name", "") for claim in spec.get(CLAIMS, ()))
    pod["volumes"] = [
        *({"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names),
        *(volume for volume in pod.get("volumes", ()) if volume["name"] not in names),
    ]
    return {**spec["template"], "spec": pod}


COLUMNS = (NAME, workloads.READY_OF_DESIRED, AGE, *workloads.template_columns())

KINDS = [Kind(STATEFUL_SETS, StatefulSetStrategy(), COLUMNS, scale=workloads.REPLICAS)]
