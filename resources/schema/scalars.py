"""The normal form of each value that has no fields of its own.

Every function takes a JSON value and returns what Kubernetes would write back. Null reads as the type's zero.
"""

import base64
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from resources.machinery.quantity import Quantity

_JSON_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", int: "an integer"}
_SHORT_TIME = 40  # characters
_ZERO_TIME = datetime.min.replace(tzinfo=UTC)


def _other_type(value: object) -> str:
    """An in-process client may be given any Python object."""
    return "a floating-point number" if isinstance(value, float) else f"a Python {type(value).__name__}"


class Mismatch(Exception):
    """A value that its type cannot hold. Each container that it passes through puts its own step before `path`."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = ""

    @classmethod
    def of(cls, value: Any, expected: str) -> "Mismatch":
        return cls(f"must be {expected}, not {_JSON_TYPES.get(type(value)) or _other_type(value)}")


def string(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise Mismatch.of(value, "a string")


def boolean(value: Any) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    raise Mismatch.of(value, "a boolean")


def _integer(bits: int) -> Callable[[Any], int]:
    bound = 1 << (bits - 1)

    def read(value: Any) -> int:
        if value is None:
            return 0
        if type(value) is not int:
            raise Mismatch.of(value, f"a {bits}-bit integer")
        if not -bound <= value < bound:
            raise Mismatch(f"must be an integer from {-bound} to {bound - 1}")
        return value

    return read


int32, int64 = _integer(32), _integer(64)


def double(value: Any) -> int | float:
    if type(value) not in (int, float):
        raise Mismatch.of(value, "a number")
    number = float(value)
    return int(number) if number.is_integer() and abs(number) < 1 << 63 else number


def binary(value: Any) -> str:
    text = string(value).replace("\n", "").replace("\r", "")
    try:
        return base64.b64encode(base64.b64decode(text, validate=True)).decode()
    except ValueError:
        raise Mismatch("must be base64 with padding") from None


def int_or_string(value: Any) -> int | str:
    if isinstance(value, str):
        return value
    if value is None or type(value) is int:
        return int32(value)
    raise Mismatch.of(value, "an integer or a string")


def quantity(value: Any) -> str:
    if value is None:
        return "0"
    if type(value) not in (str, int, float):
        raise Mismatch.of(value, "a quantity")
    try:
        return str(Quantity.parse(value))
    except ValueError:
        raise Mismatch("must be a quantity: a number with an optional suffix, such as 250m, 2Gi or 1e3") from None


def _time(fraction: str, precision: str, example: str) -> Callable[[Any], str | None]:
    matches = re.compile(rf"\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d{fraction}(?:Z|[+-]\d\d:\d\d)", re.ASCII).fullmatch
    problem = f"must be an RFC 3339 time such as {example}"

    def read(value: Any) -> str | None:
        if value is None:
            return None
        if not matches(string(value)):
            raise Mismatch(problem)
        return normal(value) if len(value) < _SHORT_TIME else normal.__wrapped__(value)

    @lru_cache(256)  # Most writes hold the same few recent times, several times over.
    def normal(text: str) -> str | None:
        try:
            moment = datetime.fromisoformat(text).astimezone(UTC)
        except (ValueError, OverflowError):
            raise Mismatch(problem) from None
        return None if moment == _ZERO_TIME else moment.isoformat(timespec=precision).removesuffix("+00:00") + "Z"

    return read


time = _time(r"(?:[.,]\d+)?", "seconds", "2025-01-31T09:30:00Z")
micro_time = _time(r"[.,]\d{6}", "microseconds", "2025-01-31T09:30:00.000000Z, with six decimals")
