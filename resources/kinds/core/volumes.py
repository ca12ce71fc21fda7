"""PersistentVolume."""

from collections.abc import Iterator

from resources.deletion.claims import attributes_class_references
from resources.kinds.core import claims, resource_lists, rules
from resources.kinds.core.claims import SPEC
from resources.kinds.core.node_selectors import SUCCESSOR_LABELS, label_warnings, validate_node_selector
from resources.kinds.core.rules import Rule, all_of, fields, one_of
from resources.kinds.core.volume_sources import SOURCES, default_volume_source
from resources.kinds.kind import Kind
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import PERSISTENT_VOLUMES
from resources.machinery.validation import Errors, validate_immutable
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads
from resources.storage.query import Term

_AFFINITY = SPEC.child("nodeAffinity")
_RETIRED_SOURCES = ("cephfs", "glusterfs", "photonPersistentDisk", "rbd", "scaleIO", "storageos")
_CSI_SECRETS = (
    "controllerPublishSecretRef",
    "controllerExpandSecretRef",
    "nodePublishSecretRef",
    "nodeExpandSecretRef",
)

# A volume has no namespace, so a reference to a secret must bring its own.
_secret = fields("name", "namespace")
_csi_secret = fields("name", "namespace", name=rules.dns_subdomain, namespace=rules.dns_label)


def _not_empty(value: str, path: Path) -> Errors:
    if not value:
        yield field.required(path, "may be left out, but not empty")


# What each source must satisfy besides its rule for pods. Of several sources, the first in this order counts.
_SOURCES: dict[str, Rule] = {
    **dict.fromkeys(("hostPath", "gcePersistentDisk", "awsElasticBlockStore"), fields()),
    "glusterfs": fields(endpointsNamespace=rules.dns_label),
    **dict.fromkeys(("flocker", "nfs", "rbd", "quobyte", "cephfs"), fields()),
    "iscsi": fields(secretRef=fields("name")),
    "cinder": fields(secretRef=_secret),
    **dict.fromkeys(("fc", "flexVolume"), fields()),
    "azureFile": fields(secretNamespace=_not_empty),
    **dict.fromkeys(("vsphereVolume", "photonPersistentDisk", "portworxVolume", "azureDisk", "scaleIO"), fields()),
    "local": fields("path", path=rules.no_backsteps),
    "storageos": fields(secretRef=_secret),
    "csi": fields("volumeHandle", **dict.fromkeys(_CSI_SECRETS, _csi_secret)),
}
_settings = fields(
    "capacity",
    persistentVolumeReclaimPolicy=one_of("Delete", "Recycle", "Retain"),
    storageClassName=rules.dns_subdomain,
    volumeMode=one_of(*claims.VOLUME_MODES),
    volumeAttributesClassName=lambda name, path: (rules.dns_subdomain if name else _not_empty)(name, path),
)


def _validate_source(spec: Object) -> Errors:
    if "volumeAttributesClassName" in spec and "csi" not in spec:
        yield field.required(SPEC.child("csi"), "only a CSI volume can have a volumeAttributesClassName")
    if not (present := [name for name in _SOURCES if name in spec]):
        yield field.required(SPEC, "a volume needs a source, such as csi, nfs or hostPath")
        return
    for name in present:
        if name in (present[0], "flexVolume"):  # Kubernetes lets flexVolume follow another source
            path = SPEC.child("persistentDisk" if name == "gcePersistentDisk" else name)
            yield from all_of(SOURCES.get(name, fields()), _SOURCES[name])(spec[name], path)
        else:
            yield field.forbidden(SPEC.child("cephFS" if name == "cephfs" else name), "a volume has only one source")
    if present[0] == "local" and "nodeAffinity" not in spec:
        yield field.required(_AFFINITY, "a local volume must say which node has it")
    host_path = dig(spec, "hostPath", "path") or ""
    is_root = host_path.startswith("/") and not set(host_path.split("/")) - {"", "."}
    if is_root and spec["persistentVolumeReclaimPolicy"] == "Recycle":
        yield field.forbidden(SPEC.child("persistentVolumeReclaimPolicy"), "the root of a host cannot be recycled")


def _validate_capacity(capacity: dict[str, str]) -> Errors:
    path = SPEC.child("capacity")
    if list(capacity) != ["storage"]:
        yield field.not_supported(path, list(capacity), ["storage"])
    for name, value in capacity.items():
        yield from resource_lists.validate_positive_quantity(value, path.key(name))


def _source_changed(spec: Object, old: Object) -> bool:
    sources = {name: meta.clone(spec[name]) for name in _SOURCES if name in spec}
    if dig(old, "csi", "controllerExpandSecretRef") is None:  # it may be added once
        sources.get("csi", {}).pop("controllerExpandSecretRef", None)
    return sources != {name: old[name] for name in _SOURCES if name in old}


def _terms(spec: Object) -> list[Object]:
    return dig(spec, "nodeAffinity", "required", "nodeSelectorTerms") or []


def _affinity_changed(spec: Object, old: Object) -> bool:
    """Moving from a deprecated label to its successor is no change."""
    terms = meta.clone(_terms(spec))
    for term, old_term in zip(terms, _terms(old), strict=False):
        for now, before in zip(term.get("matchExpressions", ()), old_term.get("matchExpressions", ()), strict=False):
            if now["key"] == SUCCESSOR_LABELS.get(before["key"]):
                now["key"] = before["key"]
    return "nodeAffinity" in old and terms != _terms(old)


class VolumeStrategy(Strategy):
    options = Options(
        namespaced=False, reset_fields=("status",), return_deleted_object=True, finalizers_need_domain=True
    )

    def references(self, obj: Object) -> set[Term]:
        return attributes_class_references(obj)

    def default(self, obj: Object) -> None:
        spec = obj.setdefault("spec", {})
        spec.setdefault("persistentVolumeReclaimPolicy", "Retain")
        spec.setdefault("volumeMode", "Filesystem")
        resource_lists.round_up(spec.get("capacity"))
        default_volume_source(spec)
        obj.setdefault("status", {}).setdefault("phase", "Pending")

    def prepare_for_create(self, obj: Object) -> None:
        obj["status"] = {"phase": "Pending", "lastPhaseTransitionTime": meta.timestamp()}

    def validate(self, obj: Object) -> Errors:
        spec = obj["spec"]
        yield from claims.validate_access_modes(spec.get("accessModes", []), SPEC.child("accessModes"))
        yield from _settings(spec, SPEC)
        yield from _validate_capacity(spec.get("capacity", {}))
        yield from _validate_source(spec)
        if "nodeAffinity" in spec:
            if "required" in spec["nodeAffinity"]:
                yield from validate_node_selector(spec["nodeAffinity"]["required"], _AFFINITY.child("required"))
            else:
                yield field.required(_AFFINITY.child("required"))

    def validate_update(self, obj: Object, old: Object) -> Errors:
        spec, old_spec = obj["spec"], old["spec"]
        yield from self.validate(obj)
        if _source_changed(spec, old_spec):
            yield field.forbidden(SPEC.child("persistentvolumesource"), "the source of a volume is immutable")
        yield from validate_immutable(spec["volumeMode"], old_spec["volumeMode"], Path("volumeMode"))
        if _affinity_changed(spec, old_spec):
            yield field.invalid(Path("nodeAffinity"), spec.get("nodeAffinity"), "field is immutable")
        if "volumeAttributesClassName" in old_spec and "volumeAttributesClassName" not in spec:
            yield field.forbidden(SPEC.child("volumeAttributesClassName"), "cannot be cleared")

    def warnings_on_create(self, obj: Object) -> Iterator[str]:
        spec = obj["spec"]
        yield from claims.class_warnings(obj)
        if spec["persistentVolumeReclaimPolicy"] == "Recycle":
            yield "spec.persistentVolumeReclaimPolicy: Recycle is deprecated; provision volumes dynamically"
        yield from claims.size_warnings(spec["capacity"], SPEC.child("capacity"))
        for position, term in enumerate(_terms(spec)):
            path = _AFFINITY.child("required", "nodeSelectorTerms").index(position)
            yield from label_warnings(term, "matchExpressions", path)
        for name in filter(spec.__contains__, _RETIRED_SOURCES):
            yield f"spec.{name}: deprecated, and no kubelet can mount it"

    def warnings_on_update(self, obj: Object, old: Object) -> Iterator[str]:
        return self.warnings_on_create(obj)

    def prepare_status(self, obj: Object, old: Object) -> None:
        status, before = obj["status"], old["status"].get("lastPhaseTransitionTime")
        if status.get("lastPhaseTransitionTime") in (None, before):
            moved = status["phase"] != old["status"]["phase"]
            meta.put(status, "lastPhaseTransitionTime", meta.timestamp() if moved else before)


def _claim(volume: Object) -> str:
    reference = volume["spec"].get("claimRef")
    return "" if reference is None else f"{reference.get('namespace', '')}/{reference.get('name', '')}"


_COLUMNS = (
    NAME,
    Column("Capacity", reads("spec.capacity.storage"), "Its size."),
    Column("Access Modes", lambda obj: claims.show_access_modes(obj["spec"]["accessModes"]), "How it can be mounted."),
    Column("Reclaim Policy", reads("spec.persistentVolumeReclaimPolicy"), "What happens to it once it is released."),
    claims.PHASE,
    Column("Claim", _claim, "The claim that it is bound to."),
    claims.STORAGE_CLASS,
    claims.ATTRIBUTES_CLASS,
    Column("Reason", reads("status.reason"), "Why it failed, in one word."),
    AGE,
    claims.VOLUME_MODE,
)

KINDS = [Kind(PERSISTENT_VOLUMES, VolumeStrategy(), _COLUMNS)]
