"""CEL's own operators, conversions and optionals. The CEL library declares them to the type checker."""

import math
import operator
import re
from collections.abc import Callable
from itertools import product
from typing import Any

from resources.schema.cel.libraries.overloads import metered, overload
from resources.schema.cel.runtime import (
    DURATION,
    NO_OVERLOAD,
    NONE,
    TIMESTAMP,
    Duration,
    Frame,
    KeyedList,
    Optional,
    Type,
    checked_int,
    checked_uint,
    position,
    scan,
    type_name,
)

_ORDERINGS = {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}
_COMPARABLE = [
    *product(("int", "uint", "double"), repeat=2),
    *((kind, kind) for kind in ("bool", "string", "bytes", TIMESTAMP, DURATION)),
]
_INTEGER = re.compile(r"[-+]?[0-9]+")
_DOUBLE = re.compile(r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|(inf|infinity|nan))", re.IGNORECASE)
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "FALSE", "False"), False
)


def _quotient(left: int, right: int) -> int:
    if not right:
        raise ValueError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    if not right:
        raise ValueError("modulus by zero")
    return left - right * (_quotient(left, right) if right != -1 else checked_int(-left))


def _ratio(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _checked(check: Callable[[int], int], operation: Callable[[int, int], int]) -> Callable[..., int]:
    return lambda _, left, right: check(operation(left, right))


def _concatenate(frame: Frame, left: list[Any], right: list[Any]) -> list[Any]:
    frame.charge((len(left) + len(right)) // 4)
    if isinstance(left, KeyedList):
        return KeyedList(list((left.by_key(frame, left) | left.by_key(frame, right)).values()), left.keys)
    return left + right


def _unconvertible(target: str) -> ValueError:
    return ValueError(f"type conversion error from 'string' to '{target}'")


def _parse_integer(text: str, target: str) -> int:
    if len(text) > 100 or not _INTEGER.fullmatch(text) or (target == "uint" and text[0] in "+-"):
        raise _unconvertible(target)
    return int(text)


def _parse_double(text: str) -> float:
    if not (found := _DOUBLE.fullmatch(text)) or (math.isinf(float(text)) and not found[1]):
        raise _unconvertible("double")
    return float(text)


def _parse_bool(text: str) -> bool:
    if text not in _BOOLEANS:
        raise _unconvertible("bool")
    return _BOOLEANS[text]


def _truncate(number: float, below: float) -> int:
    if not below < number < math.inf:
        raise ValueError("integer overflow")
    return int(number)


def _value(optional: Optional) -> Any:
    if optional is NONE:
        raise ValueError("optional.none() dereference")
    return optional.value


def unwrap(frame: Frame, optionals: list[Any]) -> list[Any]:
    frame.charge(scan(len(optionals)))
    if any(type(each) is not Optional for each in optionals):
        raise ValueError(NO_OVERLOAD)
    return [each.value for each in optionals if each is not NONE]


_ARITHMETIC = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul}
OVERLOADS = [
    *(
        metered(f"{sign}({kind}, {kind}) -> {kind}", _checked(check, operation))
        for kind, check in (("int", checked_int), ("uint", checked_uint))
        for sign, operation in (_ARITHMETIC | {"_/_": _quotient, "_%_": _remainder}).items()
    ),
    *(overload(f"{sign}(double, double) -> double", run) for sign, run in (_ARITHMETIC | {"_/_": _ratio}).items()),
    *(overload(f"{sign}({a}, {b}) -> bool", run) for sign, run in _ORDERINGS.items() for a, b in _COMPARABLE),
    *(overload(f"_+_({kind}, {kind}) -> {kind}", operator.add) for kind in ("string", "bytes")),
    metered("_+_(list, list) -> list", _concatenate),
    overload("-_(int) -> int", lambda number: checked_int(-number)),
    overload("-_(double) -> double", operator.neg),
    metered("@in(dyn, list) -> bool", lambda frame, item, items: position(frame, items, item) >= 0),
    metered("@in(dyn, map) -> bool", lambda _, key, entries: isinstance(key, str | int | float) and key in entries),
    *(metered(f"size({kind}) -> int", lambda _, value: len(value)) for kind in ("string", "bytes", "list", "map")),
    metered("dyn(dyn) -> dyn", lambda _, value: value),
    metered("type(dyn) -> type", lambda _, value: Type(type_name(value))),
    *(
        metered(f"{kind.rpartition('.')[2].lower()}({kind}) -> {kind}", lambda _, value: value)
        for kind in ("bool", "int", "uint", "double", "string", "bytes", TIMESTAMP, DURATION)
    ),
    overload("bool(string) -> bool", _parse_bool),
    overload("int(uint) -> int", lambda number: checked_int(int(number))),
    overload("int(double) -> int", lambda number: checked_int(_truncate(number, -(2.0**63)))),
    overload("int(string) -> int", lambda text: checked_int(_parse_integer(text, "int"))),
    overload("uint(int) -> uint", checked_uint),
    overload("uint(double) -> uint", lambda number: checked_uint(_truncate(number, -math.ulp(0)))),
    overload("uint(string) -> uint", lambda text: checked_uint(_parse_integer(text, "uint"))),
    *(overload(f"double({kind}) -> double", float) for kind in ("int", "uint")),
    overload("double(string) -> double", _parse_double),
    overload("bytes(string) -> bytes", str.encode),
    overload("optional.none() -> optional_type", lambda: NONE),
    metered("optional.of(dyn) -> optional_type", lambda _, value: Optional(value)),
    metered(
        "optional.ofNonZeroValue(dyn) -> optional_type",
        lambda _, value: Optional(value) if value and value != Duration(0) else NONE,
    ),
    overload("optional_type .hasValue() -> bool", lambda optional: optional is not NONE),
    overload("optional_type .value() -> dyn", _value),
    overload("list .first() -> optional_type", lambda items: Optional(items[0]) if items else NONE),
    overload("list .last() -> optional_type", lambda items: Optional(items[-1]) if items else NONE),
]
