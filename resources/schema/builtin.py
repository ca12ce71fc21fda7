"""The schemas of built-in kinds.

kube-apiserver reads a body into a typed struct and writes that back. Decoding here has the same effect on plain JSON:
unknown fields go, empty ones go or stay as their type says, and scalars take their canonical form. The decoder of a
type is compiled when the first value of that type arrives.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import orjson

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

    def normalizer(self, normal: Object) -> Callable[[Object], Object]:
        texts = {name: orjson.dumps(value) for name, value in normal.items()}

        def normalize(obj: Object) -> Object:
            same = {name: value for name, value in obj.items() if orjson.dumps(value) == texts.get(name)}
            return self.normalize(obj | dict.fromkeys(same)) | same

        return normalize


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


def _prefix(unknown: list[str], reported: int, key: str | int) -> int:
    """Put a member's key before the paths that it has added. Returns how many paths there now are."""
    unknown[reported:] = [_step(key) + path for path in unknown[reported:]]
    return len(unknown)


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
        items: list[Any] = []
        reported = len(unknown)
        try:
            for member in value or ():
                items.append(item(member, unknown))
                if unknown and len(unknown) > reported:
                    reported = _prefix(unknown, reported, len(items) - 1)
        except Mismatch as mismatch:
            mismatch.path = _step(len(items)) + mismatch.path
            raise
        return items or None  # Storage cannot tell an empty list from none, so both read back as null.

    return decode


def _map(item: Decoder) -> Decoder:
    def decode(value: Any, unknown: list[str]) -> Object | None:
        members, entries, reported = _members(value), {}, len(unknown)
        try:
            for key in sorted(members):
                entries[key] = item(members[key], unknown)
                if unknown and len(unknown) > reported:
                    reported = _prefix(unknown, reported, key)
        except Mismatch as mismatch:
            mismatch.path = _step(key) + mismatch.path
            raise
        return entries or None

    return decode


class _Layout(NamedTuple):
    texts: frozenset[str]  # the fields in which a string that is not empty stays as it is
    readers: dict[str, tuple[Decoder, bool]]  # by field, its decoder and whether an empty value is dropped
    stand_ins: list[tuple[str, Decoder]]  # for the fields that are written even when absent


def _layout(name: str) -> _Layout:
    properties = table("schemas")[name].get("properties", {})
    fields = list(types.json_fields(name))
    on_wire = {field.name for field in fields}
    # Protobuf keeps these two in its envelope.
    type_meta = [WireField(key, "str", "o") for key in ("kind", "apiVersion") if key in properties.keys() - on_wire]
    readers, stand_ins = {}, []
    for field in type_meta + fields:
        decode = _compile(properties[field.name])
        readers[field.name] = decode, field.omitted_when_empty
        if zero := _when_absent(field, decode):
            stand_ins.append((field.name, zero))
    texts = frozenset(key for key, (decode, _) in readers.items() if decode is _SCALARS["string"])
    return _Layout(texts, readers, stand_ins)


def _when_absent(field: WireField, decode: Decoder) -> Decoder | None:
    if "p" in field.flags:
        return None if "o" in field.flags else _leaf(lambda _: None)
    return None if field.omitted_when_empty or "z" in field.flags else decode


def _struct(name: str) -> Decoder:
    layout: _Layout | None = None  # made on first use, since types refer to themselves

    def decode(value: Any, unknown: list[str]) -> Object:
        nonlocal layout
        texts, readers, stand_ins = layout = layout or _layout(name)
        obj, reported = {}, len(unknown)
        try:
            for key, member in (value if type(value) is dict else _members(value)).items():
                if key in texts and type(member) is str and member:
                    obj[key] = member
                elif key not in readers:
                    if reported < MOST_UNKNOWN_FIELDS:
                        unknown.append(_step(key))
                        reported += 1
                elif member is not None:
                    read, is_dropped_when_empty = readers[key]
                    decoded = read(member, unknown)
                    if decoded or not (is_dropped_when_empty or decoded is None):
                        obj[key] = decoded
                    if unknown and len(unknown) > reported:
                        reported = _prefix(unknown, reported, key)
        except Mismatch as mismatch:
            if isinstance(value, dict):
                mismatch.path = _step(key) + mismatch.path
            raise
        for key, zero in stand_ins:
            if key not in obj:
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
