"""Defaults and validation for the sources that a pod's volume or a PersistentVolume can have."""

import re
from collections.abc import Iterator

from resources.kinds.core import downward_api, rules
from resources.kinds.core.claims import default_claim_spec, validate_claim_spec
from resources.kinds.core.rules import Rule, all_of, between, each, fields, formed, holds, one_of
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors, validate_annotations, validate_labels

_READABLE = {"defaultMode": 0o644}
_DEFAULTS: dict[str, Object] = {
    "azureDisk": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared", "readOnly": False},
    "configMap": _READABLE,
    "downwardAPI": _READABLE,
    "hostPath": {"type": ""},
    "iscsi": {"iscsiInterface": "default"},
    "projected": _READABLE,
    "rbd": {"keyring": "/etc/ceph/keyring", "pool": "rbd", "user": "admin"},
    "scaleIO": {"fsType": "xfs", "storageMode": "ThinProvisioned"},
    "secret": _READABLE,
}


def default_volume_source(holder: Object) -> None:
    """The holder is a pod's volume, or the spec of a PersistentVolume."""
    for name in holder.keys() & _DEFAULTS.keys():
        for key, value in _DEFAULTS[name].items():
            holder[name].setdefault(key, value)
    for source in (holder, *projections(holder)):
        for item in dig(source, "downwardAPI", "items") or ():
            downward_api.default_field_ref(item)
        if "serviceAccountToken" in source:
            source["serviceAccountToken"].setdefault("expirationSeconds", 3600)
    if (template := dig(holder, "ephemeral", "volumeClaimTemplate")) is not None:
        default_claim_spec(template.setdefault("spec", {}))


def projections(volume: Object) -> list[Object]:
    return dig(volume, "projected", "sources") or []


_mode = between(0, 0o777)
_byte = between(0, 255)
_file_path = all_of(rules.descending_path, holds(lambda text: not text.startswith(".."), "must not start with '..'"))
_key_files = each(fields("key", "path", path=_file_path, mode=_mode))
_iscsi_name = holds(
    re.compile(r"iqn\.\d{4}-\d\d\.[A-Za-z0-9.-]+:[^,;*&$|\s]+\Z|eui.[A-Za-z0-9]{16}\Z|naa.[A-Za-z0-9]{32}\Z").match,
    "must be an iSCSI name in the iqn, eui or naa format",
)
_csi_driver = formed(lambda name: syntax.dns_subdomain(name.lower()))


def _downward_file(item: Object, path: Path) -> Errors:
    yield from fields("path", path=_file_path, mode=_mode)(item, path)
    if "fieldRef" in item:
        yield from downward_api.validate_field_ref(item["fieldRef"], path.child("fieldRef"), downward_api.FILE_FIELDS)
        if "resourceFieldRef" in item:
            yield field.invalid(path, item.get("path"), "takes fieldRef or resourceFieldRef, not both")
    elif "resourceFieldRef" in item:
        here = path.child("resourceFieldRef")
        yield from downward_api.validate_resource_field_ref(item["resourceFieldRef"], here, needs_container=True)
    else:
        yield field.required(path, "each item needs fieldRef or resourceFieldRef")


def _downward_files(source: Object, path: Path) -> Errors:
    for item in source.get("items", ()):
        yield from _downward_file(item, path)


_PROJECTIONS: dict[str, Rule] = {
    "secret": fields("name", items=_key_files),
    "configMap": fields("name", items=_key_files),
    "downwardAPI": _downward_files,
    "serviceAccountToken": fields(expirationSeconds=between(600, 2**32)),
}


def _projected_paths(projection: Object) -> Iterator[str]:
    for name in ("secret", "configMap", "downwardAPI"):
        yield from (item["path"] for item in dig(projection, name, "items") or () if item.get("path"))


def _projected(source: Object, path: Path) -> Errors:
    sources = source.get("sources") or ()
    for position, projection in enumerate(sources):
        here = path.child("sources").index(position)
        yield from fields(**_PROJECTIONS)(projection, here)
        if "serviceAccountToken" in projection:
            yield from fields("path", path=_file_path)(projection["serviceAccountToken"], path)
        if len(projection) > 1:
            yield field.forbidden(here, "may have only one kind of source")
    for _, name in rules.repeats(name for projection in sources for name in _projected_paths(projection)):
        yield field.invalid(path, name, "two files have this path")


def _empty_dir(source: Object, path: Path) -> Errors:
    if source.get("sizeLimit", "").startswith("-"):
        yield field.forbidden(path.child("sizeLimit"), "must not be negative")


def _iscsi(source: Object, path: Path) -> Errors:
    if (source.get("chapAuthDiscovery") or source.get("chapAuthSession")) and "secretRef" not in source:
        yield field.required(path.child("secretRef"), "CHAP needs a secret")
    if "initiatorName" in source:
        yield from _iscsi_name(source["initiatorName"], path.child("initiatorname"))


def _flocker(source: Object, path: Path) -> Errors:
    if "datasetName" not in source and "datasetUUID" not in source:
        yield field.required(path, "needs datasetName or datasetUUID")
    if "datasetName" in source and "datasetUUID" in source:
        yield field.invalid(path, source, "takes datasetName or datasetUUID, not both")
    if "/" in source.get("datasetName", ""):
        yield field.invalid(path.child("datasetName"), source["datasetName"], "must not contain '/'")


def _quobyte(source: Object, path: Path) -> Errors:
    if registry := source.get("registry"):
        if len(source.get("tenant", "")) > 64:
            yield field.required(path.child("tenant"), "must be a UUID of at most 64 characters")
        elif not all(re.fullmatch(r"(\[[^][]*\]|[^][:]*):[^][:]*", address) for address in registry.split(",")):
            yield field.invalid(path.child("registry"), registry, "must be host:port pairs with commas between them")


def _fibre_channel(source: Object, path: Path) -> Errors:
    if "targetWWNs" not in source:
        if "wwids" not in source:
            yield field.required(path.child("targetWWNs"), "needs targetWWNs or wwids")
        return
    if "wwids" in source:
        yield field.invalid(path.child("targetWWNs"), source["targetWWNs"], "cannot be used with wwids")
    if "lun" in source:
        yield from _byte(source["lun"], path.child("lun"))
    else:
        yield field.required(path.child("lun"), "targetWWNs needs a lun")


def _flex_options(options: dict[str, str], path: Path) -> Errors:
    for key in options:
        if f".{key.partition('/')[0].lower()}".endswith((".kubernetes.io", ".k8s.io")):
            yield field.invalid(path.key(key), key, "the domains kubernetes.io and k8s.io are reserved")


def _azure_disk_uri(source: Object, path: Path) -> Errors:
    prefix = "/subscriptions/" if source.get("kind") == "Managed" else "https://"
    if not source.get("diskURI", "").startswith(prefix):
        yield field.not_supported(path.child("diskURI"), source.get("diskURI", ""), [f"{prefix}..."])


def _csi(source: Object, path: Path) -> Errors:
    yield from fields("driver")(source, path)
    yield from _csi_driver(source["driver"], path.child("driver"))
    if len(source["driver"]) > 63:
        yield field.too_long(path.child("driver"), 63)
    yield from fields(nodePublishSecretRef=fields("name"))(source, path)
    if secret := dig(source, "nodePublishSecretRef", "name"):
        yield from rules.dns_subdomain(secret, path.child("name"))


def _claim_template(template: Object, path: Path) -> Errors:
    metadata, here = template.get("metadata", {}), path.child("metadata")
    yield from validate_annotations(metadata.get("annotations"), here.child("annotations"))
    yield from validate_labels(metadata.get("labels"), here.child("labels"))
    others = (name for name, value in metadata.items() if value and name not in ("annotations", "labels"))
    yield from rules.forbid(metadata, others, here, "a claim template takes only labels and annotations")
    yield from validate_claim_spec(template.get("spec", {}), path.child("spec"))


def _ephemeral(source: Object, path: Path) -> Errors:
    if "volumeClaimTemplate" in source:
        yield from _claim_template(source["volumeClaimTemplate"], path.child("volumeClaimTemplate"))
    else:
        yield field.required(path.child("volumeClaimTemplate"))


_HOST_PATH_TYPES = ("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket")
_host_path = fields(path=rules.no_backsteps, type=one_of(*_HOST_PATH_TYPES))

# Of several sources in one volume, the first in this order counts and the others are refused.
SOURCES: dict[str, Rule] = {
    "emptyDir": _empty_dir,
    "hostPath": lambda source, path: (_host_path if source.get("path") else fields("path"))(source, path),
    "gitRepo": fields("repository", directory=rules.descending_path),
    "gcePersistentDisk": fields("pdName", partition=_byte),
    "awsElasticBlockStore": fields("volumeID", partition=_byte),
    "secret": fields("secretName", defaultMode=_mode, items=_key_files),
    "nfs": all_of(fields("server", "path"), fields(path=holds(re.compile("/").match, "must be an absolute path"))),
    "iscsi": all_of(fields("targetPortal", "iqn", iqn=_iscsi_name, lun=_byte), _iscsi),
    "glusterfs": fields("endpoints", "path"),
    "flocker": _flocker,
    "persistentVolumeClaim": fields("claimName"),
    "rbd": fields("monitors", "image"),
    "cinder": fields("volumeID", secretRef=fields("name")),
    "cephfs": fields("monitors"),
    "quobyte": all_of(fields("registry", "volume"), _quobyte),
    "downwardAPI": all_of(fields(defaultMode=_mode), _downward_files),
    "fc": _fibre_channel,
    "flexVolume": fields("driver", options=_flex_options),
    "configMap": fields("name", defaultMode=_mode, items=_key_files),
    "azureFile": fields("secretName", "shareName"),
    "vsphereVolume": fields("volumePath"),
    "photonPersistentDisk": fields("pdID"),
    "portworxVolume": fields("volumeID"),
    "azureDisk": all_of(
        fields(
            "diskName",
            "diskURI",
            cachingMode=one_of("None", "ReadOnly", "ReadWrite"),
            kind=one_of("Dedicated", "Managed", "Shared"),
        ),
        _azure_disk_uri,
    ),
    "storageos": fields(
        "volumeName", volumeName=rules.dns_label, volumeNamespace=rules.dns_label, secretRef=fields("name")
    ),
    "projected": all_of(fields(defaultMode=_mode), _projected),
    "scaleIO": fields("gateway", "system", "volumeName"),
    "csi": _csi,
    "ephemeral": _ephemeral,
}
