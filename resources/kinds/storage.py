"""The group storage.k8s.io."""

from collections.abc import Iterator
from dataclasses import replace

from resources.kinds.cells import length_at
from resources.kinds.core import rules
from resources.kinds.core.node_selectors import label_warnings
from resources.kinds.core.rules import each, fields, one_of, repeats
from resources.kinds.kind import Kind
from resources.kinds.ratcheting import RatchetingStrategy
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import STORAGE_CLASSES, VOLUME_ATTRIBUTES_CLASSES
from resources.machinery.quantity import Quantity
from resources.machinery.validation import (
    Errors,
    validate_changes,
    validate_immutable,
    validate_label_selector,
    validate_non_negative,
    validate_one_of,
    validate_syntax,
)
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

DEFAULT_CLASS_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_MOST_PARAMETERS, _MOST_PARAMETER_BYTES = 512, 256 * 1024
_provisioner = rules.formed(lambda name: syntax.qualified_name(name.lower()))
SPEC = Path("spec")
_TOPOLOGIES = Path("allowedTopologies")
_OPTIONS = Options(namespaced=False, return_deleted_object=True, finalizers_need_domain=True)
_VERSIONED = replace(_OPTIONS, allow_unconditional_update=False)


def is_default_class(storage_class: Object) -> bool:
    return any(meta.annotations(storage_class).get(key) == "true" for key in DEFAULT_CLASS_ANNOTATIONS)


def _validate_parameters(parameters: dict[str, str]) -> Errors:
    path = Path("parameters")
    if len(parameters) > _MOST_PARAMETERS:
        yield field.too_long(path, _MOST_PARAMETERS, "entries")
        return
    if "" in parameters:
        yield field.invalid(path, "", "a key cannot be empty")
    if sum(len((key + value).encode()) for key, value in parameters.items()) > _MOST_PARAMETER_BYTES:
        yield field.too_long(path, _MOST_PARAMETER_BYTES)


def _validate_topology_expression(expression: Object, path: Path) -> Errors:
    if not (values := expression.get("values") or ()):
        yield field.required(path.child("values"))
    for position, value in repeats(values):
        yield field.duplicate(path.child("values").index(position), value)
    yield from validate_syntax(syntax.qualified_name, expression.get("key", ""), path.child("key"))


def _validate_topologies(terms: list[Object]) -> Errors:
    seen: set[frozenset[object]] = {frozenset()}
    for position, term in enumerate(terms):
        path = _TOPOLOGIES.index(position).child("matchLabelExpressions")
        allowed: dict[str, frozenset[str]] = {}
        for index, expression in enumerate(term.get("matchLabelExpressions", ())):
            yield from _validate_topology_expression(expression, path.index(index))
            if (key := expression.get("key", "")) in allowed:
                yield field.duplicate(path.index(index).child("key"), key)
            allowed[key] = frozenset(expression.get("values") or ())
        if (meaning := frozenset(allowed.items())) in seen:
            yield field.duplicate(path, term, "the term is empty, or an earlier one says the same")
        seen.add(meaning)


def _forbid_changes(obj: Object, old: Object, *names: str) -> Errors:
    return (field.forbidden(Path(name), "field is immutable") for name in names if obj.get(name) != old.get(name))


class StorageClassStrategy(Strategy):
    options = _OPTIONS

    def default(self, obj: Object) -> None:
        obj.setdefault("reclaimPolicy", "Delete")
        obj.setdefault("volumeBindingMode", "Immediate")

    def validate(self, obj: Object) -> Errors:
        yield from fields("provisioner", provisioner=_provisioner)(obj, Path())
        yield from _validate_parameters(obj.get("parameters", {}))
        if obj["reclaimPolicy"]:
            yield from validate_one_of(obj["reclaimPolicy"], ("Delete", "Retain"), Path("reclaimPolicy"))
        modes = ("Immediate", "WaitForFirstConsumer")
        yield from validate_one_of(obj["volumeBindingMode"], modes, Path("volumeBindingMode"))
        yield from _validate_topologies(obj.get("allowedTopologies", []))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from self.validate(obj)
        yield from _forbid_changes(obj, old, "parameters", "provisioner", "reclaimPolicy")
        yield from validate_immutable(obj["volumeBindingMode"], old["volumeBindingMode"], Path("volumeBindingMode"))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        for position, term in enumerate(obj.get("allowedTopologies", ())):
            yield from label_warnings(term, "matchLabelExpressions", _TOPOLOGIES.index(position))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


def _token_requests(requests: list[Object], path: Path) -> Errors:
    yield from each(fields(expirationSeconds=rules.between(600, 2**32)))(requests, path)
    for position, audience in repeats(request["audience"] for request in requests):
        yield field.duplicate(path.index(position).child("audience"), audience)


_driver_spec = fields(
    fsGroupPolicy=one_of("File", "None", "ReadWriteOnceWithFSType"),
    tokenRequests=_token_requests,
    volumeLifecycleModes=each(one_of("Persistent", "Ephemeral"), indexed=False),
)


class CSIDriverStrategy(RatchetingStrategy):
    options = _VERSIONED

    def default(self, obj: Object) -> None:
        obj["spec"] = {
            "attachRequired": True,
            "podInfoOnMount": False,
            "volumeLifecycleModes": ["Persistent"],
            "storageCapacity": False,
            "fsGroupPolicy": "ReadWriteOnceWithFSType",
            "requiresRepublish": False,
            "seLinuxMount": False,
        } | obj.get("spec", {})
        obj["spec"].pop("nodeAllocatableUpdatePeriodSeconds", None)  # Its feature is off in 1.34.

    def validate(self, obj: Object) -> Errors:
        yield from _driver_spec(obj["spec"], SPEC)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        # Kubernetes spells the first path this way.
        for name, shown in (("attachRequired", "attachedRequired"), ("volumeLifecycleModes", "volumeLifecycleModes")):
            yield from validate_immutable(obj["spec"][name], old["spec"][name], SPEC.child(shown))

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        # This kind alone starts with no generation, and gains one at the first change to its spec.
        if obj["spec"] != old["spec"]:
            obj["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1


def _node_driver(driver: Object, path: Path) -> Errors:
    yield from fields(
        "nodeID",
        name=rules.driver_name,
        nodeID=rules.holds(lambda text: len(text.encode()) <= 256, "must be no more than 256 bytes"),
        allocatable=fields(count=validate_non_negative),
    )(driver, path)
    keys = driver.get("topologyKeys") or []
    if "" in keys:
        yield field.required(path, "a topology key cannot be empty")
    yield from each(rules.qualified_name, indexed=False)(keys, path)
    for _, key in repeats(keys):
        yield field.duplicate(path, key)


def _drivers(node: Object) -> list[Object]:
    return node["spec"].get("drivers") or []


class CSINodeStrategy(RatchetingStrategy):
    options = _VERSIONED

    def validate(self, obj: Object) -> Errors:
        path = SPEC.child("drivers")
        yield from each(_node_driver)(_drivers(obj), path)
        for position, name in repeats(driver["name"] for driver in _drivers(obj)):
            yield field.duplicate(path.index(position).child("name"), name)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        before = {driver["name"]: driver for driver in _drivers(old)}
        for name, driver in {driver["name"]: driver for driver in _drivers(obj)}.items():
            yield from validate_immutable(driver, before.get(name, driver), SPEC.child("drivers"))


class CSIStorageCapacityStrategy(RatchetingStrategy):
    options = replace(_VERSIONED, namespaced=True, return_deleted_object=False)

    def validate(self, obj: Object) -> Errors:
        yield from fields(
            nodeTopology=validate_label_selector,
            storageClassName=rules.dns_subdomain,
            capacity=rules.holds(lambda text: Quantity.parse(text).value >= 0, "must be greater than or equal to 0"),
        )(obj, Path())

    def validate_change(self, obj: Object, old: Object) -> Errors:
        for name in ("nodeTopology", "storageClassName"):
            yield from validate_immutable(obj.get(name), old.get(name), Path(name))


def _attachment_source(source: Object, path: Path) -> Errors:
    if not source:
        yield field.required(path, "needs persistentVolumeName or inlineVolumeSpec")
    elif len(source) > 1:
        yield field.forbidden(path, "takes persistentVolumeName or inlineVolumeSpec, not both")
    elif "inlineVolumeSpec" in source:
        volume, here = source["inlineVolumeSpec"], path.child("inlineVolumeSpec")
        yield from fields("accessModes", "csi", csi=fields("driver", "volumeHandle"))(volume, here)
        if not volume.keys() - {"accessModes", "mountOptions", "persistentVolumeReclaimPolicy", "volumeMode"}:
            yield field.required(here, "needs a source")
    else:
        yield from fields("persistentVolumeName")(source, path)
    yield from fields(persistentVolumeName=rules.dns_subdomain)(source, path)


def _attachment_status(attachment: Object) -> Errors:
    status, error = attachment["status"], fields(message=rules.at_most_bytes(1024))
    yield from fields(attachError=error, detachError=error)(status, Path("status"))
    text = "".join(key + value for key, value in status.get("attachmentMetadata", {}).items())
    yield from rules.at_most_bytes(_MOST_PARAMETER_BYTES)(text, Path("status.attachmentMetadata"))


class VolumeAttachmentStrategy(RatchetingStrategy):
    options = replace(_VERSIONED, reset_fields=("status",))

    def validate(self, obj: Object) -> Errors:
        spec = fields(attacher=rules.driver_name, source=_attachment_source, nodeName=rules.dns_subdomain)
        yield from spec(obj["spec"], SPEC)

    def validate_change(self, obj: Object, old: Object) -> Errors:
        return validate_immutable(obj["spec"], old["spec"], SPEC)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return validate_changes(_attachment_status, obj, old)


class VolumeAttributesClassStrategy(RatchetingStrategy):
    options = _OPTIONS

    def validate(self, obj: Object) -> Errors:
        yield from fields("driverName", "parameters", driverName=_provisioner)(obj, Path())
        yield from _validate_parameters(obj.get("parameters", {}))

    def validate_change(self, obj: Object, old: Object) -> Errors:
        return _forbid_changes(obj, old, "driverName", "parameters")


def _flag(name: str, path: str, description: str, column_type: str = "boolean") -> Column:
    return Column(name, lambda obj: bool(dig(obj, *path.split("."))), description, column_type)


def _audiences(driver: Object) -> str:
    requests = driver["spec"].get("tokenRequests")
    return ",".join(request.get("audience", "") for request in requests) if requests else "<unset>"


_CLASS_COLUMNS = (
    replace(
        NAME,
        cell=lambda obj: NAME.cell(obj) + (" (default)" if is_default_class(obj) else ""),
        reads=("metadata.name", "metadata.annotations"),
    ),
    Column("Provisioner", reads("provisioner"), "What makes its volumes."),
    Column("ReclaimPolicy", reads("reclaimPolicy"), "What happens to a volume once it is released."),
    Column("VolumeBindingMode", reads("volumeBindingMode"), "When a claim gets its volume."),
    _flag("AllowVolumeExpansion", "allowVolumeExpansion", "Whether its claims can grow.", "string"),
    AGE,
)
_DRIVER_COLUMNS = (
    NAME,
    _flag("AttachRequired", "spec.attachRequired", "Whether volumes are attached before they are mounted."),
    _flag("PodInfoOnMount", "spec.podInfoOnMount", "Whether it is told which pod mounts a volume."),
    _flag("StorageCapacity", "spec.storageCapacity", "Whether it reports its capacity."),
    Column("TokenRequests", _audiences, "The audiences of the tokens that it asks for."),
    _flag("RequiresRepublish", "spec.requiresRepublish", "Whether its volumes are mounted again at intervals."),
    Column("Modes", lambda obj: ",".join(obj["spec"]["volumeLifecycleModes"]) or "<none>", "Its kinds of volume."),
    AGE,
)
_NODE_COLUMNS = (
    NAME,
    Column("Drivers", length_at("spec.drivers"), "How many drivers it has.", "integer"),
    AGE,
)
_ATTACHMENT_COLUMNS = (
    NAME,
    Column("Attacher", reads("spec.attacher"), "The driver that attaches it.", format="name"),
    Column("PV", reads("spec.source.persistentVolumeName"), "The volume."),
    Column("Node", reads("spec.nodeName"), "The node."),
    _flag("Attached", "status.attached", "Whether it is attached."),
    AGE,
)
_ATTRIBUTES_COLUMNS = (NAME, Column("DriverName", reads("driverName"), "The driver that applies them."), AGE)

KINDS = [
    Kind(STORAGE_CLASSES, StorageClassStrategy(), _CLASS_COLUMNS),
    Kind(STORAGE_CLASSES._replace(resource="csidrivers"), CSIDriverStrategy(), _DRIVER_COLUMNS),
    Kind(STORAGE_CLASSES._replace(resource="csinodes"), CSINodeStrategy(), _NODE_COLUMNS),
    Kind(STORAGE_CLASSES._replace(resource="csistoragecapacities"), CSIStorageCapacityStrategy()),
    Kind(STORAGE_CLASSES._replace(resource="volumeattachments"), VolumeAttachmentStrategy(), _ATTACHMENT_COLUMNS),
    Kind(
        VOLUME_ATTRIBUTES_CLASSES,
        VolumeAttributesClassStrategy(),
        _ATTRIBUTES_COLUMNS,
    ),
]
