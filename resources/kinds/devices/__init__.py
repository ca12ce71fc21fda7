"""The `resource.k8s.io` group, for devices. Nothing here allocates them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from resources.kinds.cells import value_at
from resources.kinds.core.rules import forbid
from resources.kinds.devices.requests import validate_claim_spec, validate_claim_status, validate_class_spec
from resources.kinds.devices.slices import validate_slice_spec
from resources.kinds.kind import Kind, status_alone
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import (
    Errors,
    validate_annotations,
    validate_changes,
    validate_immutable,
    validate_labels,
)
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, reads

_NAMESPACED = Options(namespaced=True, return_deleted_object=True, finalizers_need_domain=True)
_CLUSTER = replace(_NAMESPACED, namespaced=False, generation_fields=("spec",))


SPEC = Path("spec")


class DeviceStrategy(RatchetingStrategy):
    """The fields of alpha features are dropped, unless the stored object has some."""

    def alpha_fields(self, spec: Object) -> Iterable[tuple[Object, str]]:
        """Each object that may hold some, and their names."""
        return ()

    def prepare_for_create(self, obj: Object) -> None:
        for holder, names in self.alpha_fields(obj["spec"]):
            for name in names.split():
                holder.pop(name, None)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        if not any(holder.keys() & names.split() for holder, names in self.alpha_fields(old["spec"])):
            self.prepare_for_create(obj)


class DeviceClassStrategy(DeviceStrategy):
    options = _CLUSTER

    def alpha_fields(self, spec: Object) -> Iterable[tuple[Object, str]]:
        return [(spec, "extendedResourceName")]

    def validate(self, obj: Object) -> Errors:
        yield from validate_class_spec(obj["spec"], SPEC)


class ResourceClaimStrategy(DeviceStrategy):
    options = replace(_NAMESPACED, reset_fields=("status",))

    def default(self, obj: Object) -> None:
        _default_requests(obj["spec"])

    def alpha_fields(self, spec: Object) -> Iterable[tuple[Object, str]]:
        return _alpha_claim_fields(spec)

    def validate(self, obj: Object) -> Errors:
        return validate_claim_spec(obj["spec"], SPEC)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        return validate_immutable(obj["spec"], old["spec"], SPEC)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        yield from validate_changes(validate_claim_status, obj, old)
        status, before = obj["status"], old["status"]
        if "allocation" in status and "allocation" in before:
            yield from validate_immutable(status["allocation"], before["allocation"], Path("status.allocation"))
        gains_users = any(each not in before.get("reservedFor", ()) for each in status.get("reservedFor", ())[:256])
        if meta.is_terminating(obj) and "allocation" in status and gains_users:
            yield field.forbidden(Path("status.reservedFor"), "a claim that is being deleted takes no new users")


class ResourceClaimTemplateStrategy(DeviceStrategy):
    options = _NAMESPACED

    def default(self, obj: Object) -> None:
        _default_requests(obj["spec"]["spec"])

    def alpha_fields(self, spec: Object) -> Iterable[tuple[Object, str]]:
        return _alpha_claim_fields(spec["spec"])

    def validate(self, obj: Object) -> Errors:
        metadata, path = obj["spec"].get("metadata", {}), SPEC.child("metadata")
        yield from validate_labels(metadata.get("labels"), path.child("labels"))
        yield from validate_annotations(metadata.get("annotations"), path.child("annotations"))
        others = (name for name, value in metadata.items() if value and name not in ("labels", "annotations"))
        yield from forbid(metadata, others, path, "a template has only labels and annotations")
        yield from validate_claim_spec(obj["spec"]["spec"], SPEC.child("spec"))

    def validate_change(self, obj: Object, old: Object) -> Errors:
        return validate_immutable(obj["spec"], old["spec"], SPEC)


class ResourceSliceStrategy(DeviceStrategy):
    options = _CLUSTER
    selectable_fields = {path: reads(path) for path in ("spec.nodeName", "spec.driver")}

    def alpha_fields(self, spec: Object) -> Iterable[tuple[Object, str]]:
        yield spec, "perDeviceNodeSelection sharedCounters"
        for device in spec.get("devices") or ():
            yield device, "allNodes allowMultipleAllocations consumesCounters nodeName nodeSelector taints"
            yield device, "bindingConditions bindingFailureConditions bindsToNode"
            yield from ((capacity, "requestPolicy") for capacity in device.get("capacity", {}).values())

    def validate(self, obj: Object) -> Errors:
        return validate_slice_spec(obj["spec"], SPEC)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        for keys in (("spec", "pool", "name"), ("spec", "driver"), ("spec", "nodeName")):
            yield from validate_immutable(dig(obj, *keys), dig(old, *keys), Path().child(*keys))


def _choices(spec: Object) -> Iterator[Object]:
    for request in dig(spec, "devices", "requests") or ():
        yield from filter(None, (request.get("exactly"), *request.get("firstAvailable", ())))


def _alpha_claim_fields(spec: Object) -> Iterator[tuple[Object, str]]:
    yield from ((choice, "capacity") for choice in _choices(spec))
    yield from ((constraint, "distinctAttribute") for constraint in dig(spec, "devices", "constraints") or ())


def _default_requests(spec: Object) -> None:
    for choice in _choices(spec):
        if choice.setdefault("allocationMode", "ExactCount") == "ExactCount":
            choice.setdefault("count", 1)
        for toleration in choice.get("tolerations", ()):
            toleration.setdefault("operator", "Equal")


def _state(claim: Object) -> str:
    allocated = "allocation" in claim["status"]
    states = {
        "deleted": meta.is_terminating(claim),
        "allocated": allocated,
        "reserved": allocated and "reservedFor" in claim["status"],
    }
    return ",".join(name for name, holds in states.items() if holds) or "pending"


def _named(resource: str) -> GroupVersionResource:
    return GroupVersionResource("resource.k8s.io", "v1", resource)


STATE = Column("State", _state, "Whether devices are allocated to it, and in use.")
SLICE_COLUMNS = (
    NAME,
    Column("Node", value_at("spec.nodeName"), "The node that has the devices."),
    Column("Driver", value_at("spec.driver"), "The driver that offers them."),
    Column("Pool", value_at("spec.pool.name"), "The pool that they belong to."),
    AGE,
)

_CLAIM = ResourceClaimStrategy()
KINDS = [
    Kind(_named("deviceclasses"), DeviceClassStrategy(), (NAME, AGE)),
    Kind(_named("resourceclaims"), _CLAIM, (NAME, STATE, AGE), status_alone(_CLAIM)),
    Kind(_named("resourceclaimtemplates"), ResourceClaimTemplateStrategy(), (NAME, AGE)),
    Kind(_named("resourceslices"), ResourceSliceStrategy(), SLICE_COLUMNS),
]
