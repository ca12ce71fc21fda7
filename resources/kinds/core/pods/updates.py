"""What may change in a pod's spec once it exists: little directly, and a little more through two subresources."""

from resources.kinds.core.pods import compute
from resources.kinds.core.pods.annotations import MIRROR
from resources.kinds.core.pods.spec import (
    LASTING_GROUPS,
    REQUIRED_TERMS,
    SPEC,
    WHOLE_POD,
    containers,
    entries,
    is_sidecar,
)
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors

_MUTABLE = "container images, activeDeadlineSeconds, added tolerations and removed schedulingGates"


def validate_spec_update(spec: Object, old: Object) -> Errors:
    if spec == old:
        return
    for group in ("containers", "initContainers"):
        if len(spec.get(group) or ()) != len(old.get(group) or ()):
            yield field.forbidden(SPEC.child(group), "containers cannot be added to a pod or removed from it")
            return
    deadline, old_deadline = spec.get("activeDeadlineSeconds"), old.get("activeDeadlineSeconds")
    if old_deadline is not None and (deadline is None or deadline > old_deadline):
        yield field.invalid(SPEC.child("activeDeadlineSeconds"), deadline, f"can only be lowered from {old_deadline}")
        if deadline is not None:
            return
    if not _tolerated(old) <= _tolerated(spec):
        yield field.forbidden(SPEC.child("tolerations"), "only the tolerationSeconds of a toleration can change")
    gates = {gate["name"] for gate in old.get("schedulingGates", ())}
    for gate, here in entries(spec, "schedulingGates", SPEC):
        if gate["name"] not in gates:
            yield field.forbidden(here.child("name"), "a scheduling gate can only be removed")
    if gates:
        yield from _validate_narrowed_placement(spec, old)
    fixed, old_fixed = _fixed_part(spec, gated=bool(gates)), _fixed_part(old, gated=bool(gates))
    if changed := sorted(name for name in fixed | old_fixed if fixed.get(name) != old_fixed.get(name)):
        why = f"pod updates may not change fields other than {_MUTABLE}; this one changes {', '.join(changed)}"
        yield field.forbidden(SPEC, why)


def _tolerated(spec: Object) -> set[tuple[str | None, ...]]:
    return {tuple(map(item.get, ("key", "operator", "value", "effect"))) for item in spec.get("tolerations", ())}


def _fixed_part(spec: Object, *, gated: bool) -> Object:
    fixed = compute.by_value(spec)
    for name in ("activeDeadlineSeconds", "tolerations", "schedulingGates"):
        fixed.pop(name, None)
    for container in containers(fixed, LASTING_GROUPS):
        container.pop("image", None)
    if gated:
        fixed.pop("nodeSelector", None)
        fixed.setdefault("affinity", {}).pop("nodeAffinity", None)
    return fixed


def _validate_narrowed_placement(spec: Object, old: Object) -> Errors:
    """Until its gates are gone, a pod's choice of nodes may be narrowed."""
    if not old.get("nodeSelector", {}).items() <= spec.get("nodeSelector", {}).items():
        yield field.invalid(SPEC.child("nodeSelector"), spec.get("nodeSelector"), "entries can only be added")
    keys = ("affinity", "nodeAffinity", REQUIRED_TERMS, "nodeSelectorTerms")
    terms, old_terms, path = dig(spec, *keys) or [], dig(old, *keys), SPEC.child(*keys)
    if not old_terms:
        return
    if len(terms) != len(old_terms):
        yield field.invalid(path, terms, "terms cannot be added or removed")
        return
    for position, (term, before) in enumerate(zip(terms, old_terms, strict=True)):
        kept = all(term.get(name, [])[: len(requirements)] == requirements for name, requirements in before.items())
        if not kept or (term and not before):
            yield field.invalid(path.index(position), term, "requirements can only be added to a term that has some")


def validate_ephemeral_update(pod: Object, old: Object) -> Errors:
    if MIRROR in meta.annotations(old):
        yield field.forbidden(WHOLE_POD, "a static pod cannot have ephemeral containers")
        return
    present = {container["name"]: container for container in pod["spec"].get("ephemeralContainers", ())}
    for container in old["spec"].get("ephemeralContainers", ()):
        if present.get(container["name"]) != container:
            why = f"the ephemeral container {field.show(container['name'])} cannot be changed or removed"
            yield field.forbidden(SPEC.child("ephemeralContainers"), why)


def validate_resize(pod: Object, old: Object) -> Errors:
    spec, old_spec = pod["spec"], old["spec"]
    if MIRROR in meta.annotations(old) or dig(old_spec, "os", "name") == "windows":
        yield field.forbidden(WHOLE_POD, "static pods and Windows pods cannot be resized")
        return
    if compute.has_pod_level_resources(old_spec):
        yield field.forbidden(SPEC, "a pod with resources of its own cannot be resized")
        return
    if (qos := compute.qos_class(spec)) != compute.qos_class(old_spec):
        yield field.invalid(SPEC, qos, "a resize cannot change the pod's quality of service class")
    running = (status for status in dig(old, "status", "containerStatuses") or () if "running" in status["state"])
    if (first := next(running, None)) and "resources" not in first:
        yield field.forbidden(SPEC, "the pod's node does not report resources, so it cannot resize")
    for group in LASTING_GROUPS:
        if len(spec.get(group) or ()) != len(old_spec.get(group) or ()):
            yield field.forbidden(SPEC.child(group), "a resize cannot add or remove containers")
            continue
        for (container, here), before in zip(entries(spec, group, SPEC), old_spec.get(group, ()), strict=True):
            if container["name"] != before["name"]:
                yield field.forbidden(here.child("name"), "a resize cannot rename or reorder containers")
            elif group == "initContainers" and container.get("resizePolicy") != before.get("resizePolicy"):
                yield field.forbidden(SPEC, "the resizePolicy of an init container cannot change")
            elif group == "containers" or is_sidecar(before):
                yield from _validate_container_resize(container, before, here.child("resources"))
            elif container.get("resources") != before.get("resources"):
                yield field.forbidden(SPEC, "of the init containers, only sidecars can be resized")


def _validate_container_resize(container: Object, old: Object, path: Path) -> Errors:
    fixed_changed = dig(container, "resources", "claims") != dig(old, "resources", "claims")
    for bound in compute.BOUNDS:
        now, before = compute.amounts(container, bound), compute.amounts(old, bound)
        if before.keys() - now.keys():
            yield field.forbidden(path.child(bound), f"{bound} cannot be removed")
        others = (now.keys() | before.keys()).difference(compute.CPU_AND_MEMORY)
        fixed_changed |= any(now.get(name) != before.get(name) for name in others)
    if fixed_changed:
        yield field.forbidden(SPEC, "only cpu and memory can be resized")
