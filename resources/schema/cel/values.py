"""JSON values as the CEL library takes them.

The library copies all that it is given on every evaluation, so a converter keeps only what an expression can reach.
It also cuts `str` and `bytes` at a NUL and refuses `datetime` and `timedelta`, so those travel in other forms.
"""

import base64
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.wrappers_pb2 import StringValue

from resources.machinery.duration import parse_lax_duration
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.schema.cel.references import Reach
from resources.schema.cel.shapes import fields, kind_of, members
from resources.schema.custom.correlation import identity, item_key
from resources.schema.structural import LIST_MAP_KEYS, LIST_TYPE

# For the set and map lists met in one evaluation: from the keys of a list's items to the position of each.
Orders = dict[Hashable, dict[Hashable, int]]
Converter = Callable[[Any, Orders | None], Any]  # raises ValueError


def untyped(value: Any, reach: Reach = None) -> Any:
    """A value that no schema describes. Raises ValueError."""
    kind = type(value)
    if kind is str:
        return StringValue(value=value) if "\0" in value else value
    if kind is dict and reach is not None:
        return {name: untyped(value[name], inner) for name, inner in reach.items() if name in value}
    if kind is list and reach is not None:
        return []
    if kind is dict or kind is list:
        if _is_plain(value):
            return value
        if kind is list:
            return [untyped(item) for item in value]
        return {_key(name): untyped(member) for name, member in value.items()}
    if kind is datetime:
        timestamp = Timestamp()
        timestamp.FromDatetime(value)
        return timestamp
    if kind is timedelta:
        duration = Duration()
        duration.FromTimedelta(value)
        return duration
    return bytearray(value) if kind is bytes else value


def _is_plain(value: Any) -> bool:
    try:
        return b"\\u0000" not in orjson.dumps(value, option=orjson.OPT_PASSTHROUGH_DATETIME)
    except TypeError:
        return False


def _key(name: Any) -> Any:
    if type(name) is str and "\0" in name:
        raise ValueError(f"the key {show(name)} holds a NUL character, which expressions cannot read")
    return name


def _timestamp(text: str) -> Timestamp:
    moment = datetime.fromisoformat(text.upper())
    fraction = text.partition(".")[2]
    digits = fraction[: len(fraction) - len(fraction.lstrip("0123456789"))]
    seconds = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC).timestamp()
    return Timestamp(seconds=int(seconds), nanos=int(digits[:9].ljust(9, "0")))


def _duration(text: str) -> Duration:
    duration = Duration()
    duration.FromNanoseconds(round(parse_lax_duration(text) * 1e9))
    return duration


def _bytes(text: str) -> bytearray:
    return bytearray(base64.urlsafe_b64decode(text))


# For each kind whose values change: the type that they have in JSON, and the change.
_SCALARS: dict[str | None, tuple[type, Callable[[Any], Any]]] = {
    "int": (float, int),
    "double": (int, float),
    "timestamp": (str, _timestamp),
    "duration": (str, _duration),
    "bytes": (str, _bytes),
}


def converter(schema: Object, reach: Reach) -> Converter:
    """Given `Orders`, it puts set and map lists that have the same keys in the same order, so that `==` ignores it."""
    kind = kind_of(schema)
    if kind == "object":
        return _object(schema, reach)
    if kind == "map":
        return _map(members(schema), reach)
    if kind == "list" and reach is None:
        return _list(schema)
    if kind not in _SCALARS or reach is not None:
        return lambda value, _: untyped(value, reach)
    source, change = _SCALARS[kind]

    def convert(value: Any, _: Orders | None) -> Any:
        try:
            return change(value) if type(value) is source else untyped(value)
        except (ValueError, OverflowError):
            raise ValueError(f"{show(value)} is not a valid {kind}") from None

    return convert


def _object(schema: Object, reach: Reach) -> Converter:
    known: dict[str, list[tuple[str, Converter]]] = {}
    for spelling, name, inner in fields(schema):
        if reach is None or spelling in reach:
            known.setdefault(name, []).append((spelling, converter(inner, None if reach is None else reach[spelling])))

    def convert(value: Any, orders: Orders | None) -> Any:
        if type(value) is not dict:
            return untyped(value)
        converted = {}
        for name in value if reach is None else known:
            if name not in known:  # It counts for equality, under a name that no rule can select.
                converted[f" {_key(name)}"] = untyped(value[name])
            elif (member := value.get(name)) is not None:  # A null field counts as absent.
                for spelling, convert_member in known[name]:
                    converted[spelling] = convert_member(member, orders)
        return converted

    return convert


def _map(inner: Object, reach: Reach) -> Converter:
    if reach is not None:
        reached = {name: converter(inner, below) for name, below in reach.items()}
        return lambda value, orders: (
            {name: convert(value[name], orders) for name, convert in reached.items() if name in value}
            if type(value) is dict
            else untyped(value)
        )
    whole = converter(inner, None)
    return lambda value, orders: (
        {_key(name): whole(member, orders) for name, member in value.items()} if type(value) is dict else untyped(value)
    )


def _list(schema: Object) -> Converter:
    convert_item = converter(members(schema), None)
    is_unordered = schema.get(LIST_TYPE) in ("set", "map")
    names = schema.get(LIST_MAP_KEYS)

    def convert(value: Any, orders: Orders | None) -> Any:
        if type(value) is not list:
            return untyped(value)
        if is_unordered and orders is not None and len(value) > 1:
            keys = [item_key(names, item) if names and type(item) is dict else identity(item) for item in value]
            positions = orders.setdefault(frozenset(keys), {key: at for at, key in enumerate(keys)})
            value = [item for _, item in sorted(zip(keys, value, strict=True), key=lambda pair: positions[pair[0]])]
        return [convert_item(item, orders) for item in value]

    return convert
