"""What is accepted in a pod or a template, but is deprecated or unlikely to do what its author meant."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeVar

from resources.kinds.core.node_selectors import SUCCESSOR_LABELS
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
from resources.machinery.network import ip_warnings
from resources.machinery.quantity import Quantity

Warnings = Iterator[str]
Key = TypeVar("Key")
Value = TypeVar("Value")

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
    yield from _fractions(spec.get("overhead"), here.child("overhead"))
    yield from _port_warnings(spec, here)
    for name, key in (("hostAliases", "ip"), ("imagePullSecrets", "name")):
        for position, value in repeats(item.get(key, "") for item in spec.get(name, ())):
            yield f"{here.child(name).index(position).child(key)}: {show(value)} is listed twice"
    for position, address in enumerate(dig(spec, "dnsConfig", "nameservers") or ()):
        yield from ip_warnings(address, here.child("dnsConfig", "nameservers").index(position))
    for alias, place in entries(spec, "hostAliases", here):
        yield from ip_warnings(alias["ip"], place.child("ip"))
    for secret, place in entries(spec, "imagePullSecrets", here):
        if "name" not in secret:
            yield f"{place.child('name')}: an empty name refers to no secret"
    if spec["terminationGracePeriodSeconds"] < 0:
        yield f"{here.child('terminationGracePeriodSeconds')}: a negative value counts as 1"


def name_warnings(name: str) -> Warnings:
    if fault := syntax.dns_label(name):
        yield f"metadata.name: a pod's name becomes its hostname: {fault}"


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
    for expression, here in _node_expressions(spec, path):
        yield expression["key"], here.child("key")


def _node_expressions(spec: Object, path: Path) -> Iterator[tuple[Object, Path]]:
    if affinity := dig(spec, "affinity", "nodeAffinity"):
        base = path.child("affinity", "nodeAffinity")
        terms = list(entries(affinity.get(REQUIRED_TERMS, {}), "nodeSelectorTerms", base.child(REQUIRED_TERMS)))
        terms += ((item["preference"], at.child("preference")) for item, at in entries(affinity, PREFERRED_TERMS, base))
        for term, place in terms:
            yield from entries(term, "matchExpressions", place)


def _placement_warnings(spec: Object, path: Path) -> Warnings:
    for key, here in _node_label_uses(spec, path):
        if key in SUCCESSOR_LABELS:
            yield f"{here}: the node label {key} is deprecated; use {SUCCESSOR_LABELS[key]}"
    for expression, here in _node_expressions(spec, path):
        for position, value in enumerate(expression.get("values", ())):
            if fault := syntax.label_value(value):
                yield f"{here.child('values').index(position)}: no label can have the value {show(value)}: {fault}"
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
        yield from _fractions(dig(holder, "resources", bound), path.child("resources", bound))


def _fractions(resource_list: dict[str, str] | None, path: Path) -> Warnings:
    for name, text in (resource_list or {}).items():
        if name in ("memory", "ephemeral-storage", "storage") and Quantity.parse(text).value.denominator > 1:
            yield f"{path.key(name)}: {show(text)} is not a whole number of bytes"


def _hidden_variables(container: Object, path: Path) -> Warnings:
    variables = container.get("env", ())
    for position, name in repeats(variable["name"] for variable in variables):
        value, earlier = variables[position].get("value", ""), f"$({name})"
        if value == earlier or earlier not in value:  # one that builds on the earlier value is meant
            yield f"{path.child('env').index(position)}: hides an earlier {show(name)}, and an apply may drop either"


def _port_warnings(spec: Object, path: Path) -> Warnings:
    named: dict[str, Path] = {}
    # For each port of the pod, where it was first given each host port and host address.
    uses: dict[tuple[int, str], dict[int, dict[str, Path]]] = {}
    for container, place in located_containers(spec, path):
        for port, here in entries(container, "ports", place):
            host_port, address = port.get("hostPort", 0), port.get("hostIP", "")
            if address and not host_port:
                yield f"{here}: hostIP has no effect without hostPort"
            if "name" in port and (first := named.setdefault(port["name"], here)) is not here:
                yield f"{here}: has the same name as {first}"
            host_ports = uses.setdefault((port["containerPort"], port["protocol"]), {})
            addresses = _entry_overlapping(host_ports, host_port, 0)
            if addresses and (rival := _entry_overlapping(addresses, address, "")):
                yield f"{here}: overlaps {rival}"
            host_ports.setdefault(host_port, {}).setdefault(address, here)


def _entry_overlapping(known: dict[Key, Value], key: Key, unset: Key) -> Value | None:
    """An unset key overlaps every other."""
    return next(iter(known.values()), None) if key == unset else known.get(key) or known.get(unset)
