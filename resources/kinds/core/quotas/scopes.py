"""Scopes, which confine a quota to some of the pods or some of the claims."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from resources.kinds.core.pods.compute import qos_class
from resources.kinds.core.pods.spec import pod_affinity_terms
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS, PODS

CPU_AND_MEMORY_NAMES = frozenset(bound + name for bound in ("", "requests.", "limits.") for name in ("cpu", "memory"))
_POD_NAMES = CPU_AND_MEMORY_NAMES | {"pods"}


class Scope(NamedTuple):
    resource: str
    names: Collection[str]  # the standard names that a quota with this scope may limit
    test: Callable[[Object], bool] | None = None  # for a scope that takes no values
    values: Callable[[Object], Collection[str | None]] = lambda obj: ()


def has_deadline(pod: Object) -> bool:
    return "activeDeadlineSeconds" in pod["spec"]


def _is_best_effort(pod: Object) -> bool:
    return (dig(pod, "status", "qosClass") or qos_class(pod["spec"])) == "BestEffort"


def _looks_across_namespaces(pod: Object) -> bool:
    return any("namespaces" in term or "namespaceSelector" in term for term, _ in pod_affinity_terms(pod["spec"]))


def _attributes_classes(claim: Object) -> Collection[str | None]:
    return (
        dig(claim, "spec", "volumeAttributesClassName"),
        dig(claim, "status", "currentVolumeAttributesClassName"),
        dig(claim, "status", "modifyVolumeStatus", "targetVolumeAttributesClassName"),
    )


SCOPES = {
    "Terminating": Scope(PODS.resource, _POD_NAMES, has_deadline),
    "NotTerminating": Scope(PODS.resource, _POD_NAMES, lambda pod: not has_deadline(pod)),
    "BestEffort": Scope(PODS.resource, {"pods"}, _is_best_effort),
    "NotBestEffort": Scope(PODS.resource, _POD_NAMES, lambda pod: not _is_best_effort(pod)),
    "CrossNamespacePodAffinity": Scope(PODS.resource, _POD_NAMES, _looks_across_namespaces),
    "PriorityClass": Scope(PODS.resource, _POD_NAMES, values=lambda pod: [pod["spec"].get("priorityClassName")]),
    "VolumeAttributesClass": Scope(
        PERSISTENT_VOLUME_CLAIMS.resource, {"persistentvolumeclaims", "requests.storage"}, values=_attributes_classes
    ),
}


def covers(spec: Object, resource: str, obj: Object) -> bool:
    """Whether an object lies in every scope of a quota."""
    requirements = [{"scopeName": name, "operator": "Exists"} for name in spec.get("scopes", ())]
    requirements += dig(spec, "scopeSelector", "matchExpressions") or ()
    return all(_meets(requirement, resource, obj) for requirement in requirements)


def _meets(requirement: Object, resource: str, obj: Object) -> bool:
    scope, operator = SCOPES[requirement["scopeName"]], requirement["operator"]
    if scope.resource != resource:
        return False
    if scope.test:
        return scope.test(obj)
    held = set(filter(None, scope.values(obj)))
    if operator == "In":
        return not held.isdisjoint(requirement["values"])
    if operator == "NotIn":
        return not held or not held.issubset(requirement["values"])
    return bool(held) if operator == "Exists" else not held
