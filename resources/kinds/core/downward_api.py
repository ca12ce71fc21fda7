"""References by which an environment variable or a file shows a pod its own fields and resources."""

import re
from collections.abc import Collection

from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_one_of, validate_syntax

_IDENTITY = ("metadata.name", "metadata.namespace", "metadata.uid")
FILE_FIELDS = ("metadata.annotations", "metadata.labels", *_IDENTITY)
ENV_FIELDS = (
    *_IDENTITY,
    *("spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)
_KNOWN_FIELDS = {*FILE_FIELDS, *ENV_FIELDS, "spec.restartPolicy", "spec.schedulerName", "status.phase"}
_SUBSCRIPT = re.compile(r"metadata\.(annotations|labels)\['(.*)'\]", re.DOTALL)

_BYTE_DIVISORS = ("1", *(f"1{unit}" for unit in "kMGTPE"), *(f"1{unit}i" for unit in "KMGTPE"))
_DIVISORS = {
    f"{bound}.{resource}": ("1m", "1") if resource == "cpu" else _BYTE_DIVISORS
    for bound in ("limits", "requests")
    for resource in ("cpu", "ephemeral-storage", "memory")
}


def default_field_ref(holder: Object) -> None:
    if "fieldRef" in holder:
        holder["fieldRef"].setdefault("apiVersion", "v1")


def validate_field_ref(reference: Object, path: Path, supported: Collection[str]) -> Errors:
    here, name = path.child("fieldPath"), reference.get("fieldPath", "")
    name = "spec.nodeName" if name == "spec.host" else name
    if not name:
        yield field.required(here)
    elif reference.get("apiVersion") != "v1":
        yield field.invalid(here, name, "can be read only with the apiVersion v1")
    elif entry := _SUBSCRIPT.fullmatch(name):
        key = entry[2].lower() if entry[1] == "annotations" else entry[2]
        yield from validate_syntax(syntax.qualified_name, key, path)
    elif name in _KNOWN_FIELDS:
        yield from validate_one_of(name, supported, here)
    else:
        yield field.invalid(here, name, f"must be a label, an annotation or one of {', '.join(supported)}")


def validate_resource_field_ref(reference: Object, path: Path, *, needs_container: bool = False) -> Errors:
    resource, divisor = reference.get("resource", ""), reference.get("divisor", "0")
    huge_pages = resource.startswith(("limits.hugepages-", "requests.hugepages-"))
    divisors = _BYTE_DIVISORS if huge_pages else _DIVISORS.get(resource)
    if needs_container and not reference.get("containerName"):
        yield field.required(path.child("containerName"))
    elif not resource:
        yield field.required(path.child("resource"))
    elif not divisors:
        yield field.not_supported(path.child("resource"), resource, _DIVISORS)
    if divisors and divisor != "0" and divisor not in divisors:
        yield field.invalid(path.child("divisor"), divisor, f"must be one of {', '.join(divisors)}")
