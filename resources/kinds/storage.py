"""The group storage.k8s.io. StorageClass is validated in full; the other kinds are defaulted and stored."""

from collections.abc import Iterator
from dataclasses import replace

from resources.kinds.cells import length_at
from resources.kinds.core.node_selectors import label_warnings
from resources.kinds.core.rules import repeats
from resources.kinds.kind import Kind
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import STORAGE_CLASSES
from resources.machinery.validation import Errors, validate_immutable, validate_one_of, validate_syntax
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

DEFAULT_CLASS_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_MOST_PARAMETERS, _MOST_PARAMETER_BYTES = 512, 256 * 1024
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


class StorageClassStrategy(Strategy):
    options = _OPTIONS

    def default(self, obj: Object) -> None:
        obj.setdefault("reclaimPolicy", "Delete")
        obj.setdefault("volumeBindingMode", "Immediate")

    def validate(self, obj: Object) -> Errors:
        if not (provisioner := obj.get("provisioner")):
            yield field.required(Path("provisioner"))
        elif fault := syntax.qualified_name(provisioner.lower()):
            yield field.invalid(Path("provisioner"), provisioner, fault)
        yield from _validate_parameters(obj.get("parameters", {}))
        if obj["reclaimPolicy"]:
            yield from validate_one_of(obj["reclaimPolicy"], ("Delete", "Retain"), Path("reclaimPolicy"))
        modes = ("Immediate", "WaitForFirstConsumer")
        yield from validate_one_of(obj["volumeBindingMode"], modes, Path("volumeBindingMode"))
        yield from _validate_topologies(obj.get("allowedTopologies", []))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from self.validate(obj)
        for name in ("parameters", "provisioner", "reclaimPolicy"):
            if obj.get(name) != old.get(name):
                yield field.forbidden(Path(name), "field is immutable")
        yield from validate_immutable(obj["volumeBindingMode"], old["volumeBindingMode"], Path("volumeBindingMode"))

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        for position, term in enumerate(obj.get("allowedTopologies", ())):
            yield from label_warnings(term, "matchLabelExpressions", _TOPOLOGIES.index(position))

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)


class CSIDriverStrategy(Strategy):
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

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        # This kind alone starts with no generation, and gains one at the first change to its spec.
        if obj["spec"] != old["spec"]:
            obj["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1


class CSINodeStrategy(Strategy):
    options = _VERSIONED


class CSIStorageCapacityStrategy(Strategy):
    options = replace(_VERSIONED, namespaced=True, return_deleted_object=False)


class VolumeAttachmentStrategy(Strategy):
    options = replace(_VERSIONED, reset_fields=("status",))


class VolumeAttributesClassStrategy(Strategy):
    options = _OPTIONS


def _flag(name: str, path: str, description: str, column_type: str = "boolean") -> Column:
    return Column(name, lambda obj: bool(dig(obj, *path.split("."))), description, column_type)


def _audiences(driver: Object) -> str:
    requests = driver["spec"].get("tokenRequests")
    return ",".join(request.get("audience", "") for request in requests) if requests else "<unset>"


_CLASS_COLUMNS = (
    replace(NAME, cell=lambda obj: NAME.cell(obj) + (" (default)" if is_default_class(obj) else "")),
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
        STORAGE_CLASSES._replace(resource="volumeattributesclasses"),
        VolumeAttributesClassStrategy(),
        _ATTRIBUTES_COLUMNS,
    ),
]
