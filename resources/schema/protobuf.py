"""Reads `application/vnd.kubernetes.protobuf` bodies into the JSON form of the same object.

A body is a four-byte mark and an envelope, which names the kind and holds its message. The result still goes through
the kind's schema, which checks ranges and puts values in normal form.
"""

import base64
import math
import struct
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

import orjson

from resources.machinery.limits import NESTING_LEVELS
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, split_api_version
from resources.schema import types
from resources.schema.base import WrongShape
from resources.schema.types import EXTENSIONS, META, WireField

MARK = b"k8s\0"
VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5

_ENVELOPE = "io.k8s.apimachinery.pkg.runtime.Unknown"
_WIRE_TYPES = {"int": VARINT, "bool": VARINT, "double": FIXED64}
_EMPTY = memoryview(b"")
_EPOCH = datetime(1970, 1, 1)


def decode_envelope(raw: bytes, default: GroupVersionKind | None = None) -> Object:
    """`default` supplies the apiVersion or kind that the envelope leaves out. Raises WrongShape."""
    if not raw.startswith(MARK):
        raise WrongShape("a protobuf body must start with the bytes 6b 38 73 00")
    envelope = _message(_ENVELOPE, memoryview(raw)[len(MARK) :], 1, {})
    api_version = envelope.get("apiVersion") or (default.api_version if default else "")
    kind = envelope.get("kind") or (default.kind if default else "")
    name = types.type_name(GroupVersionKind(*split_api_version(api_version), kind))
    if name is None:
        raise WrongShape(f"the kind {kind[:100]!r} in version {api_version[:100]!r} has no protobuf form")
    return _message(name, envelope.get("-", _EMPTY), 1, {"kind": kind, "apiVersion": api_version})


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number & 0xFFFF_FFFF_FFFF_FFFF, at + count + 1
    raise WrongShape("the protobuf body holds a number that does not end")


def _records(data: memoryview) -> Iterator[tuple[int, int, Any]]:
    """Each field's number, wire type and payload: an int for a varint, and otherwise a view of its bytes."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, wire_type = tag >> 3, tag & 7
        if number == 0 or wire_type not in (VARINT, FIXED64, DELIMITED, FIXED32):
            raise WrongShape("the protobuf body holds an invalid field tag")
        if wire_type == VARINT:
            value, at = _varint(data, at)
            yield number, wire_type, value
            continue
        size, at = _varint(data, at) if wire_type == DELIMITED else (8 if wire_type == FIXED64 else 4, at)
        if at + size > len(data):
            raise WrongShape("the protobuf body ends in the middle of a field")
        yield number, wire_type, data[at : at + size]
        at += size


def _check_depth(depth: int) -> None:
    if depth > NESTING_LEVELS:
        raise WrongShape(f"the body is nested more than {NESTING_LEVELS} levels deep")


def _message(name: str, data: memoryview, depth: int, obj: Object) -> Object:
    """Add a message's fields to `obj`, which sits `depth` levels down in the JSON form."""
    _check_depth(depth)
    fields = types.wire_fields(name)
    for number, wire_type, payload in _records(data):
        field = fields.get(number)
        if field is None:
            continue
        if "r" in field.flags or "m" in field.flags:
            _check_depth(depth + 1)
            _add_member(obj, field, wire_type, payload, depth + 2)
            continue
        _check_wire_type(field, wire_type)
        if not field.name:
            _message(field.type, payload, depth, obj)
        elif field.name == "-":  # bytes that another reader takes as they are
            obj["-"] = payload
        elif (value := _value(field.type, payload, depth + 1, obj.get(field.name))) or not field.omitted_when_empty:
            obj[field.name] = value
        else:
            obj.pop(field.name, None)
    return obj


def _check_wire_type(field: WireField, wire_type: int) -> None:
    if wire_type != _WIRE_TYPES.get(field.type, DELIMITED):
        raise WrongShape(f"the protobuf field {field.name!r} has the wrong wire type")


def _add_member(obj: Object, field: WireField, wire_type: int, payload: Any, depth: int) -> None:
    if "r" in field.flags and field.type == "int" and wire_type == DELIMITED:  # packed
        at = 0
        while at < len(payload):
            number, at = _varint(payload, at)
            obj.setdefault(field.name, []).append(_signed(number))
        return
    _check_wire_type(field, wire_type)
    if "r" in field.flags:
        obj.setdefault(field.name, []).append(_value(field.type, payload, depth))
        return
    entry = {}
    for number, part_type, part in _records(payload):
        if number <= 2:
            _check_wire_type(field, part_type)
            entry[number] = part
    key = _value("str", entry.get(1, _EMPTY), depth)
    obj.setdefault(field.name, {})[key] = _value(field.type, entry.get(2, _EMPTY), depth)


def _value(of: str, payload: Any, depth: int, earlier: Any = None) -> Any:
    if scalar := _SCALARS.get(of):
        return scalar(payload)
    if of in types.RAW_JSON:
        return _embedded_json(_message(of, payload, 1, {}).get("-"), depth)
    if of in _TIMES:  # An empty message is no time, while one that says zero is 1970.
        return _time(_message(of, payload, 1, {}), _TIMES[of]) if payload else None
    if union := _UNIONS.get(of):
        # The wrapper has no level of its own in the JSON form.
        return union(_message(of, payload, depth - 1, {}))
    # A message that comes twice is merged.
    return _message(of, payload, depth, earlier or {})


def _signed(number: int) -> int:
    return number - (1 << 64) if number >> 63 else number


def _double(payload: memoryview) -> float:
    number: float = struct.unpack("<d", payload)[0]
    if not math.isfinite(number):
        raise WrongShape("the protobuf body holds a number that is not finite")
    return number


def _embedded_json(raw: memoryview | None, depth: int) -> Any:
    try:
        value = orjson.loads(raw) if raw else None
    except orjson.JSONDecodeError:
        raise WrongShape("the protobuf body holds an embedded value that is not valid JSON") from None
    level = [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        _check_depth(depth)
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return value


def _time(parts: Object, precision: str) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=parts.get("seconds", 0), microseconds=parts.get("nanos", 0) // 1000)
    except OverflowError:
        raise WrongShape("the protobuf body holds a time outside the years 1 to 9999") from None
    return moment.isoformat(timespec=precision) + "Z"


_SCALARS: dict[str, Callable[[Any], Any]] = {
    "str": lambda payload: str(payload, "utf-8", "replace"),
    "bytes": lambda payload: base64.b64encode(payload).decode(),
    "int": _signed,
    "bool": bool,
    "double": _double,
}
_TIMES = {f"{META}Time": "seconds", f"{META}MicroTime": "microseconds"}
# Messages whose JSON form is one of their fields.
_UNIONS: dict[str, Callable[[Object], Any]] = {
    types.QUANTITY: lambda parts: parts.get("string", "0"),
    types.INT_OR_STRING: lambda parts: parts.get("StrVal", "") if parts.get("Type") else parts.get("IntVal", 0),
    f"{EXTENSIONS}JSONSchemaPropsOrArray": lambda parts: parts.get("JSONSchemas") or parts.get("Schema"),
    f"{EXTENSIONS}JSONSchemaPropsOrBool": lambda parts: parts.get("Schema", parts.get("Allows", False)),
    f"{EXTENSIONS}JSONSchemaPropsOrStringArray": lambda parts: parts.get("Property") or parts.get("Schema"),
} | {
    f"io.k8s.api.{group}.v1.ExtraValue": lambda parts: parts.get("items")
    for group in ("authentication", "authorization", "certificates")
}
