"""A pod's status: how it starts, and what a write to it must satisfy."""

from collections.abc import Iterable

from resources.kinds.core import rules
from resources.kinds.core.pods.compute import qos_class
from resources.kinds.core.pods.defaults import round_up_resources
from resources.kinds.core.pods.spec import entries, is_sidecar
from resources.kinds.core.resource_lists import round_up
from resources.kinds.core.rules import all_of, between, each, fields
from resources.machinery import field, meta
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object, dig
from resources.machinery.network import parse_ip, validate_ip
from resources.machinery.validation import Errors, validate_immutable, validate_non_negative

STATUS = Path("status")
SCHEDULED = "PodScheduled"
FINISHED_PHASES = ("Succeeded", "Failed")
_STATUS_GROUPS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")


def _condition_type(condition: Object, path: Path) -> Iterable[FieldError]:
    return rules.qualified_name(condition["type"], path.child("Type"))  # the capital is Kubernetes' own


_id = between(0, rules.INT32_MAX)
_container_statuses = each(fields(user=fields(linux=fields(uid=_id, gid=_id, supplementalGroups=each(_id)))))
_status_fields = fields(
    observedGeneration=validate_non_negative,
    conditions=each(all_of(_condition_type, fields(observedGeneration=validate_non_negative))),
    **dict.fromkeys(_STATUS_GROUPS, _container_statuses),
)


def initial_status(spec: Object) -> Object:
    status: Object = {"phase": "Pending", "qosClass": qos_class(spec)}
    if "schedulingGates" in spec:
        put_condition(
            status, SCHEDULED, "False", reason="SchedulingGated", message="The pod waits for its scheduling gates"
        )
    return status


def put_condition(status: Object, kind: str, value: str, **more: str) -> None:
    conditions = status.setdefault("conditions", [])
    condition = {"type": kind, "status": value, "lastProbeTime": None, "lastTransitionTime": meta.timestamp()}
    for position, present in enumerate(conditions):
        if present["type"] == kind:
            if present["status"] == value:
                condition["lastTransitionTime"] = present.get("lastTransitionTime")
            conditions[position] = condition | more
            return
    conditions.append(condition | more)


def default_status(status: Object) -> None:
    if address := status.get("podIP"):
        if status.get("podIPs", [{}])[0].get("ip") != address:  # an old client knows only `podIP`, so it wins
            status["podIPs"] = [{"ip": address}]
    elif "podIPs" in status:
        status["podIP"] = status["podIPs"][0].get("ip", "")
    for container in _containers(status):
        round_up(container.get("allocatedResources"))
        round_up_resources(container)


def prepare_status(status: Object, old: Object) -> None:
    """Keep what a client that predates a field would otherwise clear, and drop what 1.34 has switched off."""
    for name in ("qosClass", "observedGeneration"):
        if name in old:
            status.setdefault(name, old[name])
    generations: dict[str, list[int]] = {}
    for condition in reversed(old.get("conditions", ())):
        generations.setdefault(condition["type"], []).append(condition.get("observedGeneration", 0))
    for condition in status.get("conditions", ()):
        if earlier := generations.get(condition["type"]):
            condition.setdefault("observedGeneration", earlier.pop())
    status.pop("extendedResourceClaimStatus", None)
    for container in _containers(status):
        container.pop("allocatedResourcesStatus", None)


def validate_status(status: Object, old: Object, spec: Object) -> Errors:
    yield from _status_fields(status, STATUS)
    yield from validate_immutable(status.get("qosClass"), old.get("qosClass"), STATUS.child("qosClass"))
    if (node := status.get("nominatedNodeName")) and node != old.get("nominatedNodeName"):
        yield from rules.dns_subdomain(node, STATUS.child("nominatedNodeName"))
    for name in ("podIPs", "hostIPs"):
        yield from _validate_addresses([entry["ip"] for entry in status.get(name, ())], STATUS.child(name))
    if "hostIPs" in status and (first := status["hostIPs"][0]["ip"]) != status.get("hostIP", ""):
        yield field.invalid(STATUS.child("hostIPs").index(0).child("ip"), first, "must equal hostIP")
    yield from _validate_claim_statuses(status, spec)
    yield from _validate_no_restarts(status, old, spec)
    if dig(spec, "os", "name") == "windows":
        for group in _STATUS_GROUPS:
            for container, here in entries(status, group, STATUS):
                yield from rules.forbid(container.get("user", {}), ["linux"], here.child("user"), "the pod is Windows'")


def _containers(status: Object) -> list[Object]:
    return [container for group in _STATUS_GROUPS for container in status.get(group, ())]


def _validate_addresses(texts: list[str], path: Path) -> Errors:
    if errors := list(each(validate_ip)(texts, path)):
        yield from errors
    elif len({address.version for text in texts if (address := parse_ip(text))}) < len(texts):
        yield field.invalid(path, texts, "may hold one IPv4 and one IPv6 address")


def _validate_claim_statuses(status: Object, spec: Object) -> Errors:
    declared, seen = {claim["name"] for claim in spec.get("resourceClaims", ())}, set()
    for claim, here in entries(status, "resourceClaimStatuses", STATUS):
        if claim["name"] not in declared:
            yield field.invalid(here.child("name"), claim["name"], "must be one of spec.resourceClaims")
        if claim["name"] in seen:
            yield field.duplicate(here.child("name"), claim["name"])
        seen.add(claim["name"])
        if "resourceClaimName" in claim:
            yield from rules.dns_subdomain(claim["resourceClaimName"], here.child("name"))


def _validate_no_restarts(status: Object, old: Object, spec: Object) -> Errors:
    """A container that has ended stays so, unless the restart policy would start it again."""
    sidecars = {container["name"] for container in spec.get("initContainers", ()) if is_sidecar(container)}
    for group in _STATUS_GROUPS:
        policy = "Never" if group == "ephemeralContainerStatuses" else spec["restartPolicy"]
        final = {
            container["name"]
            for container in old.get(group, ())
            if (ended := dig(container, "state", "terminated"))
            and (policy == "Never" or (policy == "OnFailure" and ended["exitCode"] == 0))
        }
        for container, here in entries(status, group, STATUS):
            if (
                container["name"] in final
                and container["name"] not in sidecars
                and not dig(container, "state", "terminated")
            ):
                yield field.forbidden(here.child("state"), "this container has ended and will not be restarted")
