"""Whether a schema is structural: it gives each field one type, outside `allOf` and its kin, which only narrow values.

Pruning, defaulting, rules and the OpenAPI builder all rely on that. Schemas here are in normal form, so a keyword
whose value is empty or false is absent, unless Kubernetes tells that from unset.
"""

from collections.abc import Iterator
from itertools import chain

from resources.machinery import field
from resources.machinery.field import FieldError, Path
from resources.machinery.meta import Object
from resources.machinery.validation import Errors

EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
PRESERVE = "x-kubernetes-preserve-unknown-fields"
LIST_TYPE = "x-kubernetes-list-type"
LIST_MAP_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
RULES = "x-kubernetes-validations"
EXTENSIONS = (PRESERVE, EMBEDDED, INT_OR_STRING, LIST_MAP_KEYS, LIST_TYPE, MAP_TYPE, RULES)

UNSUPPORTED = frozenset(
    {"id", "$schema", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies"}
)
RESOURCE_FIELDS = {"apiVersion": "string", "kind": "string", "metadata": "object"}

_LONGEST_PATH = 2048  # or one huge name would be copied into the path of everything below it
_JUNCTORS = frozenset({"allOf", "anyOf", "oneOf", "not"})
_NESTING = _JUNCTORS | {"properties", "items", "additionalProperties"}
_SHAPING = ("type", "additionalProperties", "default", "title", "description", "nullable", *EXTENSIONS)
_WITHOUT_EFFECT = frozenset({"example", "externalDocs"})
_INT_OR_STRING_CHOICES = [{"type": "integer"}, {"type": "string"}]


def is_structural(schema: Object) -> bool:
    return not any(unsupported_keywords(schema)) and not any(validate_structural(schema, Path()))


def property_path(path: Path, name: str) -> Path:
    return Path(f"{path.text[:_LONGEST_PATH]}.properties[{name[:_LONGEST_PATH]}]")


def members(schema: Object, path: Path) -> Iterator[tuple[Object, Path]]:
    """The schemas of a value's fields and items."""
    for name, member in schema.get("properties", {}).items():
        yield member, property_path(path, name)
    for keyword in ("items", "additionalProperties"):
        if isinstance(member := schema.get(keyword), dict):
            yield member, path.child(keyword)


def alternatives(schema: Object, path: Path) -> Iterator[tuple[Object, Path]]:
    """The schemas that apply to the same value."""
    if _JUNCTORS.isdisjoint(schema):
        return
    for keyword in ("allOf", "anyOf", "oneOf"):
        for position, alternative in enumerate(schema.get(keyword, ())):
            yield alternative, path.child(keyword).index(position)
    if "not" in schema:
        yield schema["not"], path.child("not")


def walk(schema: Object, path: Path) -> Iterator[tuple[Object, Path]]:
    """A schema, and all the members and alternatives below it."""
    yield schema, path
    if not _NESTING.isdisjoint(schema):
        for inner in chain(members(schema, path), alternatives(schema, path)):
            yield from walk(*inner)


def unsupported_keywords(schema: Object) -> Iterator[str]:
    """What keeps a schema from being read at all. The other checks here expect none of it."""
    for node, _ in walk(schema, Path()):
        yield from (keyword for keyword in sorted(UNSUPPORTED.intersection(node)) if node[keyword] != "")
        if isinstance(node.get("items"), list):
            yield "items as an array"
        if node.get(PRESERVE) is False:
            yield f"{PRESERVE}: false"


def wrong_type(schema: Object, path: Path, detail: str) -> FieldError:
    here = path.child("type")
    return field.invalid(here, schema["type"], detail) if "type" in schema else field.required(here, detail)


def validate_structural(schema: Object, path: Path) -> Errors:
    yield from _validate_root(schema, path)
    yield from _validate_node(schema, path)
    for alternative, _ in alternatives(schema, path):
        yield from _validate_declared(alternative, schema, path)


def _validate_root(schema: Object, path: Path) -> Errors:
    if schema.get("type", "object") != "object":
        yield wrong_type(schema, path, "must be object at the root")
    if "additionalProperties" in schema:
        yield field.forbidden(path.child("additionalProperties"), "cannot be used at the root")
    if not schema.get(EMBEDDED):
        yield from _validate_resource_fields(schema, path)
    metadata = schema.get("properties", {}).get("metadata", {})
    keywords = metadata.keys() - _WITHOUT_EFFECT - {"type", "default", "properties"}
    if keywords or metadata.get("properties", {}).keys() - {"name", "generateName"}:
        yield field.forbidden(property_path(path, "metadata"), "may restrict only name and generateName")


def _validate_resource_fields(schema: Object, path: Path) -> Errors:
    for name, expected in RESOURCE_FIELDS.items():
        member = schema.get("properties", {}).get(name)
        if member is not None and (found := member.get("type", "")) != expected:
            yield field.invalid(property_path(path, name).child("type"), found, f"must be {expected}")


def _validate_node(schema: Object, path: Path) -> Errors:
    if schema.get("type") == "array" and "items" not in schema:
        yield field.required(path.child("items"), "an array needs a schema for its items")
    if schema.get(INT_OR_STRING):
        for keyword in (PRESERVE, EMBEDDED):
            if schema.get(keyword):
                yield field.invalid(path.child(keyword), True, f"cannot be combined with {INT_OR_STRING}")
    if schema.get(EMBEDDED):
        yield from _validate_embedded(schema, path)
    elif not (schema.get("type") or schema.get(INT_OR_STRING) or schema.get(PRESERVE)):
        yield wrong_type(schema, path, f"every value needs a type, {INT_OR_STRING} or {PRESERVE}")
    if not _JUNCTORS.isdisjoint(schema):
        for alternative, here in alternatives(_without_int_or_string(schema), path):
            yield from _validate_narrowing(alternative, here)
    for member, here in members(schema, path):
        yield from _validate_node(member, here)


def _validate_embedded(schema: Object, path: Path) -> Errors:
    if schema.get("type") != "object":
        yield wrong_type(schema, path, "must be object for an embedded resource")
    if "additionalProperties" in schema:
        yield field.forbidden(path.child("additionalProperties"), "cannot be used in an embedded resource")
    if not (schema.get(PRESERVE) or schema.get("properties")):
        yield field.required(path.child("properties"), f"an embedded resource needs properties or {PRESERVE}")
    yield from _validate_resource_fields(schema, path)


def _without_int_or_string(schema: Object) -> Object:
    """The choice of integer or string may name types, in `anyOf` itself or in that of the first of `allOf`."""
    if schema.get("anyOf") == _INT_OR_STRING_CHOICES:
        schema = schema | {"anyOf": []}
    first, *rest = schema.get("allOf") or [{}]
    if first.get("anyOf") == _INT_OR_STRING_CHOICES:
        schema = schema | {"allOf": [first | {"anyOf": []}, *rest]}
    return schema


def _validate_narrowing(schema: Object, path: Path) -> Errors:
    detail = "cannot be used inside allOf, anyOf, oneOf or not"
    for keyword in _SHAPING:
        if keyword in schema:
            yield field.forbidden(path.child(keyword), detail)
    if "metadata" in schema.get("properties", ()):
        yield field.forbidden(property_path(path, "metadata"), detail)
    for inner, here in chain(members(schema | {"additionalProperties": None}, path), alternatives(schema, path)):
        yield from _validate_narrowing(inner, here)


def _validate_declared(narrowing: Object, schema: Object | None, path: Path) -> Errors:
    """Whatever the root's alternatives mention must also be declared outside them."""
    if schema is None:
        yield field.required(path, "must be declared here, since allOf, anyOf, oneOf or not mentions it")
        return
    for alternative, _ in alternatives(narrowing, path):
        yield from _validate_declared(alternative, schema, path)
    if "items" in narrowing:
        yield from _validate_declared(narrowing["items"], schema.get("items"), path.child("items"))
    for name, member in narrowing.get("properties", {}).items():
        yield from _validate_declared(member, schema.get("properties", {}).get(name), property_path(path, name))
