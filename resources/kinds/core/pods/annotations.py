"""The annotations that mean something on a pod or a pod template."""

import re

import orjson

from resources.kinds.core import rules
from resources.kinds.core.pods.scheduling import validate_toleration
from resources.kinds.core.pods.spec import containers, located_containers
from resources.machinery import field, meta
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors

MIRROR = "kubernetes.io/config.mirror"
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerations"
_RETIRED = [
    f"pod.{stage}.kubernetes.io/{name}"
    for stage in ("alpha", "beta")
    for name in ("init-containers", "init-container-statuses")
]

_APP_ARMOR_TYPES = {"runtime/default": "RuntimeDefault", "unconfined": "Unconfined"}
_SECCOMP_TYPES = _APP_ARMOR_TYPES | {"docker/default": "RuntimeDefault"}
_LOCALHOST = "localhost/"


def _profile(text: str, types: dict[str, str]) -> Object | None:
    """The profile field that says the same as an annotation."""
    if text.startswith(_LOCALHOST):
        return {"type": "Localhost", "localhostProfile": text.removeprefix(_LOCALHOST)}
    return {"type": types[text]} if text in types else None


def app_armor_profile(annotations: dict[str, str], container: Object) -> Object | None:
    return _profile(annotations.get(APP_ARMOR + container["name"], ""), _APP_ARMOR_TYPES)


def drop_retired(pod: Object) -> None:
    if annotations := dig(pod, "metadata", "annotations"):
        for key in _RETIRED:
            annotations.pop(key, None)


def copy_app_armor_to_fields(pod: Object) -> None:
    spec, annotations = pod["spec"], meta.annotations(pod)
    if not annotations or dig(spec, "os", "name") == "windows":
        return
    for container in containers(spec):
        profile = app_armor_profile(annotations, container)
        if profile and profile != dig(spec, "securityContext", "appArmorProfile"):
            name = profile.get("localhostProfile")
            if name is None or (name and name == name.strip()):
                container.setdefault("securityContext", {}).setdefault("appArmorProfile", profile)


def validate_pod_annotations(annotations: dict[str, str], spec: Object, path: Path) -> Errors:
    names = {container["name"] for container in containers(spec)}
    for key, value in annotations.items():
        if key == MIRROR and "nodeName" not in spec:
            yield field.invalid(path.key(key), value, "a mirror pod needs spec.nodeName")
        elif key == _DELETION_COST and not _is_int32(value):
            yield field.invalid(path.key(key), value, "must be a 32-bit integer")
        elif key == _TOLERATIONS and value:
            yield from _validate_encoded_tolerations(value, path)
        elif key == POD_SECCOMP or key.startswith(CONTAINER_SECCOMP):
            if profile := _profile(value, _SECCOMP_TYPES):
                yield from rules.descending_path(profile.get("localhostProfile", ""), path.child(key))
            else:
                yield field.invalid(path.child(key), value, "must name a seccomp profile")
        elif key.startswith(APP_ARMOR):
            if key.removeprefix(APP_ARMOR) not in names:
                yield field.invalid(path.key(key), key.removeprefix(APP_ARMOR), "no container has this name")
            if value and not _profile(value, _APP_ARMOR_TYPES):
                yield field.invalid(path.key(key), value, "must name an AppArmor profile")


def validate_annotations_update(pod: Object, old: Object, path: Path) -> Errors:
    now, before = meta.annotations(pod), meta.annotations(old)
    for key in now | before:
        if (key == MIRROR or key.startswith(APP_ARMOR)) and now.get(key) != before.get(key):
            yield field.forbidden(path.key(key), "cannot be added, changed or removed once the pod exists")


def validate_profiles_agree(annotations: dict[str, str], spec: Object, path: Path) -> Errors:
    """A seccomp or AppArmor profile that is given both as an annotation and as a field must be the same in both."""
    seccomp = dig(spec, "securityContext", "seccompProfile")
    here = path.child("securityContext", "seccompProfile")
    yield from _validate_agreement(annotations.get(POD_SECCOMP), seccomp, _SECCOMP_TYPES, here)
    for container, place in located_containers(spec, path):
        context, here = container.get("securityContext", {}), place.child("securityContext")
        text = annotations.get(CONTAINER_SECCOMP + container["name"])
        yield from _validate_agreement(
            text, context.get("seccompProfile"), _SECCOMP_TYPES, here.child("seccompProfile")
        )
        if dig(spec, "os", "name") != "windows":
            text = annotations.get(APP_ARMOR + container["name"])
            profile = context.get("appArmorProfile") or dig(spec, "securityContext", "appArmorProfile")
            yield from _validate_agreement(text, profile, _APP_ARMOR_TYPES, here.child("appArmorProfile"))


def _validate_agreement(text: str | None, profile: Object | None, types: dict[str, str], path: Path) -> Errors:
    if text is None or not profile or profile["type"] not in ("Localhost", *types.values()):
        return
    annotated = _profile(text, types) or {}
    for name in ("type", "localhostProfile") if profile["type"] == "Localhost" else ("type",):
        if annotated.get(name) != profile.get(name):
            yield field.forbidden(path.child(name), "must agree with the annotation")
            return


def _is_int32(text: str) -> bool:
    return bool(re.fullmatch(r"0|-0*[0-9]{1,10}|[1-9][0-9]{0,9}", text[:32])) and -(2**31) <= int(text[:32]) < 2**31


def _validate_encoded_tolerations(text: str, path: Path) -> Errors:
    try:
        decoded = orjson.loads(text) or []
    except orjson.JSONDecodeError:
        decoded = None
    if not isinstance(decoded, list) or not all(map(_is_toleration, decoded)):
        yield field.invalid(path, _TOLERATIONS, "must hold a JSON list of tolerations")
        return
    for position, item in enumerate(decoded):
        toleration = {name: value for name, value in item.items() if value not in ("", None)}
        yield from validate_toleration(toleration, path.child(_TOLERATIONS).index(position))


def _is_toleration(item: object) -> bool:
    texts = ("key", "operator", "value", "effect")
    return isinstance(item, dict) and all(isinstance(item.get(name), str | None) for name in texts)
