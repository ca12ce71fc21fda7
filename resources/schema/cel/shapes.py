"""How CEL sees a schema: the kind of each value and the names of its fields."""

import re
from collections.abc import Iterator
from functools import lru_cache

from resources.machinery.meta import Object
from resources.schema.structural import EMBEDDED, INT_OR_STRING

_STRING = {"type": "string"}
_METADATA = {"type": "object", "properties": {"name": _STRING, "generateName": _STRING}}
_FORMATS = {"byte": "bytes", "duration": "duration", "date": "timestamp", "date-time": "timestamp"}
_SCALARS = {"boolean": "bool", "integer": "int", "number": "double"}
_RESERVED = frozenset(
    {"true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if", "import"}
    | {"let", "loop", "package", "namespace", "return", "var", "void", "while"}
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_ESCAPED = re.compile(r"__|[-./]")
_NAMEABLE = re.compile(r"[A-Za-z_./-][A-Za-z0-9_./-]*")


def kind_of(schema: Object) -> str | None:
    """A CEL type's name, or `object`. None if the schema gives no type."""
    if schema.get(INT_OR_STRING):
        return "dyn"
    match declared := schema.get("type", ""):
        case "string":
            return _FORMATS.get(schema.get("format", ""), "string")
        case "array":
            return "list"
        case "object":
            return "map" if isinstance(schema.get("additionalProperties"), dict) else "object"
    return _SCALARS.get(declared)


def members(schema: Object) -> Object:
    """The schema of a list's items or of a map's values."""
    inner = schema.get("items" if schema.get("type") == "array" else "additionalProperties")
    return inner if isinstance(inner, dict) else {}


def is_visible(schema: Object) -> bool:
    """Rules cannot see a value without a type, nor a list or map of such values."""
    kind = kind_of(schema)
    return is_visible(members(schema)) if kind in ("list", "map") else kind is not None


def as_resource(schema: Object) -> Object:
    """The root of a definition's schema, which rules see as they see an embedded resource."""
    return {**schema, EMBEDDED: True}


def properties(schema: Object) -> Object:
    """The declared fields, and those that every resource has."""
    declared: Object = schema.get("properties") or {}
    if schema.get(EMBEDDED):
        return {**declared, "apiVersion": _STRING, "kind": _STRING, "metadata": _METADATA}
    return declared


@lru_cache(maxsize=4096)
def spellings(name: str) -> tuple[str, ...]:
    """Each way in which a rule may write the name of a field."""
    if name in _RESERVED:
        return f"__{name}__", name
    return (_ESCAPED.sub(lambda match: _ESCAPES[match[0]], name),) if _NAMEABLE.fullmatch(name) else ()


def fields(schema: Object) -> Iterator[tuple[str, str, Object]]:
    """Each field that rules can select: its name in CEL, its name in JSON and its schema."""
    for name, inner in properties(schema).items():
        if is_visible(inner):
            for spelling in spellings(name):
                yield spelling, name, inner
