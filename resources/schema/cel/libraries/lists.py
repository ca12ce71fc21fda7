"""Order, sums and positions in lists."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from resources.schema.cel.libraries.overloads import metered
from resources.schema.cel.runtime import (
    CLASSES,
    DURATION,
    NO_OVERLOAD,
    NUMBERS,
    TIMESTAMP,
    Duration,
    Frame,
    UInt,
    checked_int,
    checked_uint,
    position,
)

_ZEROS = {"int": 0, "uint": UInt(), "double": 0.0, DURATION: Duration(0)}
_ORDERED = (*_ZEROS, "bool", "string", "bytes", TIMESTAMP)
_ORDERED_CLASSES = frozenset(CLASSES[name] for name in _ORDERED)
_SUMS: dict[type, Callable[[list[Any]], Any]] = {
    int: lambda items: checked_int(sum(items)),
    UInt: lambda items: checked_uint(sum(items)),
    float: sum,
    Duration: lambda items: Duration(sum(item.nanos for item in items)),
}


def _comparable(frame: Frame, items: list[Any]) -> list[Any]:
    frame.charge(len(items))
    kinds = set(map(type, items))
    if not (kinds <= NUMBERS or (len(kinds) == 1 and kinds <= _ORDERED_CLASSES)):
        raise ValueError(NO_OVERLOAD)
    if kinds & {str, bytes}:
        frame.charge(sum(map(len, items)) // 10)
    return items


def _is_sorted(frame: Frame, items: list[Any]) -> bool:
    return not any(a > b for a, b in pairwise(_comparable(frame, items)))


def _sum(zero: Any, frame: Frame, items: list[Any]) -> Any:
    frame.charge(len(items))
    kind, *others = set(map(type, items)) or {type(zero)}
    if others or kind not in _SUMS:
        raise ValueError(NO_OVERLOAD)
    return _SUMS[kind](items) if items else zero


def _extreme(pick: Callable[[list[Any]], Any], frame: Frame, items: list[Any]) -> Any:
    if not items:
        raise ValueError(f"{pick.__name__} called on empty list")
    return pick(_comparable(frame, items))


def _last_index_of(frame: Frame, items: list[Any], wanted: Any) -> int:
    found = position(frame, items[::-1], wanted)
    return -1 if found < 0 else len(items) - 1 - found


OVERLOADS = [
    *(metered(f"list<{kind}> .isSorted() -> bool", _is_sorted) for kind in _ORDERED),
    *(metered(f"list<{kind}> .sum() -> {kind}", partial(_sum, zero)) for kind, zero in _ZEROS.items()),
    *(metered(f"list<{kind}> .min() -> {kind}", partial(_extreme, min)) for kind in _ORDERED),
    *(metered(f"list<{kind}> .max() -> {kind}", partial(_extreme, max)) for kind in _ORDERED),
    metered("list<dyn> .indexOf(dyn) -> int", position),
    metered("list<dyn> .lastIndexOf(dyn) -> int", _last_index_of),
]
