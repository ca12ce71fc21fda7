"""CEL's values at run time, and the meter that an evaluation pays into.

JSON values and bytes stand for themselves. A ValueError is an error of the expression, which `&&` and `||` may absorb.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

from resources.concurrency.event_loop import require_thread
from resources.schema.cel.engine import CALL_COST, CALL_EXCEEDED, CHEAP_COST, TooCostly
from resources.schema.custom.correlation import identity

TIMESTAMP, DURATION = "google.protobuf.Timestamp", "google.protobuf.Duration"
NO_OVERLOAD = "no such overload"


class Frame:
    """One evaluation: its variables, and the cost that it may still run up. Only a thread may draw on the reserve."""

    __slots__ = ("_reserve", "left", "values")

    def __init__(self, values: dict[Any, Any]) -> None:
        self.values, self.left, self._reserve = values, CHEAP_COST, CALL_COST - CHEAP_COST

    def charge(self, cost: int) -> None:
        self.left -= cost
        if self.left < 0:
            require_thread()
            self.left, self._reserve = self.left + self._reserve, 0
            if self.left < 0:
                raise TooCostly(CALL_EXCEEDED)

    def cost(self) -> int:
        """So far, up to the limit."""
        unspent = self.left + self._reserve
        return CALL_COST - unspent if unspent > 0 else CALL_COST


def scan(size: int) -> int:
    """The cost of reading this many characters."""
    return (size + 9) // 10


class UInt(int):
    __slots__ = ()


@dataclass(frozen=True, slots=True, order=True)
class Duration:
    nanos: int

    def __post_init__(self) -> None:
        checked_int(self.nanos)


@dataclass(frozen=True, slots=True, order=True)
class Timestamp:
    nanos: int  # since 1970
    offset: int = field(default=0, compare=False)  # of the zone that it was written in, in seconds

    def __post_init__(self) -> None:
        if not -62135596800 <= self.nanos // 10**9 <= 253402300799:
            raise ValueError("timestamp overflow")


@dataclass(frozen=True, slots=True, eq=False)
class Optional:
    value: Any


NONE = Optional(None)  # told from an optional that holds null by its identity


@dataclass(frozen=True, slots=True)
class Type:
    name: str


class Opaque(bytes):
    """A library's value, such as a URL, as its canonical text."""

    name: ClassVar[str]


@cache
def opaque(name: str) -> type[Opaque]:
    declared = next((each for each in Opaque.__subclasses__() if each.name == name), None)
    return declared or type(name, (Opaque,), {"name": name})


class KeyedList(list[Any]):
    """A set list, or a map list with its key fields. As a left operand, it makes `==` and `+` go by key."""

    def __init__(self, items: list[Any], keys: tuple[str, ...]) -> None:
        super().__init__(items)
        self.keys = keys

    def key_of(self, frame: Frame, item: Any) -> Hashable:
        if self.keys and type(item) is dict:
            return tuple(_hashable(frame, item.get(name)) for name in self.keys)
        return _hashable(frame, item)

    def by_key(self, frame: Frame, items: list[Any]) -> dict[Hashable, Any]:
        return {self.key_of(frame, item): item for item in items}


def _hashable(frame: Frame, value: Any) -> Hashable:
    frame.charge(1 + (len(value) // 100 if type(value) is str else 0))
    if isinstance(value, list):
        return tuple(_hashable(frame, item) for item in value)
    if type(value) is dict:
        return frozenset((key, _hashable(frame, member)) for key, member in value.items())
    return identity(value) if type(value) is bool else value


NUMBERS = frozenset({int, UInt, float})
CLASSES: dict[str, type] = {
    "bool": bool,
    "int": int,
    "uint": UInt,
    "double": float,
    "string": str,
    "bytes": bytes,
    "list": list,
    "map": dict,
    "null_type": type(None),
    "type": Type,
    "optional_type": Optional,
    TIMESTAMP: Timestamp,
    DURATION: Duration,
}
_NAMES = {kind: name for name, kind in CLASSES.items()} | {KeyedList: "list"}


def type_name(value: Any) -> str:
    return value.name if isinstance(value, Opaque) else _NAMES.get(type(value), "unknown")


def checked_int(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise ValueError("integer overflow")
    return number


def checked_uint(number: int) -> UInt:
    if not 0 <= number < 2**64:
        raise ValueError("unsigned integer overflow")
    return UInt(number)


def equal(frame: Frame, left: Any, right: Any) -> bool:
    """Numbers of any type may be equal; other values of different types are not. The first unit of cost is prepaid."""
    kind = type(left)
    if kind is str or kind is bytes:
        if kind is not type(right) or len(left) != len(right):
            return False
        if len(left) > 10:
            frame.charge(scan(len(left)) - 1)
    elif kind is list or kind is KeyedList or kind is dict:
        return _equal_members(frame, left, right)
    elif kind is not type(right):
        return kind in NUMBERS and type(right) in NUMBERS and left == right
    elif kind is Optional:
        return left is right if left is NONE or right is NONE else equal(frame, left.value, right.value)
    return bool(left == right)


def _equal_members(frame: Frame, left: Any, right: Any) -> bool:
    if not isinstance(right, dict if type(left) is dict else list) or len(left) != len(right):
        return False
    if type(left) is KeyedList:
        left, right = left.by_key(frame, left), left.by_key(frame, right)
        if len(left) != len(right):
            return False
    frame.charge(1 + len(left) // 4)  # at every level, since a small value may hold one large list many times over
    if type(left) is dict:
        return all(key in right and equal(frame, member, right[key]) for key, member in left.items())
    return all(equal(frame, one, other) for one, other in zip(left, right, strict=True))


def position(frame: Frame, items: list[Any], wanted: Any) -> int:
    """Of the first equal item, or -1."""
    frame.charge(len(items))
    if type(wanted) is str and len(wanted) < 1000:  # A longer one pays for each comparison.
        return items.index(wanted) if wanted in items else -1
    return next((at for at, item in enumerate(items) if equal(frame, wanted, item)), -1)


def require_plain(frame: Frame, value: Any) -> None:
    """Raise unless the value means something outside an expression."""
    if isinstance(value, list | dict):
        frame.charge(len(value))
        for member in (*value, *value.values()) if isinstance(value, dict) else value:
            require_plain(frame, member)
    elif isinstance(value, str | bytes):
        frame.charge(len(value) // 10)
    elif isinstance(value, Optional | Type | Opaque):
        raise ValueError(f"the result holds a value of type {type_name(value)}, which exists only inside an expression")
