"""Whether a schema is structural: it gives each field one type, outside `allOf` and its kin, which only narrow values.

Pruning, defaulting, rules and the OpenAPI builder all rely on that. Schemas here are in normal form, so a keyword
whose value is empty or false is absent, unless Kubernetes tells that from unset.

A real schema has thousands of parts. `places_in` lists them in one walk, and each check picks those that concern it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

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
_JUNCTORS = ("allOf", "anyOf", "oneOf", "not")
# The keywords that may hold schemas. Some hold them by name, and the rest hold one or a list.
_NESTING = ("properties", "additionalProperties", *_JUNCTORS, "items", "definitions", "dependencies")
_BY_NAME = frozenset({"properties", "definitions", "dependencies"})
_ANY_NESTING = frozenset(_NESTING)
_SHAPING = ("type", "additionalProperties", "default", "title", "description", "nullable", *EXTENSIONS)
_WITHOUT_EFFECT = frozenset({"example", "externalDocs"})
_INT_OR_STRING_CHOICES = [{"type": "integer"}, {"type": "string"}]


@dataclass(slots=True, eq=False)
class Place:
    """A schema, and where it is in the whole one."""

    schema: Object
    parent: "Place | None"
    keyword: str  # that holds it in its parent; for the root, all of its path
    key: str | int | None = None  # its name or position, if the keyword holds several
    narrows: bool = False  # whether it is inside `allOf` or its kin

    @property
    def path(self) -> Path:
        """It is built on each use, so leave that until there is a fault to report."""
        if self.parent is None:
            return Path(self.keyword)
        if self.keyword == "properties":
            return property_path(self.parent.path, str(self.key))
        path = self.parent.path.child(self.keyword)
        return path if self.key is None else path.key(str(self.key)[: field.SHOWN_LENGTH])

    @property
    def is_resource(self) -> bool:
        return self.parent is None or bool(self.schema.get(EMBEDDED))

    def ancestry(self) -> Iterator[tuple["Place", "Place"]]:
        """Each place and its parent, from this one outwards."""
        place = self
        while parent := place.parent:
            yield place, parent
            place = parent


def places_in(schema: Object, path: Path = Path()) -> list[Place]:  # noqa: B008 (frozen)
    """The root, which is at `path`, and all the schemas below it. Each comes just before those that it holds."""
    places: list[Place] = []
    _add(Place(schema, None, path.text), places)
    return places


def _add(place: Place, places: list[Place]) -> None:
    places.append(place)
    if _ANY_NESTING.isdisjoint(place.schema):
        return
    for keyword in filter(place.schema.__contains__, _NESTING):
        held, narrows = place.schema[keyword], place.narrows or keyword in _JUNCTORS
        by_key = held.items() if keyword in _BY_NAME else enumerate(held) if type(held) is list else [(None, held)]
        for key, inner in by_key:
            if type(inner) is dict:
                _add(Place(inner, place, keyword, key, narrows), places)


def is_structural(schema: Object) -> bool:
    places = places_in(schema)
    return not any(unsupported_keywords(places)) and not any(validate_structural(places))


def property_path(path: Path, name: str) -> Path:
    return Path(f"{path.text[:_LONGEST_PATH]}.properties[{name[:_LONGEST_PATH]}]")


def unsupported_keywords(places: list[Place]) -> Iterator[str]:
    """What keeps a schema from being read at all. The other checks here expect none of it."""
    for place in places:
        node = place.schema
        if not UNSUPPORTED.isdisjoint(node):
            yield from (keyword for keyword in sorted(UNSUPPORTED.intersection(node)) if node[keyword] != "")
        if type(node.get("items")) is list:
            yield "items as an array"
        if node.get(PRESERVE) is False:
            yield f"{PRESERVE}: false"


def wrong_type(schema: Object, path: Path, detail: str) -> FieldError:
    here = path.child("type")
    return field.invalid(here, schema["type"], detail) if "type" in schema else field.required(here, detail)


def validate_structural(places: list[Place]) -> Errors:
    root = places[0]
    yield from _validate_root(root.schema, root.path)
    for place in places:
        yield from _validate_narrowing(place) if place.narrows else _validate_node(place)
    for alternative in _alternatives(root.schema):
        yield from _validate_declared(alternative, root.schema, root.path)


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


def _validate_node(place: Place) -> Errors:
    schema = place.schema
    if schema.get("type") == "array" and "items" not in schema:
        yield field.required(place.path.child("items"), "an array needs a schema for its items")
    if schema.get(INT_OR_STRING):
        for keyword in (PRESERVE, EMBEDDED):
            if schema.get(keyword):
                yield field.invalid(place.path.child(keyword), True, f"cannot be combined with {INT_OR_STRING}")
    if schema.get(EMBEDDED):
        yield from _validate_embedded(schema, place.path)
    elif not (schema.get("type") or schema.get(INT_OR_STRING) or schema.get(PRESERVE)):
        yield wrong_type(schema, place.path, f"every value needs a type, {INT_OR_STRING} or {PRESERVE}")


def _validate_embedded(schema: Object, path: Path) -> Errors:
    if schema.get("type") != "object":
        yield wrong_type(schema, path, "must be object for an embedded resource")
    if "additionalProperties" in schema:
        yield field.forbidden(path.child("additionalProperties"), "cannot be used in an embedded resource")
    if not (schema.get(PRESERVE) or schema.get("properties")):
        yield field.required(path.child("properties"), f"an embedded resource needs properties or {PRESERVE}")
    yield from _validate_resource_fields(schema, path)


def _is_int_or_string_choice(place: Place) -> bool:
    """That choice may name types, in a value's own `anyOf` or in that of the first of its `allOf`."""
    holder = place.parent
    if holder is None or place.keyword != "anyOf" or holder.schema["anyOf"] != _INT_OR_STRING_CHOICES:
        return False
    value = holder.parent if (holder.keyword, holder.key) == ("allOf", 0) else holder
    return value is not None and not value.narrows


def _validate_narrowing(place: Place) -> Errors:
    if _is_int_or_string_choice(place):
        return
    if any(inner.narrows and inner.keyword == "additionalProperties" for inner, _ in place.ancestry()):
        return  # That keyword is refused as a whole.
    detail = "cannot be used inside allOf, anyOf, oneOf or not"
    for keyword in _SHAPING:
        if keyword in place.schema:
            yield field.forbidden(place.path.child(keyword), detail)
    if "metadata" in place.schema.get("properties", ()):
        yield field.forbidden(property_path(place.path, "metadata"), detail)


def _alternatives(schema: Object) -> Iterator[Object]:
    """The schemas that apply to the same value."""
    for keyword in filter(schema.__contains__, _JUNCTORS):
        yield from [schema[keyword]] if keyword == "not" else schema[keyword]


def _validate_declared(narrowing: Object, schema: Object | None, path: Path) -> Errors:
    """Whatever the root's alternatives mention must also be declared outside them."""
    if schema is None:
        yield field.required(path, "must be declared here, since allOf, anyOf, oneOf or not mentions it")
        return
    for alternative in _alternatives(narrowing):
        yield from _validate_declared(alternative, schema, path)
    if "items" in narrowing:
        yield from _validate_declared(narrowing["items"], schema.get("items"), path.child("items"))
    for name, member in narrowing.get("properties", {}).items():
        yield from _validate_declared(member, schema.get("properties", {}).get(name), property_path(path, name))
