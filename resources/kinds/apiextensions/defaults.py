"""Every default in a structural schema must be a value that its own place would accept."""

from dataclasses import replace
from typing import Any

from resources.machinery import field, meta
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors
from resources.schema.cel.rules import validate_default
from resources.schema.custom import unknown_fields, validate_value
from resources.schema.structural import EMBEDDED, INT_OR_STRING, PRESERVE, RESOURCE_FIELDS, Place, places_in

_ANY_RESOURCE = {"type": "object", EMBEDDED: True, PRESERVE: True}


def validate_defaults(places: list[Place]) -> Errors:
    """As in Kubernetes, defaults below `additionalProperties` are checked only when an object takes them."""
    for place in places:
        if "default" in place.schema and all(inner.keyword != "additionalProperties" for inner, _ in place.ancestry()):
            yield from _faults(place)


def _resource_around(place: Place, value: Any) -> Object | None:
    """The smallest resource that holds the value at this place, if that is in an apiVersion, kind or metadata."""
    for inner, parent in () if place.is_resource else place.ancestry():
        value = [value] if inner.keyword == "items" else {inner.key: value}
        if parent.is_resource:
            return {"apiVersion": "v1", "kind": "Example", **value} if inner.key in RESOURCE_FIELDS else None
    return None


def _faults(place: Place) -> list[FieldError]:
    schema = place.schema if place.parent else place.schema | {EMBEDDED: True}
    value, path, errors = schema["default"], place.path.child("default"), []
    if (resource := _resource_around(place, value)) is None:
        if unknown := unknown_fields(schema, value):
            errors.append(field.invalid(path, value, f"has fields that the schema lacks: {field.show(unknown)}"))
    elif faults := validate_value(_ANY_RESOURCE, resource, Path()):
        return [field.invalid(path, value, f"would make the resource invalid: {faults[0]}")]
    return errors + (_value_faults(schema, value, path) or list(validate_default(schema, value, path)))


def _value_faults(schema: Object, value: Any, path: Path) -> list[FieldError]:
    """Kubernetes does not hold a default to int-or-string, and writes a dot before an index that follows `default`."""
    if not validate_value(schema, value, path):
        return []
    lenient = meta.clone(schema)
    for place in places_in(lenient):
        place.schema.pop(INT_OR_STRING, None)
    return [
        replace(error, path=Path(error.path.text.replace(f"{path}[", f"{path}.[", 1)))
        for error in validate_value(lenient, value, path)
    ]
