"""An object's values as rules see them: typed by the schema, and under the names that rules use.

A converter goes through only what its expression can reach. Its work has no price in CEL, so it tells the event loop
of it.
"""

import base64
from collections.abc import Callable
from typing import Any

from resources.concurrency.event_loop import spend
from resources.machinery.duration import parse_lax_duration, parse_nanoseconds
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.schema.cel.libraries.times import read_timestamp
from resources.schema.cel.references import Reach
from resources.schema.cel.runtime import Duration, KeyedList
from resources.schema.cel.shapes import fields, kind_of, members, spellings
from resources.schema.structural import LIST_MAP_KEYS, LIST_TYPE

Converter = Callable[[Any], Any]  # raises ValueError


def _unchanged(value: Any) -> Any:
    return value


def _duration(text: str) -> Duration:
    try:
        return Duration(parse_nanoseconds(text))
    except ValueError:
        return Duration(round(parse_lax_duration(text) * 1e9))


# For each kind whose values change: the type that they have in JSON, and the change.
_SCALARS: dict[str | None, tuple[type, Callable[[Any], Any]]] = {
    "int": (float, int),
    "double": (int, float),
    "timestamp": (str, read_timestamp),
    "duration": (str, _duration),
    "bytes": (str, base64.urlsafe_b64decode),
}


def converter(schema: Object, reach: Reach) -> Converter:
    kind = kind_of(schema)
    if kind == "object":
        return _object(schema, reach)
    if kind == "map":
        return _map(members(schema), reach)
    if kind == "list" and reach is None:
        return _list(schema)
    if kind not in _SCALARS or reach is not None:
        return _unchanged
    source, change = _SCALARS[kind]

    def convert(value: Any) -> Any:
        spend(len(value) if type(value) is str else 0)
        try:
            return change(value) if type(value) is source else value
        except (ValueError, OverflowError):
            raise ValueError(f"{show(value)} is not a valid {kind}") from None

    return convert


def _object(schema: Object, reach: Reach) -> Converter:
    known: dict[str, list[tuple[str, Converter]]] = {}
    for spelling, name, inner in fields(schema):
        if reach is None or spelling in reach:
            known.setdefault(name, []).append((spelling, converter(inner, None if reach is None else reach[spelling])))

    def convert(value: Any) -> Any:
        if type(value) is not dict:
            return value
        converted, names = {}, value if reach is None else known
        spend(len(names))
        for name in names:
            if name not in known:  # It counts for equality, under a name that no rule can select.
                converted[f" {name}"] = value[name]
            elif (member := value.get(name)) is not None:  # A null field counts as absent.
                for spelling, convert_member in known[name]:
                    converted[spelling] = convert_member(member)
        return converted

    return convert


def _map(inner: Object, reach: Reach) -> Converter:
    reached = {name: converter(inner, below) for name, below in (reach or {}).items()}
    if (whole := converter(inner, None) if reach is None else None) is _unchanged:
        return _unchanged

    def convert(value: Any) -> Any:
        if type(value) is not dict:
            return value
        spend(len(value if whole else reached))
        if whole:
            return {name: whole(member) for name, member in value.items()}
        return {name: convert_member(value[name]) for name, convert_member in reached.items() if name in value}

    return convert


def _list(schema: Object) -> Converter:
    convert_item, is_keyed = converter(members(schema), None), schema.get(LIST_TYPE) in ("set", "map")
    if convert_item is _unchanged and not is_keyed:
        return _unchanged
    keys = tuple((*spellings(name), f" {name}")[0] for name in schema.get(LIST_MAP_KEYS) or ())

    def convert(value: Any) -> Any:
        if type(value) is not list:
            return value
        spend(len(value))
        items = list(map(convert_item, value))
        return KeyedList(items, keys) if is_keyed else items

    return convert
