"""PersistentVolumeClaim, and the claim spec that pods and stateful sets embed."""

from collections.abc import Iterator

from resources.deletion.claims import attributes_class_references
from resources.kinds.core import resource_lists
from resources.kinds.kind import Kind
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUME_CLAIMS
from resources.machinery.quantity import Quantity
from resources.machinery.validation import (
    METADATA,
    Errors,
    validate_immutable,
    validate_label_selector,
    validate_one_of,
    validate_syntax,
)
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy
from resources.storage.query import Term

SPEC, STATUS = Path("spec"), Path("status")
CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
VOLUME_MODES = ("Block", "Filesystem")
_ACCESS_MODES = {"ReadWriteOnce": "RWO", "ReadOnlyMany": "ROX", "ReadWriteMany": "RWX", "ReadWriteOncePod": "RWOP"}
_CLASSIC_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_RESIZE_STATES = (
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizePending",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
)


def default_claim_spec(spec: Object) -> None:
    spec.setdefault("volumeMode", "Filesystem")
    resource_lists.round_up(dig(spec, "resources", "requests"))
    resource_lists.round_up(dig(spec, "resources", "limits"))


def validate_claim_spec(spec: Object, path: Path) -> Errors:
    yield from validate_access_modes(spec.get("accessModes", []), path.child("accessModes"))
    yield from validate_label_selector(spec.get("selector"), path.child("selector"))
    if (size := dig(spec, "resources", "requests", "storage")) is None:
        yield field.required(path.child("resources").key("storage"))
    else:
        yield from resource_lists.validate_positive_quantity(size, path.child("resources").key("storage"))
    for name in ("storageClassName", "volumeAttributesClassName"):
        if spec.get(name):
            yield from validate_syntax(syntax.dns_subdomain, spec[name], path.child(name))
    if "volumeMode" in spec:
        yield from validate_one_of(spec["volumeMode"], VOLUME_MODES, path.child("volumeMode"))
    yield from _validate_data_sources(spec, path)


def validate_access_modes(modes: list[str], path: Path) -> Errors:
    if not modes:
        yield field.required(path, "at least one access mode is needed")
    for mode in modes:
        yield from validate_one_of(mode, _ACCESS_MODES, path)
    if "ReadWriteOncePod" in modes and len(_ACCESS_MODES.keys() & modes) > 1:
        yield field.forbidden(path, "ReadWriteOncePod cannot be combined with another access mode")


def _validate_data_sources(spec: Object, path: Path) -> Errors:
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    for name in ("dataSource", "dataSourceRef"):
        if name in spec:
            yield from _validate_data_source(spec[name], path.child(name))
    if source is None or reference is None:
        return
    if reference.get("namespace"):
        yield field.invalid(path, source, "dataSource cannot be set when dataSourceRef has a namespace")
    elif any(source.get(key) != reference.get(key) for key in ("apiGroup", "kind", "name")):
        yield field.invalid(path, source, "dataSource and dataSourceRef must name the same object")


def _validate_data_source(source: Object, path: Path) -> Errors:
    for name in ("name", "kind"):
        if not source.get(name):
            yield field.required(path.child(name))
    if group := source.get("apiGroup"):
        yield from validate_syntax(syntax.dns_subdomain, group, path.child("apiGroup"))
    elif source.get("kind") != "PersistentVolumeClaim":
        yield field.invalid(path, source.get("kind", ""), "with no apiGroup, the kind must be PersistentVolumeClaim")
    if namespace := source.get("namespace"):
        yield from validate_syntax(syntax.dns_label, namespace, path.child("namespace"))


def _settle_data_sources(spec: Object, old_spec: Object) -> None:
    """Drop the sources that Kubernetes ignores, and let each of the two fields mirror the other."""
    if dig(spec, "dataSourceRef", "namespace") and "dataSourceRef" not in old_spec:
        del spec["dataSourceRef"]
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if source is not None and reference is None:
        if "dataSource" in old_spec or (source.get("apiGroup") or "", source.get("kind")) in _CLASSIC_SOURCES:
            spec["dataSourceRef"] = dict(source)
        else:
            del spec["dataSource"]
    elif source is None and reference is not None and not reference.get("namespace"):
        spec["dataSource"] = {key: value for key, value in reference.items() if key != "namespace"}


def _storage(resource_list: Object | None) -> Quantity:
    return Quantity.parse((resource_list or {}).get("storage", "0"))


def _fixed_part(spec: Object, changeable: set[str]) -> Object:
    """A spec without what may change, in a form that compares by value."""
    bounds = {name: resource_lists.amounts(dig(spec, "resources", name)) for name in ("requests", "limits")}
    if "storage" in changeable:
        bounds["requests"].pop("storage", None)
    return {name: value for name, value in spec.items() if name not in changeable} | {"resources": bounds}


def _validate_spec_change(obj: Object, old: Object) -> Errors:
    spec, old_spec = obj["spec"], old["spec"]
    changeable = set() if "volumeName" in old_spec else {"volumeName"}
    if dig(obj, "status", "phase") == "Bound":
        changeable |= {"storage", "volumeAttributesClassName"}
    # The class may be named once, or move from the annotation to the field.
    annotated, was_annotated = (meta.annotations(claim).get(CLASS_ANNOTATION) for claim in (obj, old))
    named = None if "storageClassName" in old_spec else spec.get("storageClassName")
    if named is not None and was_annotated in (None, named):
        changeable.add("storageClassName")
    if not (named is not None and named == was_annotated and annotated is None):
        path = METADATA.child("annotations", CLASS_ANNOTATION)
        yield from validate_immutable(annotated or "", was_annotated or "", path)
    if _fixed_part(spec, changeable) != _fixed_part(old_spec, changeable):
        yield field.forbidden(
            SPEC, "spec is immutable, except that a bound claim may change its size and volumeAttributesClassName"
        )


class ClaimStrategy(Strategy):
    options = Options(
        namespaced=True, reset_fields=("status",), return_deleted_object=True, finalizers_need_domain=True
    )

    def references(self, obj: Object) -> set[Term]:
        return attributes_class_references(obj)

    def default(self, obj: Object) -> None:
        default_claim_spec(obj.setdefault("spec", {}))
        status = obj.setdefault("status", {})
        status.setdefault("phase", "Pending")
        resource_lists.round_up(status.get("capacity"))
        resource_lists.round_up(status.get("allocatedResources"))

    def prepare_for_create(self, obj: Object) -> None:
        obj["status"] = {"phase": "Pending"}
        _settle_data_sources(obj["spec"], {})

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        _settle_data_sources(obj["spec"], old["spec"])

    def validate(self, obj: Object) -> Errors:
        return validate_claim_spec(obj["spec"], SPEC)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        spec, old_spec = obj["spec"], old["spec"]
        yield from self.validate(obj)
        yield from _validate_spec_change(obj, old)
        size, old_size = (_storage(dig(each, "resources", "requests")) for each in (spec, old_spec))
        if size < old_size and size <= _storage(dig(old, "status", "capacity")):
            yield field.forbidden(SPEC.child("resources", "requests", "storage"), "must stay above status.capacity")
        yield from validate_immutable(spec["volumeMode"], old_spec["volumeMode"], Path("volumeMode"))
        attributes = spec.get("volumeAttributesClassName")
        in_effect = dig(old, "status", "currentVolumeAttributesClassName") is not None
        if in_effect and not attributes and attributes != old_spec.get("volumeAttributesClassName"):
            yield field.forbidden(SPEC.child("volumeAttributesClassName"), "cannot be cleared once it is in effect")

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        yield from class_warnings(obj)
        for bound in ("requests", "limits"):
            yield from size_warnings(dig(obj, "spec", "resources", bound), SPEC.child("resources", bound))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        status = obj["status"]
        for name, value in status.get("capacity", {}).items():
            if Quantity.parse(value).value < 0:
                yield field.invalid(STATUS.child("capacity").key(name), value, "must not be negative")
        for name, value in status.get("allocatedResources", {}).items():
            path = STATUS.child("allocatedResources")
            yield from _validate_allocated_name(name, path)
            yield from resource_lists.validate_resource_quantity("storage", value, path.key(name))
        for name, state in status.get("allocatedResourceStatuses", {}).items():
            path = STATUS.child("allocatedResourceStatuses")
            yield from _validate_allocated_name(name, path)
            yield from validate_one_of(state, _RESIZE_STATES, path)


def _validate_allocated_name(name: str, path: Path) -> Errors:
    if fault := syntax.qualified_name(name):
        yield field.invalid(path, name, fault)
    elif "/" not in name or "kubernetes.io/" in name:
        yield from validate_one_of(name, ("storage",), path)


def class_warnings(obj: Object) -> Iterator[str]:
    if CLASS_ANNOTATION in meta.annotations(obj):
        yield f"metadata.annotations[{CLASS_ANNOTATION}]: deprecated; set spec.storageClassName"


def size_warnings(resource_list: Object | None, path: Path) -> Iterator[str]:
    if (size := _storage(resource_list)).value.denominator != 1:
        yield f"{path.key('storage')}: {size} is not a whole number of bytes"


def show_access_modes(modes: list[str] | None) -> str:
    return ",".join(short for mode, short in _ACCESS_MODES.items() if mode in (modes or ()))


def storage_class_of(obj: Object) -> str:
    """The class of a claim or a volume. The older annotation wins over the field."""
    return meta.annotations(obj).get(CLASS_ANNOTATION, dig(obj, "spec", "storageClassName") or "")


def _when_bound(claim: Object, cell: str) -> str:
    return cell if "volumeName" in claim["spec"] else ""


PHASE = Column(
    "Status",
    lambda obj: "Terminating" if meta.is_terminating(obj) else dig(obj, "status", "phase") or "",
    "The phase, or Terminating once deleted.",
)
STORAGE_CLASS = Column("StorageClass", storage_class_of, "The class of the storage.")
ATTRIBUTES_CLASS = Column(
    "VolumeAttributesClass",
    lambda obj: obj["spec"].get("volumeAttributesClassName", "<unset>"),
    "The class of its changeable attributes.",
)
VOLUME_MODE = Column("VolumeMode", lambda obj: obj["spec"]["volumeMode"], "Filesystem or Block.", priority=1)
_COLUMNS = (
    NAME,
    PHASE,
    Column("Volume", lambda claim: claim["spec"].get("volumeName", ""), "The volume that it is bound to."),
    Column(
        "Capacity",
        lambda claim: _when_bound(claim, dig(claim, "status", "capacity", "storage") or "0"),
        "The size of that volume.",
    ),
    Column(
        "Access Modes",
        lambda claim: _when_bound(claim, show_access_modes(dig(claim, "status", "accessModes"))),
        "How that volume can be mounted.",
    ),
    STORAGE_CLASS,
    ATTRIBUTES_CLASS,
    AGE,
    VOLUME_MODE,
)

KINDS = [Kind(PERSISTENT_VOLUME_CLAIMS, ClaimStrategy(), _COLUMNS)]
