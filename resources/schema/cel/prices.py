"""What one call costs at worst, in Kubernetes' units, given the sizes of its operands."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

UNBOUNDED = 2**64 - 1
TEXT = ("string", "bytes")


@dataclass(frozen=True, slots=True)
class Operand:
    kind: str
    size: int
    item_kind: str = "dyn"
    item_size: int = 0
    literal: int | None = None  # an integer's value, or a string's length


@dataclass(frozen=True, slots=True)
class Price:
    cost: int = 1
    size: int | None = None  # of the result, where the call bounds it


def _scan(size: int, passes: int = 1) -> int:
    return ceil(size * passes * 0.1)


def _compare(left: Operand, right: Operand) -> Price:
    return Price(_scan(min(left.size, right.size)))


def _equal(left: Operand, right: Operand) -> Price:
    return Price() if "opaque" in (left.kind, right.kind) else _compare(left, right)


def _order(left: Operand, right: Operand) -> Price:
    return _compare(left, right) if left.kind in TEXT or right.kind in TEXT else Price()


def _add(left: Operand, right: Operand) -> Price:
    size = left.size + right.size
    if left.kind in TEXT or right.kind in TEXT:
        return Price(_scan(size), size)
    return Price(1, size) if "list" in (left.kind, right.kind) else Price()


def _search(text: Operand, pattern: Operand, *_: Operand) -> Price:
    return Price(_scan(text.size + 1) * ceil(pattern.size / 4), text.size)


def _visit_items(target: Operand, *_: Operand) -> Price:
    if target.kind != "list":
        return Price(_scan(target.size))
    return Price(target.size * (1 + (_scan(target.item_size) if target.item_kind in TEXT else 0)))


def _replace(text: Operand, old: Operand, new: Operand, *_: Operand) -> Price:
    if not old.literal:
        size = text.size + (text.size + 1) * new.size
    else:
        size = text.size if new.size <= old.literal else ceil(text.size / old.literal) * new.size
    return Price(_scan(text.size, 2), size)


def _split(text: Operand, _: Operand, most: Operand | None = None) -> Price:
    limited = most is not None and most.literal is not None and most.literal >= 0
    return Price(_scan(text.size, 2), most.literal if most and limited else text.size)


def _join(items: Operand, separator: Operand | None = None) -> Price:
    size = items.size * items.item_size + (separator.size * max(items.size - 1, 0) if separator else 0)
    return Price(_scan(size), size)


def _contains_address(base: int) -> Callable[..., Price]:
    return lambda _, other: Price(base + (_scan(other.size) if other.kind == "string" else 0))


_BY_NAMES: dict[str, Any] = {
    "_&&_ _||_": lambda *_: Price(0),
    "_==_": _equal,
    "_!=_": _compare,
    "_<_ _<=_ _>_ _>=_": _order,
    "_+_": _add,
    "@in": lambda _, items: Price(items.size if items.kind == "list" else 1),
    "bytes": lambda text: Price(_scan(text.size), text.size * 4) if text.kind == "string" else Price(),
    "string": lambda data: Price(_scan(data.size), data.size) if data.kind == "bytes" else Price(),
    "strings.quote": lambda text: Price(_scan(text.size), text.size * 2 + 2),
    "startsWith endsWith": lambda _, part: Price(_scan(part.size)),
    "contains": lambda text, part: Price(_scan(text.size) * _scan(part.size)),
    "matches find findAll": _search,
    "isSorted sum min max indexOf lastIndexOf": _visit_items,
    "url lowerAscii upperAscii substring trim": lambda text, *_: Price(_scan(text.size), text.size),
    "format cidr isIP isCIDR quantity isQuantity semver isSemver": lambda text, *_: Price(_scan(text.size)),
    "ip": lambda value: Price() if value.kind == "opaque" else Price(_scan(value.size)),
    "ip.isCanonical": lambda text: Price(_scan(text.size, 2)),
    "containsIP": _contains_address(4),
    "containsCIDR": _contains_address(7),
    "validate": lambda _, text: Price(_scan(text.size) * 32),
    "replace": _replace,
    "split": _split,
    "join": _join,
    "sets.contains sets.intersects": lambda left, right: Price(1 + left.size * right.size),
    "sets.equivalent": lambda left, right: Price(1 + 2 * left.size * right.size),
}
PRICES: dict[str, Callable[..., Price]] = {name: price for names, price in _BY_NAMES.items() for name in names.split()}
