"""Validation of a definition's names, group and status, and of what an update may change."""

import re
from functools import cache

from resources import facts
from resources.kinds.apiextensions.conversion import validate_ca_bundle_update, validate_conversion
from resources.kinds.apiextensions.versions import SPEC, schemas_of, validate_versions
from resources.machinery import field, meta, syntax
from resources.machinery.conditions import find_condition
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import split_api_version
from resources.machinery.validation import METADATA, Errors, validate_immutable, validate_one_of, validate_syntax

INTERNAL_GROUP = "controlplane.internal"
APPROVAL = "api-approved.kubernetes.io"

_NAMES = SPEC.child("names")
_STORED_VERSIONS = Path("status.storedVersions")
_APPROVED = re.compile(r"unapproved|[A-Za-z][-+.A-Za-z0-9]*://[^/?\s]+(?:[/?][^\x00-\x1f]*)?\Z")


def validate_definition(obj: Object) -> Errors:
    metadata, spec = obj["metadata"], obj["spec"]
    expected = f"{spec['names']['plural']}.{spec['group']}"
    for key in ("generateName", "name"):
        if metadata.get(key, expected) != expected:
            detail = f"must be the plural name and the group, {field.show(expected)}"
            yield field.invalid(METADATA.child(key), metadata[key], detail)
    yield from _validate_approval(obj)
    yield from _validate_contents(obj, valid_schemas=[])


def validate_definition_update(obj: Object, old: Object) -> Errors:
    fixed = ["group", "names.plural"]
    if meta.dig(find_condition(old, "Established"), "status") == "True":
        fixed += ["scope", "names.kind"]
        yield from validate_ca_bundle_update(obj["spec"], old["spec"])
    for keys in (path.split(".") for path in fixed):
        yield from validate_immutable(meta.dig(obj["spec"], *keys), meta.dig(old["spec"], *keys), SPEC.child(*keys))
    yield from _validate_approval(obj)
    yield from _validate_contents(obj, valid_schemas=schemas_of(old))


def validate_accepted_names(obj: Object) -> Errors:
    return _validate_names(obj["status"]["acceptedNames"], Path("status.acceptedNames"))


def _validate_contents(obj: Object, valid_schemas: list[Object]) -> Errors:
    spec, versions = obj["spec"], obj["spec"]["versions"] or []
    yield from _validate_group(spec["group"], SPEC.child("group"))
    if spec["scope"]:
        yield from validate_one_of(spec["scope"], ("Cluster", "Namespaced"), SPEC.child("scope"))
    else:
        yield field.required(SPEC.child("scope"))
    for key in ("plural", "singular", "kind", "listKind"):
        if not spec["names"].get(key):
            yield field.required(_NAMES.child(key))
    yield from _validate_names(spec["names"], _NAMES)
    if spec.get("preserveUnknownFields"):
        detail = "must be false; set x-kubernetes-preserve-unknown-fields in the schema instead"
        yield field.invalid(SPEC.child("preserveUnknownFields"), True, detail)
    yield from validate_conversion(spec)
    yield from validate_accepted_names(obj)
    yield from _validate_stored_versions(obj["status"].get("storedVersions") or [], versions)
    yield from validate_versions(versions, valid_schemas)


@cache
def _reserved_groups() -> frozenset[str]:
    return frozenset({INTERNAL_GROUP, *(split_api_version(name)[0] for name in facts.table("resources"))})


def _validate_group(group: str, path: Path) -> Errors:
    if not group:
        yield field.required(path)
    elif fault := syntax.dns_subdomain(group):
        yield field.invalid(path, group, fault)
    elif "." not in group:
        yield field.invalid(path, group, "must be a domain with a dot in it, such as example.com")
    elif group in _reserved_groups():
        yield field.invalid(path, group, "is a built-in group, which a definition cannot take")


def _validate_approval(obj: Object) -> Errors:
    if not f".{obj['spec']['group']}".endswith((".k8s.io", ".kubernetes.io")):
        return
    path = METADATA.child("annotations").key(APPROVAL)
    detail = 'a group under k8s.io or kubernetes.io needs the URL of its approval, or a reason starting "unapproved"'
    if not (approval := meta.annotations(obj).get(APPROVAL)):
        yield field.required(path, detail)
    elif not _APPROVED.match(approval):
        yield field.invalid(path, approval, detail)


def _validate_names(names: Object, path: Path) -> Errors:
    for key in ("plural", "singular"):
        if names.get(key):
            yield from validate_syntax(syntax.dns_1035_label, names[key], path.child(key))
    for key in ("kind", "listKind"):
        if names.get(key) and (fault := syntax.dns_1035_label(names[key].lower())):
            yield field.invalid(
                path.child(key), names[key], f"may have mixed case, but should otherwise match: {fault}"
            )
    for key in ("shortNames", "categories"):
        for position, name in enumerate(names.get(key, ())):
            yield from validate_syntax(syntax.dns_1035_label, name, path.child(key).index(position))
    if names["kind"] and names["kind"] == names.get("listKind"):
        yield field.invalid(path.child("listKind"), names["kind"], "must differ from kind")


def _validate_stored_versions(stored: list[str], versions: list[Object]) -> Errors:
    if not stored:
        yield field.invalid(_STORED_VERSIONS, stored, "must hold at least one version")
        return
    unmatched = {name: position for position, name in enumerate(stored)}
    for version in versions:
        if unmatched.pop(version["name"], None) is None and version["storage"]:
            yield field.invalid(
                _STORED_VERSIONS, stored, f"must hold the storage version {field.show(version['name'])}"
            )
    for name, position in unmatched.items():
        detail = "must stay in spec.versions until its objects are migrated and it is taken from status.storedVersions"
        yield field.invalid(_STORED_VERSIONS.index(position), name, detail)
