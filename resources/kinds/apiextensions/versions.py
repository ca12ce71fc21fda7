"""Validation of `spec.versions`.

A value that every version shares is validated once, and its faults are reported where the older API kept it:
at `spec.validation`, `spec.subresources`, `spec.additionalPrinterColumns` or `spec.selectableFields`.
"""

from collections.abc import Iterator
from typing import Any

import orjson

from resources.kinds.apiextensions.printer_columns import CELL_TYPES
from resources.kinds.apiextensions.schemas import validate_root_with_status, validate_schema
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_syntax
from resources.schema.structural import places_in, unsupported_keywords

SPEC = Path("spec")
VERSIONS = SPEC.child("versions")
MOST_SELECTABLE_FIELDS = 8
WARNING_BYTES = 256

_SHARED_AS = {
    "schema": "validation",
    "subresources": "subresources",
    "additionalPrinterColumns": "additionalPrinterColumns",
    "selectableFields": "selectableFields",
}
_COLUMN_FORMATS = ("byte", "date", "date-time", "double", "float", "int32", "int64", "password")
_SCALE_PATHS = {
    "specReplicasPath": (".spec.",),
    "statusReplicasPath": (".status.",),
    "labelSelectorPath": (".spec.", ".status."),
}


def schemas_of(definition: Object) -> list[Object]:
    return [schema for version in definition["spec"]["versions"] or () if (schema := _schema_of(version)) is not None]


def _schema_of(version: Object) -> Any:
    return meta.dig(version, "schema", "openAPIV3Schema")


def validate_versions(versions: list[Object], valid_schemas: list[Object]) -> Errors:
    """`valid_schemas` have passed before, so they are not examined again."""
    names = [version["name"] for version in versions]
    if len(set(names)) < len(names):
        yield field.invalid(VERSIONS, names, "the names of the versions must differ")
    if len(stored := [version["name"] for version in versions if version["storage"]]) != 1:
        yield field.invalid(VERSIONS, stored, "exactly one version must have storage: true")
    if names and names[0]:
        yield from validate_syntax(syntax.dns_1035_label, names[0], SPEC.child("version"))
    for position, version in enumerate(versions):
        here = VERSIONS.index(position)
        yield from validate_syntax(syntax.dns_1035_label, version["name"], here.child("name"))
        if fault := _deprecation_fault(version):
            yield field.invalid(here.child("deprecationWarning"), version["deprecationWarning"], fault)
        if _schema_of(version) is None:
            yield field.required(here.child("schema", "openAPIV3Schema"), "every version needs a schema")

    for _, subresources, path in _distinct(versions, "subresources"):
        if "scale" in subresources:
            yield from _validate_scale(subresources["scale"], path.child("scale"))
    for _, columns, path in _distinct(versions, "additionalPrinterColumns"):
        for position, column in enumerate(columns):
            yield from _validate_column(column, path.index(position))
    yield from _validate_schemas(versions, valid_schemas)
    yield from _validate_selectable_fields(versions)


def _is_shared(versions: list[Object], key: str) -> bool:
    return all(meta.same(version.get(key), versions[0].get(key)) for version in versions[1:])


def _distinct(versions: list[Object], key: str) -> Iterator[tuple[list[Object], Any, Path]]:
    """The versions that use a value, the value, and where its faults are reported."""
    if versions and key in versions[0] and _is_shared(versions, key):
        yield versions, versions[0][key], SPEC.child(_SHARED_AS[key])
        return
    for position, version in enumerate(versions):
        if key in version:
            yield [version], version[key], VERSIONS.index(position).child(key)


def _deprecation_fault(version: Object) -> str | None:
    if (warning := version.get("deprecationWarning")) is None:
        return None
    if not version.get("deprecated"):
        return "needs deprecated: true"
    if not 0 < len(warning.encode()) <= WARNING_BYTES:
        return f"must be from 1 to {WARNING_BYTES} bytes long"
    return None if warning.isprintable() else "must hold only printable characters"


def _validate_scale(scale: Object, path: Path) -> Errors:
    for name, prefixes in _SCALE_PATHS.items():
        if text := scale.get(name):
            if not text.startswith(prefixes):
                yield field.invalid(path.child(name), text, f"must start with {' or '.join(prefixes)}")
        elif name != "labelSelectorPath":
            yield field.required(path.child(name))


def _validate_column(column: Object, path: Path) -> Errors:
    for key, name in (("name", "name"), ("type", "type"), ("jsonPath", "JSONPath")):
        if not column[key]:
            yield field.required(path.child(name))
    for key, choices in (("type", CELL_TYPES), ("format", _COLUMN_FORMATS)):
        if column.get(key) and column[key] not in choices:
            yield field.invalid(path.child(key), column[key], f"must be one of {', '.join(choices)}")
    if column["jsonPath"][:1] not in ("", "."):
        yield field.invalid(path.child("JSONPath"), column["jsonPath"], "must start with '.'")


def _validate_schemas(versions: list[Object], valid_schemas: list[Object]) -> Errors:
    valid = set(map(_fingerprint, valid_schemas))
    for users, holder, path in _distinct(versions, "schema"):
        if (schema := holder.get("openAPIV3Schema")) is None:
            continue
        here = path.child("openAPIV3Schema")
        if any("status" in version.get("subresources", ()) for version in users):
            yield from validate_root_with_status(schema, here)
        if (fingerprint := _fingerprint(schema)) not in valid:
            valid.add(fingerprint)
            for error in validate_schema(schema, here):
                valid.discard(fingerprint)
                yield error


def _fingerprint(schema: Object) -> bytes:
    return orjson.dumps(schema, option=orjson.OPT_SORT_KEYS)


def _validate_selectable_fields(versions: list[Object]) -> Errors:
    """Kubernetes looks for the schema beside the fields, so it needs both to be shared, or neither."""
    schema_is_shared = _is_shared(versions, "schema")
    for users, fields, path in _distinct(versions, "selectableFields"):
        schema = _schema_of(users[0])
        if schema is None or schema_is_shared != (len(users) == len(versions)):
            detail = "needs a schema; and if the versions share either the schema or these fields, they must share both"
            yield field.invalid(path, "", detail)
        elif not any(unsupported_keywords(places_in(schema))):
            yield from _validate_selection(fields, schema, path)


def _validate_selection(fields: list[Object], schema: Object, path: Path) -> Errors:
    seen = set()
    for position, selectable in enumerate(fields):
        text, here = selectable["jsonPath"], path.index(position).child("jsonPath")
        if not text:
            yield field.required(here)
        elif (target := _declared_at(schema, text)) is None:
            yield field.invalid(here, text, "must lead to a declared field by names alone, as in .spec.color")
        else:
            if text.split(".")[1] == "metadata":
                yield field.invalid(here, text, "cannot lead into metadata")
            if target.get("type") not in ("string", "boolean", "integer"):
                yield field.invalid(here, text, "must lead to a string, a boolean or an integer")
            if text in seen:
                yield field.duplicate(here, text)
            seen.add(text)
    if len(seen) > MOST_SELECTABLE_FIELDS:
        yield field.too_many(path, len(seen), MOST_SELECTABLE_FIELDS)


def _declared_at(schema: Object, text: str) -> Object | None:
    start, *names = text.split(".")
    if start or "" in names or "[" in text or "]" in text:
        return None
    for name in names:
        member = schema["properties"].get(name) if "properties" in schema else schema.get("additionalProperties")
        if not isinstance(member, dict):
            return None
        schema = member
    return schema
