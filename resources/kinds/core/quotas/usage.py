"""What one object uses of a quota. Admission and the controller both ask here, so they cannot disagree."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import datetime

from resources.kinds.core import resource_lists
from resources.kinds.core.claims import CLASS_ANNOTATION
from resources.kinds.core.pods import compute
from resources.kinds.core.pods.compute import HUGE_PAGES, Amounts
from resources.kinds.core.pods.spec import is_sidecar
from resources.kinds.core.quotas import scopes
from resources.kinds.core.services import needs
from resources.machinery import meta
from resources.machinery.meta import Object, dig
from resources.machinery.names import EVENTS
from resources.machinery.quantity import Quantity
from resources.registry.resource import Resource

PODS, SERVICES, CLAIMS = "pods", "services", "persistentvolumeclaims"
DEVICE_CLAIMS = "resourceclaims.resource.k8s.io"
ZERO, ONE = Quantity(), Quantity.parse(1)

_COUNT = "count/"
_STORAGE_CLASS = ".storageclass.storage.k8s.io/"
_DEVICES = ".deviceclass.resource.k8s.io/devices"
_MOST_DEVICES = 32  # that one claim can be given, and so the price of asking for all
_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_COUNTED_BY_OWN_NAME = ("configmaps", "replicationcontrollers", "resourcequotas", "secrets", SERVICES, CLAIMS)
_RESOURCE_BY_NAME = {
    **{name: name for name in (*_COUNTED_BY_OWN_NAME, PODS)},
    **{bound + name: PODS for bound in ("", "requests.", "limits.") for name in _COMPUTE},
    "services.nodeports": SERVICES,
    "services.loadbalancers": SERVICES,
    "requests.storage": CLAIMS,
}


def resource_of(name: str) -> str | None:
    """The group resource whose objects use what a quota calls by this name."""
    if name.startswith(_COUNT):
        return name.removeprefix(_COUNT)
    if name.endswith((f"{_STORAGE_CLASS}{CLAIMS}", f"{_STORAGE_CLASS}requests.storage")):
        return CLAIMS
    if name.endswith(_DEVICES):
        return DEVICE_CLAIMS
    requested = name.removeprefix("requests.")
    if requested.startswith(HUGE_PAGES) or (requested != name and resource_lists.is_extended(requested)):
        return PODS
    return _RESOURCE_BY_NAME.get(name)


def is_countable(resource: Resource) -> bool:
    """Events are exempt: a full quota must not silence the reports of what it refuses."""
    return resource.namespaced and not resource.action and resource.storage_name != EVENTS.group_resource


def is_measured(resource: Resource) -> bool:
    """The objects of any other resource are only counted, so they need not be read."""
    return resource.storage_name in _MEASURES or resource.usage is not None


def is_limited_by(resource: Resource, name: str) -> bool:
    """An extension's kind may use any name with a domain that no built-in kind uses."""
    if (user := resource_of(name)) is None:
        return resource.usage is not None and "/" in name
    return user == resource.storage_name


def usage(spec: Object, resource: Resource, obj: Object, now: datetime) -> Amounts:
    """What an object uses of the quota with this spec: nothing at all if it lies outside the scopes."""
    name = resource.storage_name
    if not scopes.covers(spec, name, obj):
        return {}
    used = {_COUNT + name: ONE}
    if name in _COUNTED_BY_OWN_NAME:
        used[name] = ONE
    if (measure := resource.usage or _MEASURES.get(name)) and not (name == PODS and _is_over(obj, now)):
        used.update(measure(obj))
    return used


def release_time(pod: Object) -> float:
    """When a pod whose deletion is stuck stops counting, in seconds since the epoch."""
    metadata = pod["metadata"]
    if not meta.is_terminating(pod) or "deletionGracePeriodSeconds" not in metadata:
        return math.inf
    grace: int = metadata["deletionGracePeriodSeconds"]
    return meta.parse_timestamp(metadata["deletionTimestamp"]).timestamp() + grace


def _is_over(pod: Object, now: datetime) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed") or release_time(pod) < now.timestamp()


def _pod_usage(pod: Object) -> Amounts:
    used = {PODS: ONE}
    for name, amount in pod_total(pod, "requests").items():
        used[f"requests.{name}"] = amount
        if name in _COMPUTE or name.startswith(HUGE_PAGES):
            used[name] = amount
    return used | {f"limits.{name}": amount for name, amount in pod_total(pod, "limits").items() if name in _COMPUTE}


def pod_total(pod: Object, bound: str) -> Amounts:
    spec = pod["spec"]
    total = compute.total_of(_as_running(pod, bound), bound) | compute.amounts(spec, bound)
    for name, overhead in resource_lists.amounts(spec.get("overhead")).items():
        if bound == "requests" or total.get(name, ZERO) != ZERO:  # what has no limit has none with overhead either
            total[name] = total.get(name, ZERO) + overhead
    return total


def _as_running(pod: Object, bound: str) -> Object:
    """The containers, each with the larger of its two sizes while it is being resized."""
    spec, status = pod["spec"], pod.get("status", {})
    reports = {
        report["name"]: report
        for report in (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
        if "resources" in report
    }
    conditions = ((each.get("type"), each.get("reason")) for each in status.get("conditions", ()))
    infeasible = ("PodResizePending", "Infeasible") in conditions

    def resized(container: Object) -> Object:
        if not (report := reports.get(container["name"])):
            return container
        sizes = [report["resources"].get(bound), report.get("allocatedResources") if bound == "requests" else None]
        largest = {} if infeasible else compute.amounts(container, bound)
        for size in sizes:
            for name, amount in resource_lists.amounts(size).items():
                largest[name] = max(largest.get(name, amount), amount)
        return container | {"resources": {bound: {name: str(amount) for name, amount in largest.items()}}}

    return {
        "containers": list(map(resized, spec["containers"])),
        "initContainers": [resized(each) if is_sidecar(each) else each for each in spec.get("initContainers", ())],
    }


def _service_usage(service: Object) -> Amounts:
    spec = service["spec"]
    ports = spec.get("ports", ()) if needs.node_ports(spec) else ()
    node_ports = sum("nodePort" in port or needs.automatic_node_ports(spec) for port in ports)
    return {
        "services.nodeports": Quantity.parse(node_ports),
        "services.loadbalancers": ONE if needs.load_balancer(spec) else ZERO,
    }


def _claim_usage(claim: Object) -> Amounts:
    sizes = (
        dig(claim, "spec", "resources", "requests", "storage"),
        dig(claim, "status", "allocatedResources", "storage"),
    )
    size = max(map(Quantity.parse, filter(None, sizes)), default=ZERO)
    if size.value.denominator != 1:
        size = Quantity(math.ceil(size.value) * ONE.nanos, size.format)
    used = {CLAIMS: ONE, "requests.storage": size}
    if storage_class := meta.annotations(claim).get(CLASS_ANNOTATION, claim["spec"].get("storageClassName")):
        used |= {storage_class + _STORAGE_CLASS + name: amount for name, amount in used.items()}
    return used


def _device_usage(claim: Object) -> Amounts:
    """A request with alternatives is charged, in each class, for the most that it could get."""
    total: Counter[str] = Counter()
    for request in dig(claim, "spec", "devices", "requests") or ():
        most: Counter[str] = Counter()
        for choice in request.get("firstAvailable") or filter(None, [request.get("exactly")]):
            count = _MOST_DEVICES if choice.get("allocationMode") == "All" else choice.get("count", 1)
            most |= Counter({choice.get("deviceClassName", ""): count})
        total.update(most)
    return {device_class + _DEVICES: Quantity.parse(count) for device_class, count in total.items()}


_MEASURES: dict[str, Callable[[Object], Amounts]] = {
    PODS: _pod_usage,
    SERVICES: _service_usage,
    CLAIMS: _claim_usage,
    DEVICE_CLAIMS: _device_usage,
}
