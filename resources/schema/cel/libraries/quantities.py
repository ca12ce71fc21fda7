"""Resource quantities.

Kubernetes calls a quantity an integer by how it was written, so `1000m` is not one. A value is therefore its
billionths followed by a mark if it is not, and `==` ignores the mark.
"""

import re
from functools import partial

from resources.machinery.quantity import Quantity
from resources.schema.cel.libraries.overloads import comparisons, overload, succeeds
from resources.schema.cel.runtime import Opaque

QUANTITY = "kubernetes.Quantity"

_NANO = 10**9
_NOT_INTEGER = b"~"
_WRITTEN = re.compile(r"[-+]?0*+([0-9]*+)\.?([0-9]*+)(.*)")
_POWERS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


class _Value(Opaque):
    name = QUANTITY

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Value) and _nanos(self) == _nanos(other)

    def __hash__(self) -> int:
        return _nanos(self)


def _written_as_integer(whole: str, fraction: str, suffix: str) -> bool:
    digits = max(len(whole), 1) + len(fraction)
    if suffix.endswith("i"):
        return not fraction and digits + 3 * ("KMGTPE".index(suffix[0]) + 1) < 15
    power = _POWERS[suffix] if suffix in _POWERS else int(suffix[1:])
    return digits <= 18 and power >= len(fraction)


def _encode(nanos: int, integer: bool) -> bytes:
    return b"%d%s" % (nanos, b"" if integer and -(2**63) <= nanos // _NANO < 2**63 else _NOT_INTEGER)


def _quantity(text: str) -> bytes:
    nanos = Quantity.parse(text).nanos
    if text != text.strip() or not (written := _WRITTEN.fullmatch(text)):
        raise ValueError("a quantity may not hold spaces")
    return _encode(nanos, _written_as_integer(*written.groups()))


def _nanos(value: bytes | int) -> int:
    return value * _NANO if isinstance(value, int) else int(value.removesuffix(_NOT_INTEGER))


def _is_integer(value: bytes | int) -> bool:
    return isinstance(value, int) or not value.endswith(_NOT_INTEGER)


def _as_integer(value: bytes) -> int:
    if not _is_integer(value):
        raise ValueError("the quantity is not a 64-bit integer")
    return _nanos(value) // _NANO


def _add(sign: int, left: bytes, right: bytes | int) -> bytes:
    return _encode(_nanos(left) + sign * _nanos(right), _is_integer(left) and _is_integer(right))


OVERLOADS = [
    overload(f"quantity(string) -> {QUANTITY}", _quantity),
    overload("isQuantity(string) -> bool", succeeds(_quantity)),
    overload(f"sign({QUANTITY}) -> int", lambda value: (_nanos(value) > 0) - (_nanos(value) < 0)),
    overload(f"{QUANTITY} .isInteger() -> bool", _is_integer),
    overload(f"{QUANTITY} .asInteger() -> int", _as_integer),
    overload(f"{QUANTITY} .asApproximateFloat() -> double", lambda value: float(f"{_nanos(value)}e-9")),
    *(overload(f"{QUANTITY} .add({kind}) -> {QUANTITY}", partial(_add, 1)) for kind in (QUANTITY, "int")),
    *(overload(f"{QUANTITY} .sub({kind}) -> {QUANTITY}", partial(_add, -1)) for kind in (QUANTITY, "int")),
    *comparisons(QUANTITY, _nanos),
]
