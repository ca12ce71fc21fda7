"""Every default in a structural schema must be a value that its own place would accept."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from resources.machinery import field, meta
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors
from resources.schema.cel.rules import validate_default
from resources.schema.custom import unknown_fields, validate_value
from resources.schema.structural import EMBEDDED, INT_OR_STRING, PRESERVE, RESOURCE_FIELDS, property_path, walk

_ANY_RESOURCE = {"type": "object", EMBEDDED: True, PRESERVE: True}

# Builds the smallest resource that holds a value somewhere in its apiVersion, kind or metadata.
_Placement = Callable[[Any], Object]


def validate_defaults(schema: Object, path: Path) -> Errors:
    return _validate_below(schema | {EMBEDDED: True}, path, None)


def _validate_below(schema: Object, path: Path, place: _Placement | None) -> Errors:
    """As in Kubernetes, defaults below `additionalProperties` are checked only when an object takes them."""
    is_resource = schema.get(EMBEDDED)
    if is_resource:
        place = None
    if "default" in schema:
        yield from _faults(schema, path.child("default"), place)
    if "items" in schema:
        yield from _validate_below(schema["items"], path.child("items"), place and partial(_as_item, place))
    for name, member in schema.get("properties", {}).items():
        outer = _as_resource if is_resource and name in RESOURCE_FIELDS else place
        yield from _validate_below(member, property_path(path, name), outer and partial(_as_field, outer, name))


def _as_resource(fields: Object) -> Object:
    return {"apiVersion": "v1", "kind": "Example"} | fields


def _as_item(place: _Placement, value: Any) -> Object:
    return place([value])


def _as_field(place: _Placement, name: str, value: Any) -> Object:
    return place({name: value})


def _faults(schema: Object, path: Path, place: _Placement | None) -> list[FieldError]:
    value, errors = schema["default"], []
    if place is None:
        if unknown := unknown_fields(schema, value):
            errors.append(field.invalid(path, value, f"has fields that the schema lacks: {field.show(unknown)}"))
    elif faults := validate_value(_ANY_RESOURCE, place(value), Path()):
        return [field.invalid(path, value, f"would make the resource invalid: {faults[0]}")]
    return errors + (_value_faults(schema, value, path) or list(validate_default(schema, value, path)))


def _value_faults(schema: Object, value: Any, path: Path) -> list[FieldError]:
    """Kubernetes does not hold a default to int-or-string, and writes a dot before an index that follows `default`."""
    if not validate_value(schema, value, path):
        return []
    lenient = meta.clone(schema)
    for node, _ in walk(lenient, Path()):
        node.pop(INT_OR_STRING, None)
    return [
        replace(error, path=Path(error.path.text.replace(f"{path}[", f"{path}.[", 1)))
        for error in validate_value(lenient, value, path)
    ]
