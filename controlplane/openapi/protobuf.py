"""Writes OpenAPI v2 as protobuf, the only form in which kubectl reads it. The messages are in the facts."""

import re
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import orjson

from resources.facts import table

_PACKAGE = "openapi.v2."
_VARINT, _FIXED_64, _DELIMITED = 0, 1, 2
_ONE_BYTE = [bytes([number]) for number in range(128)]

# The messages that JSON does not show: each wraps a value in one of its fields.
_WRAPPERS: dict[str, Callable[[Any], tuple[str, Any]]] = {
    "AdditionalPropertiesItem": lambda value: ("boolean" if isinstance(value, bool) else "schema", value),
    "Any": lambda value: ("yaml", orjson.dumps(value).decode()),  # JSON is YAML
    "ItemsItem": lambda value: ("schema", [value]),
    "NonBodyParameter": lambda value: (f"{value['in']}ParameterSubSchema", value),
    "Parameter": lambda value: ("bodyParameter" if value["in"] == "body" else "nonBodyParameter", value),
    "ParametersItem": lambda value: ("jsonReference" if "$ref" in value else "parameter", value),
    "ResponseValue": lambda value: ("response", value),
    "SchemaItem": lambda value: ("schema", value),
    "SecurityDefinitionsItem": lambda value: ("apiKeySecurity", value),
    "StringArray": lambda value: ("value", value),
    "TypeItem": lambda value: ("value", [value]),
}


class _Field(NamedTuple):
    tag: bytes
    type: str
    repeated: bool


class _Message(NamedTuple):
    fields: dict[str, _Field]  # by JSON name
    entries: _Field | None  # holds every other key, as a name and a value


def encode(message: str, value: Any) -> bytes:
    """A value as a message, such as `Document` or `Schema`. Bytes stand for a message that is encoded already."""
    if isinstance(value, bytes):
        return value
    fields, entries = _message(message)
    chunks: list[bytes] = []
    for key, item in (_WRAPPERS[message](value),) if message in _WRAPPERS else value.items():
        if field := fields.get(key):
            for element in item if field.repeated else (item,):
                chunks += _field(field, element)
        elif entries:
            chunks += _field(entries, {"name": key, "value": item})
    return b"".join(chunks)


def _field(field: _Field, value: Any) -> tuple[bytes, ...]:
    match field.type:
        case "str":
            body = value.encode()
        case "int" | "bool":
            return field.tag, _varint(int(value) % 2**64)
        case "double":
            return field.tag, struct.pack("<d", value)
        case _:
            body = encode(field.type, value)
    return field.tag, _varint(len(body)), body


def _varint(number: int) -> bytes:
    return _ONE_BYTE[number] if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


@cache
def _message(name: str) -> _Message:
    fields, named = {}, {}
    for number, (field_name, type_name, flags) in table("openapi-v2")[_PACKAGE + name].items():
        wire_type = {"int": _VARINT, "bool": _VARINT, "double": _FIXED_64}.get(type_name, _DELIMITED)
        field = _Field(_varint(int(number) << 3 | wire_type), type_name.removeprefix(_PACKAGE), "r" in flags)
        if field.type.startswith("Named"):
            named[field_name] = field
        else:
            fields[_json_name(field_name)] = field
    # The other keys of a map are its entries, and those of any other message are extensions.
    extensions = named.pop("vendor_extension", None)
    return _Message(fields, next(iter(named.values()), extensions))


def _json_name(name: str) -> str:
    return "$ref" if name == "_ref" else re.sub(r"_(.)", lambda found: found[1].upper(), name)
