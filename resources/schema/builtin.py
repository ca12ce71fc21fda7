"""The schemas of built-in kinds.

kube-apiserver reads a body into a typed struct and writes that back. Decoding here has the same effect on plain JSON:
unknown fields go, empty ones go or stay as their type says, and scalars take their canonical form. The decoder of a
type is compiled when the first value of that type arrives.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from resources.facts import table
from resources.machinery.meta import Object, clone
from resources.machinery.names import GroupVersionKind
from resources.schema import scalars, types
from resources.schema.base import WrongShape
from resources.schema.scalars import Mismatch
from resources.schema.types import EXTENSIONS, META, WireField

# Takes a value, where null means the zero value, and a list to which it adds the paths of unknown fields. A path is
# relative to the value: containers prefix it on the way out, so a body with nothing to report builds no path at all.
Decoder = Callable[[Any, list[str]], Any]

MOST_UNKNOWN_FIELDS = 100
LONGEST_PATH = 512


class BuiltinSchema:
    def __init__(self, subject: GroupVersionKind | str) -> None:
        self._subject = subject

    @cached_property
    def name(self) -> str:
        """The name of the type in the facts and in OpenAPI documents."""
        name = self._subject if isinstance(self._subject, str) else types.type_name(self._subject)
        if name is None:
            raise LookupError(f"{self._subject} is not a built-in kind")
        return name

    @cached_property
    def tree(self) -> Object:
        """The OpenAPI schema with no references. It may be cyclic, and is shared: do not change it."""
        return types.resolved(self.name)

    def decode(self, body: Object) -> tuple[Object, list[str]]:
        unknown: list[str] = []
        try:
            obj = _named(self.name)(body, unknown)
        except Mismatch as mismatch:
            raise WrongShape(f"{_shown(mismatch.path) or 'the body'} {mismatch.problem}") from None
        return obj, [_shown(path) for path in unknown]

    def normalize(self, obj: Object) -> Object:
        return self.decode(obj)[0]


@cache
def for_kind(kind: GroupVersionKind) -> BuiltinSchema:
    return BuiltinSchema(kind)


@cache
def for_name(name: str) -> BuiltinSchema:
    return BuiltinSchema(name)


def _shown(path: str) -> str:
    return path.removeprefix(".")[:LONGEST_PATH]


def _step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key[:LONGEST_PATH]}"


def _inside(key: str | int, decode: Decoder, value: Any, unknown: list[str]) -> Any:
    """Decode one member of a container, and put its key before every path that comes out of it."""
    reported = len(unknown)
    try:
        decoded = decode(value, unknown)
    except Mismatch as mismatch:
        mismatch.path = _step(key) + mismatch.path
        raise
    if len(unknown) > reported:
        unknown[reported:] = [_step(key) + path for path in unknown[reported:]]
    return decoded


def _members(value: Any) -> Object:
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise Mismatch.of(value, "an object")


def _leaf(read: Callable[[Any], Any]) -> Decoder:
    return lambda value, _unknown: read(value)


def _array(item: Decoder) -> Decoder:
    def decode(value: Any, unknown: list[str]) -> list[Any] | None:
        if value is not None and not isinstance(value, list):
            raise Mismatch.of(value, "an array")
        # Storage cannot tell an empty list from none, so both read back as null.
        return [_inside(index, item, member, unknown) for index, member in enumerate(value)] if value else None

    return decode


def _map(item: Decoder) -> Decoder:
    def decode(value: Any, unknown: list[str]) -> Object | None:
        members = _members(value)
        return {key: _inside(key, item, members[key], unknown) for key in sorted(members)} or None

    return decode


@cache
def _layout(name: str) -> tuple[dict[str, tuple[Decoder, bool]], list[tuple[str, Decoder | None]]]:
    """By field, its decoder and whether an empty value is dropped; and in order, what stands in for an absent one."""
    properties = table("schemas")[name].get("properties", {})
    fields = list(types.json_fields(name))
    on_wire = {field.name for field in fields}
    # Protobuf keeps these two in its envelope.
    type_meta = [WireField(key, "str", "o") for key in ("kind", "apiVersion") if key in properties.keys() - on_wire]
    readers, order = {}, []
    for field in type_meta + fields:
        decode = _compile(properties[field.name])
        readers[field.name] = decode, field.omitted_when_empty
        order.append((field.name, _when_absent(field, decode)))
    return readers, order


def _when_absent(field: WireField, decode: Decoder) -> Decoder | None:
    if "p" in field.flags:
        return None if "o" in field.flags else _leaf(lambda _: None)
    return None if field.omitted_when_empty or "z" in field.flags else decode


def _struct(name: str) -> Decoder:
    def decode(value: Any, unknown: list[str]) -> Object:
        readers, order = _layout(name)
        found = {}
        for key, member in _members(value).items():
            reader = readers.get(key)
            if reader is None:
                if len(unknown) < MOST_UNKNOWN_FIELDS:
                    unknown.append(_step(key))
            elif member is not None:
                decoded = _inside(key, reader[0], member, unknown)
                if decoded or not (reader[1] or decoded is None):
                    found[key] = decoded
        obj = {}
        for key, zero in order:
            if key in found:
                obj[key] = found[key]
            elif zero:
                obj[key] = zero(None, unknown)
        return obj

    return decode


def _schema_or(other: type, read_other: Decoder) -> Decoder:
    """A union in a definition's schema. Kubernetes prunes inside one without a report, and ignores a stray scalar."""

    def decode(value: Any, _unknown: list[str]) -> Any:
        if isinstance(value, dict):
            return _PROPS(value, [])
        if other is bool and not isinstance(value, bool):
            raise Mismatch.of(value, "a boolean or a schema")
        return read_other(value, []) if isinstance(value, other) else None

    return decode


_PROPS = _struct(f"{EXTENSIONS}JSONSchemaProps")
_SCALARS: dict[str, Decoder] = {
    "string": _leaf(scalars.string),
    "boolean": _leaf(scalars.boolean),
    "byte": _leaf(scalars.binary),
    "int32": _leaf(scalars.int32),
    "int64": _leaf(scalars.int64),
    "double": _leaf(scalars.double),
}
_SPECIAL: dict[str, Decoder] = {
    types.QUANTITY: _leaf(scalars.quantity),
    types.INT_OR_STRING: _leaf(scalars.int_or_string),
    f"{META}Time": _leaf(scalars.time),
    f"{META}MicroTime": _leaf(scalars.micro_time),
    f"{EXTENSIONS}JSONSchemaPropsOrArray": _schema_or(list, _array(_PROPS)),
    f"{EXTENSIONS}JSONSchemaPropsOrBool": _schema_or(bool, _SCALARS["boolean"]),
    f"{EXTENSIONS}JSONSchemaPropsOrStringArray": _schema_or(list, _array(_SCALARS["string"])),
} | dict.fromkeys(types.RAW_JSON, _leaf(clone))


@cache
def _named(name: str) -> Decoder:
    return _SPECIAL.get(name) or _struct(name)


def _compile(schema: Object) -> Decoder:
    if name := types.referenced(schema):
        return _named(name)
    if "items" in schema:
        return _array(_compile(schema["items"]))
    if "additionalProperties" in schema:
        return _map(_compile(schema["additionalProperties"]))
    return _SCALARS[schema.get("format") or schema["type"]]
