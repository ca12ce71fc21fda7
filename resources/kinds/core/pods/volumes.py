"""Validation of a pod's volumes, and of the mounts and devices by which containers use them."""

from resources.kinds.core import rules
from resources.kinds.core.pods.spec import entries
from resources.kinds.core.rules import fields, one_of
from resources.kinds.core.volume_sources import SOURCES
from resources.machinery import field, syntax
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors

# Kubernetes spells these paths differently from the fields.
_SOURCE_PATHS = {"gcePersistentDisk": "persistentDisk"}
_EXTRA_SOURCE_PATHS = {"cephfs": "cephFS", "downwardAPI": "downwarAPI"}
_LONGEST_ISCSI_SESSION = 64

_volume_name = fields("name", name=rules.dns_label)
_mount = fields("name", "mountPath")
_mount_options = fields(
    subPath=rules.descending_path,
    subPathExpr=rules.descending_path,
    mountPropagation=one_of("Bidirectional", "HostToContainer", "None"),
    recursiveReadOnly=one_of("Disabled", "Enabled", "IfPossible"),
)
_device = fields("name", "devicePath", devicePath=rules.no_backsteps)


def check_volumes(spec: Object, path: Path, pod_name: str) -> tuple[dict[str, Object], list[FieldError]]:
    """The volumes that are valid, by name, and the faults of the others. Only a valid volume can be mounted."""
    valid: dict[str, Object] = {}
    errors: list[FieldError] = []
    volumes = spec.get("volumes", ())
    generated = {f"{pod_name}-{volume['name']}" for volume in volumes if pod_name and "ephemeral" in volume}
    for volume, here in entries(spec, "volumes", path):
        faults = [*_volume_name(volume, here), *_validate_source(volume, here, pod_name)]
        if volume["name"] in valid:
            faults.append(field.duplicate(here.child("name"), volume["name"]))
        if not faults:
            valid[volume["name"]] = volume
        errors += faults
        if (claim := dig(volume, "persistentVolumeClaim", "claimName")) in generated:
            why = "names the claim that is made for one of this pod's ephemeral volumes"
            errors.append(field.invalid(here.child("persistentVolumeClaim", "claimName"), claim, why))
    return valid, errors


def _validate_source(volume: Object, path: Path, pod_name: str) -> Errors:
    present = [name for name in SOURCES if name in volume]
    if not present:
        yield field.required(path, "a volume needs a source")
        return
    kind, name = present[0], volume["name"]
    yield from SOURCES[kind](volume[kind], path.child(_SOURCE_PATHS.get(kind, kind)))
    for extra in present[1:]:
        yield field.forbidden(path.child(_EXTRA_SOURCE_PATHS.get(extra, extra)), f"the volume already has {kind}")
    iscsi = volume.get("iscsi", {})
    if "initiatorName" in iscsi and len(f"{name}:{iscsi['targetPortal']}") > _LONGEST_ISCSI_SESSION:
        why = f"with an initiatorName, name:targetPortal must fit in {_LONGEST_ISCSI_SESSION} characters"
        yield field.invalid(path.child("name"), name, why)
    if kind == "ephemeral" and pod_name and name and (fault := syntax.dns_subdomain(f"{pod_name}-{name}")):
        yield field.invalid(path.child("name"), name, f"the name of its claim, POD-VOLUME: {fault}")


def validate_mounts_and_devices(container: Object, path: Path, volumes: dict[str, Object]) -> Errors:
    mounts, devices = container.get("volumeMounts", ()), container.get("volumeDevices", ())
    yield from _validate_uses(container, "volumeMounts", "mountPath", path, volumes, _places(devices, "devicePath"))
    yield from _validate_uses(container, "volumeDevices", "devicePath", path, volumes, _places(mounts, "mountPath"))
    for mount, here in entries(container, "volumeMounts", path):
        yield from _mount(mount, here)
        if "subPath" in mount and "subPathExpr" in mount:
            yield field.invalid(here.child("subPathExpr"), mount["subPathExpr"], "cannot be used together with subPath")
        yield from _validate_mount_options(mount, path.child("volumeMounts"), container)
    for device, here in entries(container, "volumeDevices", path):
        yield from _device(device, here)
        volume = volumes.get(device["name"])
        if volume and "persistentVolumeClaim" not in volume and "ephemeral" not in volume:
            yield field.invalid(here.child("name"), device["name"], "a block device needs a volume that is a claim")
    for position, name in rules.repeats(device["name"] for device in devices):
        yield field.invalid(path.child("volumeDevices").index(position).child("name"), name, "must be unique")


def _places(uses: list[Object], place_field: str) -> dict[str, str]:
    return {use["name"]: use[place_field] for use in uses}


def _validate_uses(
    container: Object, name: str, place_field: str, path: Path, volumes: dict[str, Object], rivals: dict[str, str]
) -> Errors:
    """What mounts and devices have in common. Each are the other's rivals for volumes and places."""
    taken = set(rivals.values())
    for use, here in entries(container, name, path):
        if use["name"] not in volumes:
            yield field.not_found(here.child("name"), use["name"])
        if use["name"] in rivals:
            yield field.invalid(here.child("name"), use["name"], "cannot be both a mount and a device")
        if use[place_field] in taken:
            yield field.invalid(here.child(place_field), use[place_field], "must be unique among mounts and devices")
        taken.add(use[place_field])


def _validate_mount_options(mount: Object, path: Path, container: Object) -> Errors:
    yield from _mount_options(mount, path)
    propagation = mount.get("mountPropagation", "None")
    if propagation == "Bidirectional" and not dig(container, "securityContext", "privileged"):
        yield field.forbidden(path.child("mountPropagation"), "Bidirectional needs a privileged container")
    recursive = mount.get("recursiveReadOnly") in ("Enabled", "IfPossible")
    if recursive and (not mount.get("readOnly") or propagation != "None"):
        yield field.forbidden(path.child("recursiveReadOnly"), "needs readOnly, and no mount propagation")
