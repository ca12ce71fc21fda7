"""The keywords that a definition's schema may use, and how the list and map types may be combined."""

from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors, validate_one_of
from resources.schema.structural import (
    EMBEDDED,
    LIST_MAP_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    RESOURCE_FIELDS,
    UNSUPPORTED,
    Place,
    property_path,
    wrong_type,
)

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_MAP_TYPES = ("atomic", "granular")
_FORBIDDEN = UNSUPPORTED - {"$schema"}


def validate_keywords(places: list[Place]) -> Errors:
    for place in places:
        yield from _validate_node(place)
        if "default" in place.schema and (barred := _barred_to_defaults(place)):
            yield field.forbidden(place.path.child("default"), f"cannot be set {barred}")
        if place.schema.get(EMBEDDED) and any(_is_resource_field(*step) for step in place.ancestry()):
            yield field.forbidden(place.path.child(EMBEDDED), "cannot be used inside apiVersion, kind or metadata")


def _is_resource_field(place: Place, parent: Place) -> bool:
    return place.key in RESOURCE_FIELDS and place.keyword == "properties" and parent.is_resource


def _barred_to_defaults(place: Place) -> str | None:
    """Names the place, if no default may be set there."""
    in_map = False
    for inner, parent in place.ancestry():
        in_map |= inner.keyword == "additionalProperties"
        if _is_resource_field(inner, parent):
            if in_map:
                return "for the values of a map in metadata"
            if parent.parent is None:
                return f"in the root's {inner.key}"
    return None


def _validate_node(place: Place) -> Errors:
    schema = place.schema
    if not _FORBIDDEN.isdisjoint(schema):
        for keyword in sorted(_FORBIDDEN.intersection(schema)):
            yield field.forbidden(place.path.child(keyword), "this keyword is not supported")
    if (kind := schema.get("type", "object")) not in _TYPES:
        yield field.not_supported(place.path.child("type"), kind, _TYPES)
        if kind == "null":
            yield field.forbidden(place.path.child("type"), "use nullable: true to allow null")
    if isinstance(schema.get("items"), list):
        yield field.forbidden(place.path.child("items"), "must be one schema, not an array of them")
    if schema.get("uniqueItems"):
        yield field.forbidden(place.path.child("uniqueItems"), f"is not supported; use {LIST_TYPE}: set")
    if "properties" in schema and schema.get("additionalProperties", True) is not True:
        yield field.forbidden(place.path.child("additionalProperties"), "cannot be combined with properties")
    if schema.get(PRESERVE) is False:
        yield field.invalid(place.path.child(PRESERVE), False, "must be true or absent")
    if MAP_TYPE in schema:
        if schema.get("type") != "object":
            yield wrong_type(schema, place.path, f"must be object to have {MAP_TYPE}")
        if schema[MAP_TYPE] not in _MAP_TYPES:
            yield field.not_supported(place.path.child(MAP_TYPE), schema[MAP_TYPE], _MAP_TYPES)
    if LIST_TYPE in schema:
        yield from _validate_list_type(schema, place.path)
    elif LIST_MAP_KEYS in schema:
        yield field.required(place.path.child(LIST_TYPE), f"must be map to have {LIST_MAP_KEYS}")


def _validate_list_type(schema: Object, path: Path) -> Errors:
    list_type, items = schema[LIST_TYPE], schema.get("items")
    yield from validate_one_of(list_type, ("atomic", "set", "map"), path.child(LIST_TYPE))
    if schema.get("type") != "array":
        yield wrong_type(schema, path, f"must be array to have {LIST_TYPE}")
    elif list_type == "set" and isinstance(items, dict):
        yield from _validate_set_items(items, path.child("items"))
    if list_type == "map":
        yield from _validate_map_list(schema, path)
    elif LIST_MAP_KEYS in schema:
        yield field.invalid(path.child(LIST_TYPE), list_type, f"must be map to have {LIST_MAP_KEYS}")
    if list_type in ("set", "map") and isinstance(items, dict) and items.get("nullable"):
        yield field.forbidden(path.child("items", "nullable"), f"the items of a {list_type} list cannot be null")


def _validate_set_items(items: Object, path: Path) -> Errors:
    for kind, keyword, implied in (("array", LIST_TYPE, "atomic"), ("object", MAP_TYPE, "granular")):
        if items.get("type") == kind and items.get(keyword, implied) != "atomic":
            yield field.invalid(path.child(keyword), items.get(keyword), "must be atomic for the items of a set")


def _validate_map_list(schema: Object, path: Path) -> Errors:
    keys, items, items_path = schema.get(LIST_MAP_KEYS, []), schema.get("items"), path.child("items")
    if not keys:
        yield field.required(path.child(LIST_MAP_KEYS), "a map list needs at least one key")
    if items is None:
        yield field.required(items_path, "a map list needs a schema for its items")
        return
    if isinstance(items, list):
        yield field.invalid(items_path, items, "a map list needs one schema for all its items")
        return
    properties, required = items.get("properties", {}), set(items.get("required", ()))
    are_objects = items.get("type") == "object"
    if not are_objects:
        yield field.invalid(items_path.child("type"), items.get("type", ""), "must be object in a map list")
    elif len(set(keys)) < len(keys) or not properties.keys() >= set(keys):
        yield field.invalid(path.child(LIST_MAP_KEYS), keys, "must name distinct properties of the items")
    for name in filter(properties.__contains__, dict.fromkeys(keys)):
        key, here = properties[name], property_path(items_path, name)
        if are_objects and key.get("type") in ("array", "object"):
            yield field.invalid(here.child("type"), key["type"], "a key of a map list must be a scalar")
        if name not in required and "default" not in key:
            yield field.required(here.child("default"), "a key of a map list must be required or have a default")
        if key.get("nullable"):
            yield field.forbidden(here.child("nullable"), "a key of a map list cannot be null")
