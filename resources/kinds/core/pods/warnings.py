"""What is accepted in a pod or a template, but is deprecated or unlikely to do what its author meant."""

from collections.abc import Iterator
from itertools import pairwise

from resources.kinds.core.pods import annotations
from resources.kinds.core.pods.compute import BOUNDS
from resources.kinds.core.pods.spec import (
    PREFERRED_TERMS,
    REQUIRED_TERMS,
    entries,
    located_containers,
    pod_affinity_terms,
)
from resources.kinds.core.rules import repeats
from resources.kinds.core.volume_sources import projections
from resources.machinery import syntax
from resources.machinery.field import Path, show
from resources.machinery.meta import Object, dig
from resources.machinery.quantity import Quantity

Warnings = Iterator[str]

_REPLACED_NODE_LABELS = {
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "node-role.kubernetes.io/master": "node-role.kubernetes.io/control-plane",
}
_REPLACED_ANNOTATIONS = {
    "scheduler.alpha.kubernetes.io/critical-pod": "priorityClassName",
    "security.alpha.kubernetes.io/sysctls": "securityContext.sysctls",
    "security.alpha.kubernetes.io/unsafe-sysctls": "securityContext.sysctls",
}
_RETIRED_SOURCES = (
    *("cephfs", "flocker", "gitRepo", "glusterfs", "photonPersistentDisk"),
    *("quobyte", "rbd", "scaleIO", "storageos"),
)


def pod_warnings(pod: Object, path: Path) -> Warnings:
    """For a valid pod or template, which lies at `path`."""
    spec, here = pod["spec"], path.child("spec")
    if found := dig(pod, "metadata", "annotations"):
        yield from _annotation_warnings(found, spec, path.child("metadata", "annotations"))
    yield from _placement_warnings(spec, here)
    for volume, place in entries(spec, "volumes", here):
        yield from _volume_warnings(volume, place)
    for container, place in located_containers(spec, here):
        yield from _fractional_bytes(container, place)
        yield from _hidden_variables(container, place)
    yield from _port_warnings(spec, here)
    for name, key in (("hostAliases", "ip"), ("imagePullSecrets", "name")):
        for position, value in repeats(item.get(key, "") for item in spec.get(name, ())):
            yield f"{here.child(name).index(position).child(key)}: {show(value)} is listed twice"
    for secret, place in entries(spec, "imagePullSecrets", here):
        if "name" not in secret:
            yield f"{place.child('name')}: an empty name refers to no secret"
    if spec["terminationGracePeriodSeconds"] < 0:
        yield f"{here.child('terminationGracePeriodSeconds')}: a negative value counts as 1"


def name_warnings(name: str) -> Warnings:
    if fault := syntax.dns_label(name):
        yield f"metadata.name: a pod's name becomes its hostname, which {fault}"


def _annotation_warnings(found: dict[str, str], spec: Object, path: Path) -> Warnings:
    replaced = dict(_REPLACED_ANNOTATIONS)
    if not dig(spec, "securityContext", "seccompProfile"):
        replaced[annotations.POD_SECCOMP] = "securityContext.seccompProfile"
    for container, _ in located_containers(spec, path):
        if not dig(container, "securityContext", "seccompProfile"):
            replaced[annotations.CONTAINER_SECCOMP + container["name"]] = "securityContext.seccompProfile"
        of_pod = dig(spec, "securityContext", "appArmorProfile")
        if not of_pod or of_pod != annotations.app_armor_profile(found, container):
            replaced[annotations.APP_ARMOR + container["name"]] = "securityContext.appArmorProfile"
    for key in found:
        if key in replaced:
            yield f"{path.key(key)}: deprecated; use the field {replaced[key]}"


def _node_label_uses(spec: Object, path: Path) -> Iterator[tuple[str, Path]]:
    for key in spec.get("nodeSelector", ()):
        yield key, path.child("nodeSelector").key(key)
    for constraint, here in entries(spec, "topologySpreadConstraints", path):
        yield constraint["topologyKey"], here.child("topologyKey")
    if affinity := dig(spec, "affinity", "nodeAffinity"):
        base = path.child("affinity", "nodeAffinity")
        terms = list(entries(affinity.get(REQUIRED_TERMS, {}), "nodeSelectorTerms", base.child(REQUIRED_TERMS)))
        terms += ((item["preference"], at.child("preference")) for item, at in entries(affinity, PREFERRED_TERMS, base))
        for term, place in terms:
            for expression, here in entries(term, "matchExpressions", place):
                yield expression["key"], here.child("key")


def _placement_warnings(spec: Object, path: Path) -> Warnings:
    for key, here in _node_label_uses(spec, path):
        if key in _REPLACED_NODE_LABELS:
            yield f"{here}: the node label {key} is deprecated; use {_REPLACED_NODE_LABELS[key]}"
    for term, here in (*entries(spec, "topologySpreadConstraints", path), *pod_affinity_terms(spec, path)):
        if "labelSelector" not in term:
            yield f"{here.child('labelSelector')}: with no selector, no pod matches"


def _volume_warnings(volume: Object, path: Path) -> Warnings:
    for name in _RETIRED_SOURCES:
        if name in volume:
            yield f"{path.child(name)}: this kind of volume is deprecated, and current nodes cannot mount it"
    if template := dig(volume, "ephemeral", "volumeClaimTemplate"):
        yield from _fractional_bytes(template["spec"], path.child("ephemeral", "volumeClaimTemplate", "spec"))
    for projection, here in entries(volume.get("projected", {}), "sources", path.child("projected")):
        if not projection:
            yield f"{here}: this source projects nothing"
    files = [
        item["path"].rstrip("/") + "/"
        for holder in (volume, *projections(volume))
        for name in ("configMap", "secret", "downwardAPI", "serviceAccountToken")
        if name in holder
        for item in ([holder[name]] if name == "serviceAccountToken" else holder[name].get("items", ()))
    ]
    for outer, inner in pairwise(sorted(files)):
        if inner.startswith(outer):
            yield f"{path}: the files {show(outer[:-1])} and {show(inner[:-1])} overlap"


def _fractional_bytes(holder: Object, path: Path) -> Warnings:
    for bound in BOUNDS:
        for name, text in (dig(holder, "resources", bound) or {}).items():
            if name in ("memory", "ephemeral-storage", "storage") and Quantity.parse(text).value % 1:
                yield f"{path.child('resources', bound).key(name)}: {show(text)} is not a whole number of bytes"


def _hidden_variables(container: Object, path: Path) -> Warnings:
    """A variable that is set again is lost, unless a value from then until its replacement refers to it."""
    defined: set[str] = set()
    used: set[str] = set()
    for variable, here in entries(container, "env", path):
        name = variable["name"]
        used.update(part.partition(")")[0] for part in variable.get("value", "").split("$(")[1:] if ")" in part)
        if name in defined and name not in used:
            yield f"{here}: hides an earlier {show(name)}, and an apply may drop either"
        defined.add(name)
        used.discard(name)


def _port_warnings(spec: Object, path: Path) -> Warnings:
    seen: dict[object, Path] = {}
    for container, place in located_containers(spec, path):
        for port, here in entries(container, "ports", place):
            if "hostIP" in port and "hostPort" not in port:
                yield f"{here}: hostIP has no effect without hostPort"
            address = (port["containerPort"], port["protocol"], port.get("hostIP"), port.get("hostPort"))
            for key, what in ((address, "definition"), (port.get("name"), "name")):
                if key and (first := seen.setdefault(key, here)) is not here:
                    yield f"{here}: has the same {what} as {first}"
