"""Order, sums and positions in lists."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from resources.schema.cel.libraries.overloads import overload

_DURATION = "google.protobuf.Duration"
_ZEROS = {"int": 0, "uint": 0, "double": 0.0, _DURATION: timedelta()}
_ORDERED = (*_ZEROS, "bool", "string", "bytes", "google.protobuf.Timestamp")


def _is_sorted(items: list[Any]) -> bool:
    return not any(a > b for a, b in pairwise(items))


def _sum(zero: Any, items: list[Any]) -> Any:
    return sum(items[1:], items[0]) if items else zero


def _extreme(pick: Callable[[list[Any]], Any], items: list[Any]) -> Any:
    if not items:
        raise ValueError(f"an empty list has no {pick.__name__}")
    return pick(items)


def _index_of(items: list[Any], wanted: Any) -> int:
    return items.index(wanted) if wanted in items else -1


def _last_index_of(items: list[Any], wanted: Any) -> int:
    return len(items) - 1 - items[::-1].index(wanted) if wanted in items else -1


def _merge(maps: list[dict[Any, Any]]) -> dict[Any, Any]:
    merged = {key: value for each in maps for key, value in each.items()}
    if len(merged) < sum(map(len, maps)):
        raise ValueError("transformMapEntry gave the same key twice")
    return merged


MERGE = overload("@merge(list<dyn>) -> map<dyn,dyn>", _merge)
OVERLOADS = [
    *(overload(f"list<{kind}> .isSorted() -> bool", _is_sorted) for kind in _ORDERED),
    *(overload(f"list<{kind}> .sum() -> {kind}", partial(_sum, zero)) for kind, zero in _ZEROS.items()),
    *(overload(f"list<{kind}> .min() -> {kind}", partial(_extreme, min)) for kind in _ORDERED),
    *(overload(f"list<{kind}> .max() -> {kind}", partial(_extreme, max)) for kind in _ORDERED),
    overload("list<dyn> .indexOf(dyn) -> int", _index_of),
    overload("list<dyn> .lastIndexOf(dyn) -> int", _last_index_of),
]
