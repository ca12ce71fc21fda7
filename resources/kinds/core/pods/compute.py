"""What containers and whole pods request and are limited to, and the quality of service that follows from it."""

from collections.abc import Collection

from resources.kinds.core import resource_lists, rules
from resources.kinds.core.pods.spec import LASTING_GROUPS, containers, entries, is_sidecar
from resources.kinds.core.resource_lists import validate_resource_name, validate_resource_quantity
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object, clone, dig
from resources.machinery.quantity import Quantity
from resources.machinery.validation import Errors

CPU_AND_MEMORY = ("cpu", "memory")
HUGE_PAGES = "hugepages-"
BOUNDS = ("limits", "requests")

Amounts = dict[str, Quantity]


def amounts(holder: Object, bound: str) -> Amounts:
    """The requests or the limits of a container or a pod's spec."""
    return resource_lists.amounts(dig(holder, "resources", bound))


def by_value(spec: Object) -> Object:
    """A copy of a spec for comparing, in which a request or a limit of `1Ki` equals one of `1024`."""
    copy: Object = clone(spec)
    for holder in (copy, *containers(copy)):
        for bound in BOUNDS:
            if found := amounts(holder, bound):
                holder["resources"][bound] = found
    return copy


def qos_class(spec: Object) -> str:
    """A pod's own `resources` decide it even if they are empty."""
    holders = [spec] if "resources" in spec else containers(spec, LASTING_GROUPS)
    limits: Amounts = {}
    requests: Amounts = {}
    fully_limited = True
    for holder in holders:
        own_limits = _counted_for_qos(holder, "limits")
        fully_limited &= len(own_limits) == len(CPU_AND_MEMORY)
        _add(limits, own_limits)
        _add(requests, _counted_for_qos(holder, "requests"))
    if not limits and not requests:
        return "BestEffort"
    return "Guaranteed" if fully_limited and requests == limits else "Burstable"


def default_pod_level_resources(spec: Object) -> None:
    resources = spec.get("resources")
    if not resources or not resources.keys() & BOUNDS:
        return
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    for name, total in total_of(spec, "limits").items():
        if name.startswith(HUGE_PAGES) and name not in requests:
            limits.setdefault(name, str(total))
    if limits:
        needed = {name: str(total) for name, total in total_of(spec, "requests").items() if name in CPU_AND_MEMORY}
        limited = {name: text for name, text in limits.items() if _is_pod_level(name)}
        resources.update(limits=limits, requests=limited | needed | requests)


def validate_container_resources(resources: Object, path: Path, claim_names: Collection[str]) -> Errors:
    yield from _validate_bounds(resources, path, validate_container_resource_name)
    yield from _validate_claims(resources, path, claim_names)


def _validate_claims(resources: Object, path: Path, claim_names: Collection[str]) -> Errors:
    whole: set[str] = set()
    by_request: dict[str, set[str]] = {}
    for claim, here in entries(resources, "claims", path):
        if not (name := claim.get("name")):
            yield field.required(here, "a claim needs a name")
            continue
        request = claim.get("request")
        if name in whole or (request in by_request.get(name, ()) if request else name in by_request):
            yield field.duplicate(here, name)
        if request and name not in whole:
            yield from rules.dns_label(request, here.child("request"))
            by_request.setdefault(name, set()).add(request)
        else:
            whole.add(name)
        if name not in claim_names:
            yield field.not_found(here, name)


def validate_overhead(overhead: Object, path: Path) -> Errors:
    yield from _validate_bounds({"limits": overhead}, path, validate_container_resource_name)


def validate_pod_level_resources(spec: Object, path: Path) -> Errors:
    here = path.child("resources")
    if dig(spec, "os", "name") == "windows":
        yield field.forbidden(here, "a Windows pod cannot have resources of its own")
        return
    yield from rules.forbid(spec["resources"], ["claims"], here, "only containers use claims")
    yield from _validate_claims(spec["resources"], here, {claim["name"] for claim in spec.get("resourceClaims", ())})
    yield from _validate_bounds(spec["resources"], here, _validate_pod_resource_name)
    for bound in BOUNDS:
        own = amounts(spec, bound)
        for name, total in total_of(spec, bound).items():
            if name in own and total > own[name] and (bound == "requests" or name.startswith(HUGE_PAGES)):
                why = f"must cover the {bound} of the containers, which come to {total}"
                yield field.invalid(here.child(bound).key(name), str(own[name]), why)
    limits = amounts(spec, "limits")
    for container, place in entries(spec, "containers", here):
        for name, limit in amounts(container, "limits").items():
            if name in limits and limit > limits[name]:
                why = f"must not exceed the pod's limit of {limits[name]}"
                yield field.invalid(place.key(name).child("limits"), str(limit), why)


def _is_pod_level(name: str) -> bool:
    return name in CPU_AND_MEMORY or name.startswith(HUGE_PAGES)


def _is_native(name: str) -> bool:
    return "/" not in name or "kubernetes.io/" in name


def can_overcommit(name: str) -> bool:
    """Whether a request for this resource may be lower than its limit."""
    return _is_native(name) and not name.startswith(HUGE_PAGES)


def has_pod_level_resources(spec: Object) -> bool:
    return "resources" in spec and any(_is_pod_level(name) for bound in BOUNDS for name in amounts(spec, bound))


def _counted_for_qos(holder: Object, bound: str) -> Amounts:
    return {name: size for name, size in amounts(holder, bound).items() if name in CPU_AND_MEMORY and size.nanos > 0}


def _add(totals: Amounts, more: Amounts) -> None:
    for name, amount in more.items():
        totals[name] = totals[name] + amount if name in totals else amount


def total_of(spec: Object, bound: str) -> Amounts:
    """The most that the containers need at one time. An init container runs beside the sidecars before it."""
    running: Amounts = {}
    peaks: Amounts = {}
    for container in spec.get("initContainers", ()):
        own = amounts(container, bound)
        if is_sidecar(container):
            _add(running, own)
            continue
        for name, amount in own.items():
            needed = amount + running[name] if name in running else amount
            peaks[name] = max(peaks.get(name, needed), needed)
    for container in spec.get("containers") or ():
        _add(running, amounts(container, bound))
    return running | {name: peak for name, peak in peaks.items() if name not in running or peak > running[name]}


def validate_container_resource_name(name: str, path: Path) -> Errors:
    if name in CPU_AND_MEMORY:
        return
    yield from validate_resource_name(name, path)
    if "/" not in name and name != "ephemeral-storage" and not name.startswith(HUGE_PAGES):
        yield field.invalid(path, name, "must be cpu, memory, ephemeral-storage, huge pages or a name with a domain")
    elif not _is_native(name) and not resource_lists.is_extended(name):
        yield field.invalid(path, name, "cannot be the name of an extended resource")


def _validate_pod_resource_name(name: str, path: Path) -> Errors:
    if errors := list(validate_resource_name(name, path)):
        yield from errors
    elif not _is_pod_level(name):
        yield field.not_supported(path, name, (*CPU_AND_MEMORY, f"{HUGE_PAGES}*"))


def _fills_whole_pages(name: str, text: str) -> bool:
    try:
        page = Quantity.parse(name.removeprefix(HUGE_PAGES)).value
    except ValueError:
        return False
    return page > 0 and page % 1 == 0 and -Quantity.parse(text).value // 1 % page == 0


def _validate_bounds(resources: Object, path: Path, validate_name: rules.Rule) -> Errors:
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    for bound in BOUNDS:
        for name, text in resources.get(bound, {}).items():
            here = path.child(bound).key(name)
            yield from validate_name(name, here)
            yield from validate_resource_quantity(name, text, here)
            if name.startswith(HUGE_PAGES) and not _fills_whole_pages(name, text):
                yield field.invalid(here, text, "must be a whole number of pages")
    for name, text in requests.items():
        exact = not can_overcommit(name)
        if name not in limits:
            if exact:
                yield field.required(path.child("limits"), f"a request for {field.show(name)} needs an equal limit")
        elif text != limits[name]:
            request, limit = Quantity.parse(text), Quantity.parse(limits[name])
            if request > limit or (exact and request < limit):
                why = f"must be {'equal to' if exact else 'at most'} the {field.show(name)} limit of {limit}"
                yield field.invalid(path.child("requests"), text, why)
    names = limits.keys() | requests.keys()
    if names.isdisjoint(CPU_AND_MEMORY) and any(name.startswith(HUGE_PAGES) for name in names):
        yield field.forbidden(path, "huge pages need cpu or memory beside them")
